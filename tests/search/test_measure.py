"""`psybuild measure`: the answers, the times of loops, and promises."""

import re
import subprocess

import pytest

from fronts.driving import Build
from fronts.projects import one_library
from psybuild.records.probes import ALL, Probes
from psybuild.search import answers
from psybuild.search.model import Commands, Model, Variant
from psybuild.search.runner import Runner
from search.clocked import Clocked
from support import need, psybuild, run, write

MODEL = """\
      MODULE MODEL
      USE CLOCK
      CONTAINS
      SUBROUTINE STEP(N, A, MAP, ORDER, X)
      INTEGER A(N,N), MAP(N), ORDER(N), X(N)
      DO 10 J = 1, N
      DO 10 I = 1, N
   10 A(I,J) = A(I,J) / 2 + I + WORK(0)
      DO J = 1, N
        DO I = 1, 3 * N
          A(1,MAP(J)) = MOD(3 * A(1,MAP(J)) + J + WORK(0), 103)
        END DO
      END DO
      DO K = 1, N
        IF (K .GT. 1) X(ORDER(K)) = A(1,K) + K
      END DO
      END SUBROUTINE
      END MODULE
"""
MAIN = """program main
use model
integer :: a(200, 200) = 1, x(200) = 0, map(200), order(200), t
order = [(201 - i, i = 1, 200)]
map = [(1 + mod(i, {}), i = 1, 200)]
do t = 1, 5
call step(200, a, map, order, x)
end do
print *, sum(a), sum(x * order)
end
"""
PROMISE = "- include: cpu-openmp\n- {at: {loops: j, position: 2}, hints: [{assume_independent: [a]}]}\n"
FACTS = """extends: cpu-openmp
facts:
  - {injective: [order], reason: it is reversed}
"""
ORDER = "- {at: {loops: k}, hints: [parallel]}\n"


def test_it_says_where_the_time_goes_and_what_would_help(tmp_path):
    site = {"site/site.yaml": FACTS, "site/transmute/model.yaml": f"- include: cpu-openmp\n{ORDER}"}
    model = Clocked(tmp_path, {"src/model.f": MODEL.replace("\n", "\r\n"), "src/main.f90": MAIN.format(200)} | site)
    run(model.build, cwd=tmp_path, shell=True)
    before = {path: path.read_bytes() for path in (tmp_path / "out").glob("*.f*")}
    said = model.psybuild(
        "measure", "--threads", "1", "--repeat", "3", run=f"{need('mpirun')} --allow-run-as-root -np 1 ./model"
    )
    assert "The answers are the serial ones on 1 thread, and with 2 parallel loops run backwards." in said
    assert "Parallel loops hold 25.0% of the serial time: the limit is 1.33." in said
    assert "src/model.f:9: 75%, 0.0006 s: do j in step is serial\n    possible race on 'a'" in said
    assert "- {at: {loops: j, routine: step, position: 2}, hints: [{assume_independent: [a]}]}" in said
    assert "src/model.f:6: 25%, 0.0002 s: do j in step is threaded\n    it gains nothing clear: 1.00 times" in said
    assert "src/model.f:14: note: injective(order): held" in said
    assert {path: path.read_bytes() for path in before} == before

    psybuild("report", "out", "--format", "html", "-o", "html", cwd=tmp_path)
    page = model.text("html/index.html")
    assert "Measured" in page and "75%" in page and "<svg" in page
    write(tmp_path, {"src/model.f": MODEL.replace("A(I,J) / 2", "A(I,J) / 3").replace("DO K", "\n      DO K")})
    run(model.build, cwd=tmp_path, shell=True)
    psybuild("report", "out", "--format", "html", "-o", "html", cwd=tmp_path)
    assert "has changed since it was measured" in model.text("html/index.html")


def test_a_false_promise_is_caught_and_its_loop_is_named(tmp_path):
    model = Clocked(
        tmp_path, {"src/model.f": MODEL, "src/main.f90": MAIN.format(7), "site/transmute/model.yaml": PROMISE}
    )
    said = model.psybuild("measure", "--threads", "1", "--repeat", "3", status=1)
    assert "src/model.f:9: error: the iterations of this loop depend on their order" in said
    assert "src/model.f:9: error: assume_independent(a): broken" in said and "speed-up" not in said


def test_other_faults_get_a_command_that_finds_them_and_timings_need_answers(tmp_path):
    model = Clocked(tmp_path, {"src/model.f": MODEL, "src/main.f90": MAIN.format(200)})
    said = model.psybuild("measure", "--threads", "1", run="./model; date +%N", status=2)
    assert "two serial runs differ; give --answers" in said
    assert "--answers failed on its standard output" in model.psybuild("measure", "--answers", "grep nought", status=1)

    wrong = "./model; date +%N; grep -c 'omp parallel do' out/model.f | sed 's/^/count /'"
    said = model.psybuild("measure", "--threads", "1", "--repeat", "3", "--answers", "grep count", run=wrong, status=1)
    assert "the answers differ\n  serial: count 0" in said
    command = re.search(r"(?m)^  psybuild bisect (.*)", said)[1]
    for switches, status in (("", 1), ("model=plain", 0)):
        run(f"sh -c {command}", cwd=tmp_path, shell=True, env={"PSYBUILD_SWITCHES": switches}, status=status)


@pytest.mark.parametrize(
    ("found", "tolerance", "differs"),
    [
        ("t 1.0 x2", 0, False),
        ("t  1.0 x2", 0, True),
        ("t  1.00001D0 x2", 1e-4, False),
        ("t 1.001 x2", 1e-4, True),
        ("t NaN x2", 0.5, True),
        ("t 1.0 x2\nmore", 0.5, True),
    ],
)
def test_a_tolerance_is_for_numbers_alone(found, tolerance, differs):
    assert bool(answers.first_difference("t 1.0 x2", found, tolerance)) == differs


LIBRARY = """module fill_mod
contains
integer function fill_value()
integer :: x(400, 400), i, j
do j = 1, 400
do i = 1, 400
x(i, j) = mod(i * j, 7)
end do
end do
fill_value = sum(x)
end function
end module
"""


@pytest.mark.parametrize("front", ["ninja", "meson", "make"])
def test_each_build_system_is_steered_and_restored(front, tmp_path, monkeypatch):
    one_library(tmp_path, {"fill_mod.f90": LIBRARY})
    write(
        tmp_path,
        {"site/site.yaml": "extends: cpu-openmp", "src/show.f90": "use fill_mod\nprint *, fill_value()\nend\n"},
    )
    build = Build(front, tmp_path)
    build.configure(tmp_path / "site")
    monkeypatch.chdir(tmp_path)
    command = {"make": "make PSYBUILD_SITE=./site", "meson": "ninja -C build"}.get(front, "cmake --build build")
    model = Model(Commands(command, "build/show"), Runner(str(tmp_path / "state"), ""))
    hints = "- include: cpu-openmp\n- {at: routines, hints: [{schedule: guided}]}"
    site = {"site.yaml": f"extends: {tmp_path}/site", "transmute/global.yaml": hints}
    variant = Variant(probes=Probes(model.timers.directory, (ALL,), True), site=site)
    with model.restoring():
        assert "schedule(guided)" in model.must_build(variant, "").results.fortran("fill_mod.f90")
        done = model.run(variant, 2, "")
    (count,) = done.counts.loops.values()
    assert (count.calls, count.forks, done.answers) == (1, 1, build.output("show"))
    assert b"mkstemp" not in subprocess.check_output(
        "cat build/show $(find build -name '*.so' -o -name 'fill_mod.f90' -type f)", shell=True
    )
