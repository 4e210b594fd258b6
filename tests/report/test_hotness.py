"""Hotness is measured, or absent."""

import pytest

from psybuild.report.hotness import PERF_REPORT
from report.driving import THREAD, build, compile_with_remarks, loops, report
from support import need, psybuild, run

WORK = """\
module work
contains
  subroutine cold(n, a)
    integer :: n, i
    real(8) :: a(n)
    do i = 2, n
      a(i) = a(i - 1) / 3 + 1
    end do
  end subroutine
  subroutine hot(n, a)
    integer :: n, i, j
    real(8) :: a(n)
    do i = 1, n
      do j = 1, 30
        a(i) = 1 / (a(i) + j)
      end do
    end do
  end subroutine
end module
"""
MAIN = """\
use work
real(8) :: a(1000) = 1
do k = 1, 1500
  call cold(1000, a)
  call hot(1000, a)
end do
print *, a(9)
end
"""
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def program(directory, flags):
    out = build(directory, {"src/work.F90": WORK, "main.f90": MAIN, "site/transmute/global.py": THREAD}, flags=flags)
    compile_with_remarks(out, "gfortran", flags, "../main.f90", "work.o", "-o", "model")
    return out


def test_samples_of_perf_put_the_hottest_first(tmp_path):
    out = program(tmp_path, "-O1 -g -fopenmp")
    run(need("perf"), "record", "-e", "cpu-clock", "-o", "perf.data", "./model", cwd=out, env=ONE_THREAD)
    whole = report(out, "--perf", out / "perf.data")
    cold, threaded, inner = (loop["hotness"] for name in ("cold", "hot") for loop in loops(whole, name))
    assert threaded["basis"] == "samples"
    assert threaded["share"] >= inner["share"] > 0.5 > cold["share"] > 0
    # What perf printed on the machine that ran the program does as well.
    (out / "perf.txt").write_text(run("perf", *PERF_REPORT, "-i", "perf.data", cwd=out).stdout)
    assert report(out, "--perf", out / "perf.txt") == whole
    first = psybuild("report", out, "--perf", out / "perf.txt").stdout.partition("\n")[0]
    assert "work.F90:13: remark: do i in hot: threaded" in first
    assert first.endswith("% of samples]")
    assert len(loops(report(out, "--perf", out / "perf.txt", "--top", "1"))) == 1
    assert {loop["routine"] for loop in loops(report(out, "--perf", out / "perf.txt", "--min-hotness", "50"))} == {
        "hot"
    }


def test_counts_of_a_profile(tmp_path):
    run("./model", cwd=program(tmp_path, "-O2 -fprofile-generate"), env=ONE_THREAD)
    whole = report(program(tmp_path, "-O2 -fprofile-use"))
    (cold,), (outer, inner) = loops(whole, "cold"), loops(whole, "hot")
    assert cold["hotness"]["basis"] == "iterations"
    assert [cold["hotness"]["count"], outer["hotness"]["count"]] == [1500 * 999, 1500 * 1000]
    # Once it has vectorised the outer loop, GCC only guesses at the inner one.
    assert (outer["vector"]["state"], inner["vector"]["cause"]) == ("vectorised", "outer-vectorised")
    assert inner["hotness"] is None


def test_guessed_counts_do_not_rank(model):
    assert "no loop has a measured hotness" in psybuild("report", model / "build", "--top", "3", status=2).stderr


@pytest.mark.parametrize(
    ("content", "said"),
    [("", "holds no samples"), (" 99.00%  12  /other/x.f90:3\n", "no sample on a line of this build")],
)
def test_samples_of_something_else(content, said, model, tmp_path):
    (tmp_path / "perf.txt").write_text(content)
    assert said in psybuild("report", model / "build", "--perf", tmp_path / "perf.txt", status=2).stderr
