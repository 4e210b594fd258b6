"""psybuild deletes and replaces only what it wrote."""

import shutil

from fronts.driving import Build
from project import routine
from support import psybuild, write

MINE = "! my own file\n"
SITE = {"site/site.yaml": "extends: cpu-openmp"}


def test_an_output_does_not_replace_a_file_of_the_users(project):
    project.write({"src/test/a.f90": routine("a"), "out/test/a.f90": MINE} | SITE)
    for _ in range(2):
        assert "out/test/a.f90: error: psybuild did not write this file" in project.build(status=2).stderr
    project.write({"src/b.f90": routine("b")})
    (project / "src/test/a.f90").unlink()
    project.build()
    assert project.text("test/a.f90") == MINE


def test_its_own_files_are_known_when_its_state_is_lost(project):
    project.write({"src/a.f90": routine("a")} | SITE).build()
    shutil.rmtree(project / "out/.psybuild")
    assert project.write({"src/a.f90": routine("a", "2.0")}).rebuilt() == {"a"}


def test_a_report_does_not_replace_a_page_of_the_users(project):
    project.write({"src/a.f90": routine("a"), "www/index.html": MINE} | SITE).build()
    assert "did not write this page" in project.run("report", "out", "--format", "html", "-o", "www", status=2).stderr
    for _ in range(2):
        project.run("report", "out", "--format", "html", "-o", "pages")
    assert (project / "www/index.html").read_text() == MINE


def test_bisection_keeps_to_a_directory_of_its_own(tmp_path):
    write(tmp_path, {"fortran/a.f90": MINE, "trial-1/notes": MINE})
    psybuild("bisect", "--restart", "--state", ".", "false", cwd=tmp_path, status=2)
    assert (tmp_path / "fortran/a.f90").read_text() == (tmp_path / "trial-1/notes").read_text() == MINE


def test_make_leaves_others_modules_removes_its_own_and_remakes_a_lost_one(tmp_path):
    rules = "PSYBUILD_SITE := passthrough\nPSYBUILD_SOURCE_ROOT := src\ninclude $(shell psybuild rules make)\n"
    sources = {f"src/{name}.f90": f"module {name}\nend module\n" for name in ("kept", "gone")}
    write(tmp_path, sources | {"Makefile": f"{rules}all: $(PSYBUILD_OBJECTS)\n", "build/modules/mine.mod": MINE})
    build = Build("make", tmp_path)
    build.configure()
    build.make()
    for name in ("src/gone.f90", "build/modules/kept.mod"):
        (tmp_path / name).unlink()
    build.make()
    assert sorted(path.name for path in (tmp_path / "build/modules").iterdir()) == ["kept.mod", "mine.mod"]
