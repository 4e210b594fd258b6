"""Every way for a file to fail gives one short message on a line that the user wrote."""

import re

import pytest

from project import THREAD, Project, algorithm, kernel, routine

pytestmark = pytest.mark.engine

BODY = "import os, signal, sys\nimport helper\n\ndef trans(psyir):\n    {}\n"
FORCE = "from psyclone.psyir.transformations import OMPLoopTrans; OMPLoopTrans().apply(psyir)"
SCRIPTS = {
    "raises": (BODY.format("1 / 0"), r"raises.py:5: error: ZeroDivisionError"),
    "helped": (
        BODY.format("helper.fail()"),
        r"helped.py:5: error: KeyError: 'x' \(raised at site/transmute/helper.py:2\)",
    ),
    "exits": (BODY.format("sys.exit(0)"), r"exits.py:5: error: the script exited"),
    "leaves": (BODY.format("os._exit(0)"), r"leaves.f90: error: the run ended with status 0 before it had a result"),
    "dies": (BODY.format("os.kill(os.getpid(), signal.SIGSEGV)"), r"dies.f90: error: the run died of SIGSEGV"),
    "refused": (BODY.format(FORCE), r"refused.py:5: error: TransformationError"),
    "misspelt": (BODY.format("if"), r"misspelt.py:5: error: SyntaxError"),
    "debugs": (
        BODY.format("breakpoint()"),
        r"debugs.py:5: error: the script starts a debugger.*--foreground debugs.f90",
    ),
    "logs": (BODY.format("__import__('logging').error('no table'); sys.exit(1)"), r"logs.py:5: .*logged: no table"),
    "lacking": ("", r"lacking.py: error: defines no function trans"),
    "lonely": ("import site_tools\n", r"lonely.py:1: error: .*site_tools.*python_path"),
    "renamed": (
        "from psyclone.transformations import Dynamo0p3RedundantComputationTrans\n",
        r"renamed.py:1: error: .*write: "
        r"from psyclone.domain.lfric.transformations import LFRicRedundantComputationTrans",
    ),
    "moved": (
        "from psyclone.transformations import MoveTrans\n",
        r"moved.py:1: error: .*write: from psyclone.psyir.transformations import MoveTrans",
    ),
}
SOURCES = {
    "syntax.F90": (routine("s", "1 +* 2", "#if 0\n\n#endif\n"), r"src/syntax.F90:11: error: syntax error"),
    "header.F90": (routine("h", '1\n#include "bad.h"'), r"src/bad.h:2: error: syntax error"),
    "wide.F90": (routine("w", "1" + " + 1" * 40), r"src/wide.F90:8: error: this line is longer than 132"),
    "latin.f90": (routine("l", "len('é')").encode("latin-1"), r"src/latin.f90:8: error: .*UTF-8"),
    "deep.f90": (routine("d", "(&\n" * 3000 + "1" + "&\n)" * 3000), r"src/deep.f90(:\d+)?: error: nests"),
    "sized.f90": (
        "subroutine z(x, n, y)\n  integer :: n\n  real :: x(n), y(*)\n  x(1) = y(1)\nend subroutine\n",
        r"src/sized.f90:3: error: .*declare that array on a line of its own",
    ),
    "lost.x90": (algorithm("lost", "brokem"), r"src/lost.x90:3: error: cannot find .*did you mean 'broken_kernel_mod'"),
    "uses.x90": (algorithm("uses", "broken"), r"src/broken_kernel_mod.f90(:\d+)?: error: .*gh_sometimes"),
}


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("failures") / "model")
    project.write({f"src/{name}.f90": routine(name) for name in [*SCRIPTS, "fine"]})
    project.write({f"site/transmute/{name}.py": text for name, (text, _) in SCRIPTS.items()})
    project.write({f"src/{name}": text for name, (text, _) in SOURCES.items()})
    project.write({"src/bad.h": "\nend if if\n", "src/broken_kernel_mod.f90": kernel("broken", "GH_SOMETIMES")})
    project.write({"site/transmute/helper.py": "def fail():\n    {}['x']\n", "site/transmute/global.py": THREAD})
    project.write({"site/site.yaml": "transmute: {exclude: [broken_kernel_mod]}"})
    return project, project.build(status=1).stderr


@pytest.mark.parametrize("case", [*SCRIPTS, *SOURCES])
def test_the_message(failed, case):
    assert len(re.findall((SCRIPTS | SOURCES)[case][1], failed[1])) == 1, failed[1]


def test_one_line_each_and_the_other_files_finish(failed):
    project, said = failed
    assert len(said.splitlines()) == len(SCRIPTS) + len(SOURCES), said
    assert project.having("transformed") == {"fine"}
    assert [name for name in project.products() if name.endswith(".f90")] == ["fine.f90"]


def test_an_old_output_never_passes_for_a_new_one(project):
    project.write({"src/a.f90": routine("a"), "src/b.f90": routine("b"), "site/transmute/global.py": THREAD}).build()
    good = project.products()
    project.write({"site/transmute/global.py": THREAD + "    1 / 0\n"})
    said = project.build(status=1).stderr
    assert said.count("ZeroDivisionError") == 1 and "1 more file failed" in said
    assert set(project.products()) == {"a.xu90", "b.xu90"}
    project.build(status=1)
    project.write({"site/transmute/global.py": THREAD}).build()
    assert project.products() == good


def test_failures_of_one_cause_are_told_together(project):
    project.write({f"src/{name}.x90": algorithm(name, f"apply_{name}") for name in "bcdef"})
    done = project.write({"src/apply_mass_kernel_mod.f90": kernel("apply_mass")}).build("-j1", status=1)
    assert done.stderr.count("error: cannot find the kernel module") == 3 and "did you mean" not in done.stderr
    assert re.search(r"2 more files failed .*: cannot find the kernel module 'apply_\w+', 'apply_\w+'", done.stderr)
    assert done.stdout.count(".x90 (cannot find the kernel module") == 2


def test_what_does_not_fail_is_still_said(project):
    comments = routine("a", "1.0 ! caf\xe9", "! na\xefve\n").encode("latin-1")
    project.write({"src/a.f90": comments, "src/b.F90": routine("b"), "site/transmute/b.yaml": "# to do\n"})
    project.write({"site/transmute/a.py": THREAD + "    __import__('logging').error('no table')\n"})
    project.write({"site/transmute/b.F90.py": THREAD, "site/site.yaml": "psyclone_args: [--keep-comments]"})
    said = project.build().stderr
    assert project.record("a")["verified"] and "not verified" not in said
    assert "! nave" in project.text("a.f90") and "!$omp" in project.text("a.f90")
    assert "a.py:11: warning: the script logged an error: no table" in said
    assert "b.yaml: warning: this hint file is empty" in said
    assert "so call this one b.py" in project.run("check", "--source", "src", "--site", "site", status=1).stdout


def test_a_bad_setting_is_a_usage_error_on_its_line(project):
    project.write({"src/a.f90": routine("a"), "site/transmute/global.py": THREAD})
    project.write({"site/site.yaml": "\npsyclone_args: [--keep-coments]\n"})
    assert re.match(r"site/site.yaml:2: error: .*--keep-coments", project.build(status=2).stderr)
