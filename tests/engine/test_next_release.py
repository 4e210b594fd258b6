"""A PSyclone whose internals have moved costs the features that need them, with a notice, and never the Fortran."""

import re
import shutil
from pathlib import Path

import pytest

from project import THREAD, algorithm, kernel, routine
from psybuild.cache.installation import package_directory

pytestmark = pytest.mark.engine

# Each is renamed wherever it is used, so that PSyclone itself goes on working.
RENAMED = ("Alg", "get_kernel_filepath", "ignores", "psyir_from_file", "add_profile_nodes")
CALLS = "subroutine c(x)\n  use a_mod, only: a\n  real :: x(3)\n  call a(x, 3)\nend subroutine\n"
RESOLVES = """\
from psyclone.psyir.nodes import Call
RESOLVE_IMPORTS = True

def trans(psyir):
    psyir.children[0].preceding_comment = "calls " + psyir.walk(Call)[0].get_callees()[0].name
"""


def test_only_what_does_not_fit_is_lost(project):
    project.write({"src/a.f90": routine("a"), "src/c.f90": CALLS, "site/site.yaml": "verify: off"})
    project.write({"src/step.x90": algorithm("step", "add"), "src/add_kernel_mod.F90": kernel("add")})
    project.write({"site/transmute/a.py": THREAD, "site/transmute/c.py": RESOLVES})
    assert project.build().stderr == ""  # every hook fits the installed release, and acceleration is on

    future = project / "future/psyclone"
    shutil.copytree(package_directory("psyclone"), future, ignore=shutil.ignore_patterns("tests"))
    pattern = re.compile(rf"\b({'|'.join(RENAMED)})\b(?! (layer|PSyIR))")
    for path in Path(future).rglob("*.py"):
        if pattern.search(text := path.read_text()):
            path.write_text(pattern.sub(r"\1_next", text))
    said = project.build(out="next", env={"PYTHONPATH": str(future.parent)}).stderr

    for name in ("a.f90", "c.f90", "step.f90", "step_psy.f90"):
        assert project.text(name, "next") == project.text(name)
    assert "calls a" in project.text("c.f90")
    for cause in ("acceleration is off", "Alg.__init__", "get_kernel_filepath", "ignores", "psyir_from_file"):
        assert said.count(cause) == 1, said
    before, after = project.record("a"), project.record("a", "next")
    assert after["transformations"] == before["transformations"] and after["line_maps"] == before["line_maps"]
    assert any("do not list CodeBlocks" in note["text"] for note in after["notes"])
