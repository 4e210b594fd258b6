"""`psybuild bisect`, on real miscompilations planted among 30 files."""

import re

import pytest

from project import Project
from support import BIN, ROOT, run, write

CASES = ROOT / "tests/verify/cases/miscompiles"
INNOCENT = """\
module m
contains
  subroutine work(n, a, b, c, s)
    integer, intent(in) :: n
    real(8), intent(inout) :: a(n), b(n), c(n,n), s
    integer :: i
    do i = 1, n
      b(i) = 0.5d0 * (b(i) + c(i,1))
    end do
  end subroutine work
end module m
"""
THREAD_ALL = """\
from psyclone.psyir.nodes import Loop
from psyclone.psyir.transformations import LoopSwapTrans, OMPLoopTrans


def trans(psyir):
    for loop in [each for each in psyir.walk(Loop) if not each.ancestor(Loop)]:
        if len(loop.walk(Loop)) > 1:
            LoopSwapTrans().apply(loop)
        else:
            OMPLoopTrans(omp_directive="paralleldo").apply(loop)
"""
CHECK = f"""\
'{BIN}/psybuild' build --source src --site site --out out || exit 125
cat out/*.f90 driver.f90 > all.f90 && gfortran -fopenmp all.f90 && OMP_NUM_THREADS=2 ./a.out > answers || exit 125
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def plant(directory, cache, faults, check="cmp answers expected"):
    project, names = Project(directory / "model", cache), [f"m{n:02}" for n in range(30)]
    project.write(
        {f"src/{name}.f90": re.sub(r"module m\b", f"module {name}", faults.get(name, INNOCENT)) for name in names}
    )
    uses = "".join(f"use {name}, only: work_{name} => work\n" for name in names)
    calls = "".join(f"call work_{name}(n, a, b, c, s)\n" for name in names)
    driver = (CASES / "driver.f90").read_text().replace("use m\n", uses).replace("call work(n, a, b, c, s)\n", calls)
    project.write(
        {"driver.f90": driver.replace("1000", "100"), "site/transmute/global.py": THREAD_ALL, "check": CHECK + check}
    )
    run(
        "cat src/*.f90 driver.f90 > all.f90 && gfortran -fopenmp all.f90 && ./a.out > expected",
        cwd=project.root,
        shell=True,
    )
    return project


def bisect(project, **options):
    trees = [project / "src", project / "site"]
    before = {path: path.stat().st_ctime_ns for tree in trees for path in tree.rglob("*")}
    done = project.run("bisect", "--state", "state", "sh check", **options)
    assert {path: path.stat().st_ctime_ns for tree in trees for path in tree.rglob("*")} == before
    return done.stdout + done.stderr


def original(case):
    return (CASES / case / "original.f90").read_text()


def runs(said):
    return int(re.search(r"found in (\d+) runs", said)[1])


def test_it_finds_the_transformation_and_resumes_after_an_interruption(tmp_path, cache):
    loop = "    do i = 1, n\n      a(i) = a(i) + 1\n    end do\n"
    fault = (
        original("swap_dep")
        .replace("    do j = 2, n", 2 * loop + "    do j = 2, n")
        .replace("  end subroutine", loop + "  end subroutine")
    )
    interrupt = "echo >> runs; [ $(wc -l < runs) != 4 ] || { kill -INT $BISECTING; sleep 60; }\n"
    project = plant(tmp_path, cache, {"m17": fault}, interrupt + "cmp answers expected")
    words = ["sh", "-c", f"BISECTING=$$ exec '{BIN}/psybuild' bisect --state state 'sh check'"]
    assert "interrupted" in run(*words, cwd=project.root, env={"PSYBUILD_CACHE_DIR": str(cache)}, status=130).stderr
    said = bisect(project)
    assert "resuming after 3 runs" in said and runs(said) <= 16
    assert "The script is at fault in m17.f90, at transformation 3." in said
    assert "src/m17.f90:14: note: LoopSwapTrans on the loop over j in work\n   14 |     do j = 2, n" in said
    assert "site/transmute/global.py:8: note:" in said and "8 |             LoopSwapTrans().apply(loop)" in said
    assert "\n+    do i = 1, n - 1, 1\n" in said
    for word, status in (("fails", 1), ("passes", 0)):
        switches = re.search(f"It {word} with (.*)", said)[1]
        run("sh", "-c", f"{switches} sh check", cwd=project.root, env={"PSYBUILD_CACHE_DIR": str(cache)}, status=status)


def test_it_blames_the_plain_pass_though_the_test_fails_only_now_and_then(tmp_path, cache):
    unsteady = "cmp answers expected || { echo >> wrong; [ $(( $(wc -l < wrong) % 2 )) = 1 ]; }"
    project = plant(tmp_path, cache, {"m04": original("plain_sentinel")}, unsteady)
    project.write({"site/site.yaml": "transmute: {no_script: [m04], include: ['m0[0-7]']}"})
    project.write(
        {"check": (project / "check").read_text().replace("out/*.f90", "out/*.f90 src/m0[89].f90 src/m[12]*")}
    )
    said = bisect(project)
    assert "The plain pass is at fault in m04.f90" in said and "repeating each pass" in said


def test_it_finds_a_pair_that_fails_only_together(tmp_path, cache):
    """One file spoils `c` and the other `a`, and the test minds only when both are wrong."""
    both = "paste answers expected | awk '{ exit $1 != $5 && $3 != $7 }'"
    project = plant(tmp_path, cache, {"m02": original("chunk_step"), "m25": original("swap_dep")}, both)
    project.write({"site/transmute/m02.py": THREAD_ALL.replace("LoopSwapTrans", "ChunkLoopTrans").replace("> 1", "")})
    said = bisect(project)
    assert "These 2 files fail only together" in said
    assert "note: ChunkLoopTrans on the loop over i" in said and "at fault in m25.f90" in said


def test_a_command_that_cannot_be_bisected_is_told_so(project):
    assert "did not run psybuild" in project.run("bisect", "--state", "state", "false", status=2).stderr
    assert "give the command" in project.run("bisect", status=2).stderr


def test_a_search_does_not_resume_once_any_source_or_header_has_changed(tmp_path):
    tree = {
        "src/a.f90": INNOCENT,
        "src/left_alone.F90": '#include "size.h"\nend\n',
        "site/transmute/a.yaml": "- include: cpu-openmp",
    }
    write(tmp_path, tree | {"src/size.h": "print *, 1\n"})
    interrupt = "echo >> runs; [ $(( $(wc -l < runs) % 2 )) = 1 ] || kill -INT $BISECTING"
    command = f"'{BIN}/psybuild' build --source src --site site --out out; {interrupt}; false"
    write(tmp_path, {"check": command})
    bisecting = f"BISECTING=$$ exec '{BIN}/psybuild' bisect --state state 'sh check'"
    for edit, resumes in (
        ({}, False),
        ({}, True),
        ({"src/size.h": "print *, 2\n"}, False),
        ({"src/left_alone.F90": "end\n"}, False),
    ):
        write(tmp_path, edit)
        assert ("resuming" in run(bisecting, cwd=tmp_path, shell=True, status=130).stdout) == resumes
