"""However a script learns something, a change to that reruns it, and no other checkout gets its result."""

import os
import py_compile
import shutil

import pytest

from project import Project, routine, stamp
from psybuild.engine.locations import uses_location

IMPORTS = (
    "import argparse, glob, linecache, pathlib, shutil\nparser = argparse.ArgumentParser(fromfile_prefix_chars='@')"
)
READS = {
    "lines": "linecache.getline('data', 1).strip()",
    "arguments": "parser.parse_known_args(['@data'])[1]",
    "expands": "(parser.add_argument('-x', default='$CHUNK', type=os.path.expandvars), parser.parse_args([]))[1]",
    "dated": "os.path.getmtime('old')",
    "moded": "pathlib.Path('d/tool').stat().st_mode",
    "which": "shutil.which('tool', path='d')",
    "entry": "[each.stat().st_size for each in os.scandir('sized')]",
    "walks": "[names for _, _, names, _ in os.fwalk('tree')]",
    "relative": "os.read(os.open('x', os.O_RDONLY, dir_fd=os.open('d', os.O_RDONLY)), 1)",
    "described": "os.fstat(os.open('old', os.O_RDONLY)).st_mtime",
    "linked": "os.path.islink('plain')",
    "compiled": "__import__('importlib.util').util.find_spec('lone') is None",
    "idle": "(parser.format_help()[:0], os.path.exists('old'), os.path.getsize('old'))",
}


@pytest.mark.engine
def test_reads_by_every_road(project):
    project.write({f"src/{name}.f90": routine(name) for name in READS} | {"site/site.yaml": "verify: off"})
    project.write({f"site/transmute/{name}.py": stamp(text, IMPORTS) for name, text in READS.items()})
    project.write(dict.fromkeys(("data", "old", "d/tool", "d/x", "sized/a", "tree/in/a", "plain"), "1"))
    project.build(env={"CHUNK": "1"})
    before = {name: project.text(f"{name}.f90") for name in READS}
    project.write({"data": "2", "d/x": "2", "sized/a": "22", "tree/in/b": ""})
    os.utime(project / "old", (5, 5))
    (project / "d/tool").chmod(0o755)
    (project / "plain").unlink()
    (project / "plain").symlink_to("old")
    py_compile.compile(project / "data", project / "site/transmute/lone.pyc")
    assert project.rebuilt(env={"CHUNK": "2", "COLUMNS": "50", "LANGUAGE": "cy"}) == set(READS) - {"idle"}
    assert [name for name in READS if project.text(f"{name}.f90") == before[name]] == ["idle"]


def test_a_script_that_goes_by_its_checkouts_name_keeps_its_result_to_itself(project, tmp_path):
    here = "from pathlib import Path\nhere = Path(__file__).resolve().parent"
    scripts = {"named": "'model' in here.parts", "started": "Path.cwd().name", "reads": "(here / 'data').read_text()"}
    scripts["hinted"] = "len(__import__('psybuild.hints').hints.load(here / 'outer.yaml').rules)"
    project.write({"site/transmute/outer.yaml": "- include: inner.yaml", "site/transmute/inner.yaml": "[]"})
    project.write({f"src/{name}.f90": routine(name) for name in scripts} | {"site/site.yaml": "verify: off"})
    project.write({f"site/transmute/{name}.py": stamp(text, here) for name, text in scripts.items()})
    shutil.copytree(project.write({"site/transmute/data": "1"}).root, tmp_path / "other")
    other = Project(tmp_path / "other", project.cache)
    for each in (project, other):
        each.build()
    assert other.having("cached") == {"reads", "hinted"}
    assert "stamp False" in other.text("named.f90") and "stamp other" in other.text("started.f90")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))"], False),
        (["HERE = Path(__file__).parent", "open(f'{tools.HERE}/table.txt')"], False),
        (["n = Path(__file__).stem; m = [p.name for p in Path(__file__).parent.glob('*')]"], False),
        (["HERE = Path(__file__).parent", "gpu = 'gpu' in str(tools.HERE)"], True),
        (["HERE = Path(__file__).parent", "from tools import HERE as h"], True),
        (["n = os.path.basename(os.path.abspath(os.path.join(__file__, '..', '..')))"], True),
        (["def load(path): return len(path)\nload(__file__)"], True),
        (["n = sys.path[0]"], True),
        (["n = sys.argv[-1]"], True),
        (["n = globals()['__file__']"], True),
        (["n = inspect.getfile(trans).split('/')"], True),
    ],
)
def test_which_uses_of_a_path_tie_a_result_to_its_checkout(texts, expected):
    assert uses_location(text.encode() for text in texts) == expected
