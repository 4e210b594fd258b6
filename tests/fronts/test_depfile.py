"""`psybuild build --depfile`, under a rule of the user's own."""

import time

import pytest

from fronts.driving import QUIET, edit
from fronts.projects import THREAD_ALL, filler
from support import need, run, snippets, write

SCRIPT = "from helper import trans\nopen(__file__.replace('global.py', 'data.txt')).read()\n"


@pytest.mark.parametrize(("tool", "name"), [("make", "Makefile"), ("ninja", "build.ninja")])
def test_the_rule_runs_when_something_that_was_read_changes(tool, name, tmp_path):
    rule = snippets("make.md", tool)[-1]
    write(tmp_path, {name: rule, "src/a b/fill.F90": '#include "$ #.h"\n' + filler("fill", "V"), "notes/todo": ""})
    write(tmp_path, {"src/a b/$ #.h": "#define V 1\n"})
    site = tmp_path / "optimisation/my-site/transmute"
    write(site, {"global.py": SCRIPT, "helper.py": THREAD_ALL, "data.txt": "1"})

    def runs():
        done = run(need(tool), cwd=tmp_path, env=QUIET)
        time.sleep(0.02)
        return "psybuild: " in done.stdout

    assert runs()
    for change in (
        lambda: edit(tmp_path / "src/a b/$ #.h", "1", "2"),
        lambda: edit(site / "helper.py", "paralleldo", "paralleldo"),  # touched only
        lambda: edit(site / "data.txt", "1", "2"),
        lambda: write(site, {"a b/fill.py": THREAD_ALL}),
        lambda: (site / "a b/fill.py").unlink(),
        lambda: write(site, {"a b/local.py": THREAD_ALL}),
        lambda: write(site.parent, {"site.yaml": "verify: off\n"}),
        lambda: write(tmp_path, {"src/new/deep/more.txt": ""}),
        lambda: write(tmp_path, {"src/new/deep/more.f90": filler("more", 1)}),
    ):
        (tmp_path / "notes/todo").touch()
        assert not runs()
        change()
        assert runs()
    assert (tmp_path / "build/new/deep/more.f90").exists() and not runs()

    write(tmp_path, {"src/no;name.f90": filler("other", 1)})  # for make and Ninja
    assert runs() and runs()
    (tmp_path / "src/no;name.f90").unlink()

    edit(site / "helper.py", "def trans", "def")
    for _ in range(2):
        assert run(tool, cwd=tmp_path, env=QUIET, status=None).returncode != 0
