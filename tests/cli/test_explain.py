"""`psybuild explain`."""

import pytest

from project import THREAD, algorithm, kernel, routine
from support import run


def test_which_script_won_and_what_would_rebuild(project):
    project.write({"src/d/a.F90": routine("a"), "src/d/left.F90": "", "site/site.yaml": "transmute: {exclude: left}"})
    project.write({"site/transmute/global.py": THREAD, "site/transmute/d/local.py": THREAD}).build()
    said = " ".join(project.why("src/d/a.F90").split())
    assert (
        "absent: site/transmute/d/a.py chosen: site/transmute/d/local.py passed over: site/transmute/global.py" in said
    )
    assert "now: up to date" in said
    project.write({"site/transmute/d/local.py": THREAD + "# edited"})
    assert "it would rebuild because the script site/transmute/d/local.py changed" in project.why("out/d/a.f90")
    assert project.why("left") == "d/left.F90 is not transformed: it is on the exclude list\n"
    assert "did you mean 'left'" in project.run("explain", "lefts", "--out", "out", status=2).stderr
    assert "holds no build" in project.run("explain", "a", "--out", "src", status=2).stderr


@pytest.mark.engine
def test_the_equal_command_gives_the_same_fortran(project):
    project.write({"src/step.X90": algorithm("step", "add"), "src/add_kernel_mod.F90": kernel("add", space="SPACE")})
    project.build("-DSPACE=Wtheta")
    run("sh", "-c", project.why("step").splitlines()[-1], cwd=project.root)
    assert project.text("step_psy.f90") == project.text(".psybuild/explain/step/out/step_psy.f90")
