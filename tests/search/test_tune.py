"""`psybuild tune`, on models whose clock says which choices matter."""

import random
import re

import pytest

from psybuild.errors import UsageError
from psybuild.records.probes import THREADED, Nest
from psybuild.search import samples
from psybuild.search.counts import Count
from psybuild.search.tune.candidates import candidates
from psybuild.search.tune.confirmation import is_confirmed
from psybuild.search.tune.site_files import check_is_free, write_site
from search.clocked import Clocked
from support import BIN, psybuild, run, write

MODEL = """module model
use clock
contains
subroutine step(n, a, b)
integer :: n, a(n, n), b(n, n), i, j
do i = 1, n
do j = 1, n
b(i, j) = a(i, j) / 2 + work(j)
end do
end do
a(1, 1) = 7
do i = 1, n
do j = 1, n
a(j, i) = b(j, i) + j + work(i)
end do
end do
end subroutine
end module
"""
MAIN = """program main
use model
integer :: a(150, 150) = 1, b(150, 150), t
do t = 1, 2
call step(150, a, b)
end do
print *, sum(a)
end
"""
TREE = {"src/model.f90": MODEL, "src/main.f90": MAIN}


def test_it_writes_the_one_hint_that_helps_after_a_hang_and_an_interruption(tmp_path):
    model = Clocked(tmp_path, TREE)
    hangs = "! grep -q guided out/model.f90 || sleep 60"
    script = f"echo >> runs; [ $(wc -l < runs) != 4 ] || {{ kill -INT $TUNING; sleep 60; }}; {hangs}; ./model"
    write(tmp_path, {"run": script, "build": model.build})
    tune = (
        f"'{BIN}/psybuild' tune --build 'sh build' --run 'sh run' --state state --threads 1 --time-limit 1 --into tuned"
    )
    said = run(f"TUNING=$$ exec {tune} --runs 30", cwd=tmp_path, shell=True, status=130).stdout
    assert said.endswith("restoring the build\n") and "mkstemp" not in model.text("out/model.f90")

    said = run(f"{tune} --runs 30", cwd=tmp_path, shell=True).stdout
    assert said.count("from before") == 3 and "schedule guided is dropped, as it did not end in time" in said
    assert "66% off" in said and len(model.text("runs")) <= 31
    assert model.text("tuned/site.yaml").endswith('extends: "../site"\n')
    assert model.text("tuned/transmute/model.yaml").splitlines()[1:] == [
        '- include: "../../site/transmute/global.yaml"',
        "",
        "# do i in step: 0.000225 s to 4.62e-05 s, 65.9% of the run",
        "- {at: {loops: i, routine: step, writes: b}, hints: [interchange], optional: true}",
    ]

    words = ["--source", "src", "--site", "./tuned"]
    write(tmp_path, {"src/model.f90": MODEL.replace("i, j\n", "i, j\ndo i = 1, n\na(i, 1) = 0\nend do\n")})
    psybuild("check", *words, cwd=tmp_path)
    psybuild("build", *words, "--out", "out", cwd=tmp_path)
    assert re.search(r"do j = 1, n\ndo i = 1, n\nb\(i, j\)", model.text("out/model.f90"))
    write(tmp_path, {"src/model.f90": re.sub(r"\bb\(", "c(", MODEL).replace("a, b)", "a, c)")})
    stale = "loops(i, routine: step, writes: b) matches nothing in model.f90"
    assert f"model.yaml:5: error: {stale}" in psybuild("check", *words, cwd=tmp_path, status=1).stdout
    assert stale in psybuild("build", *words, "--out", "out", cwd=tmp_path).stderr


def test_it_does_not_tune_to_luck(tmp_path):
    """No choice matters, and each loop's time varies by half."""
    model = Clocked(tmp_path, TREE)
    noisy = "echo >> runs; CROSSING=1 SEED=$(wc -l < runs) ./model"
    said = model.psybuild("tune", "--into", "tuned", "--threads", "1", "--runs", "29", run=noisy)
    assert "nothing is written" in said and not (tmp_path / "tuned").exists()


def test_the_test_of_the_whole_is_passed_by_luck_once_in_a_hundred():
    noise = random.Random(1)

    def passes(gain):
        old, new = ([factor * noise.lognormvariate(0, 0.1) for _ in range(6)] for factor in (1, 1 - gain))
        nests = ([factor * noise.lognormvariate(0, 0.03) for _ in range(3)] for factor in (1 - gain, 1))
        return is_confirmed(new, old, samples.mann_whitney(*nests))

    assert 10 < sum(passes(0) for _ in range(4000)) < 50
    assert sum(passes(0.15) for _ in range(100)) > 85


def test_a_budget_that_is_too_small_writes_nothing(tmp_path):
    said = Clocked(tmp_path, TREE).psybuild("tune", "--into", "tuned", "--budget", "1", run="sleep 60")
    assert "the budget ran out" in said and not (tmp_path / "tuned").exists()


def test_it_overwrites_only_what_it_wrote_and_nobody_has_edited(tmp_path):
    write(tmp_path, {"README": "mine"})
    write_site({"site.yaml": "extends: cpu-openmp\n", "transmute/a.yaml": "[]\n"}, str(tmp_path))
    write_site({"site.yaml": "extends: cpu-openmp\n", "transmute/b.yaml": "[]\n"}, str(tmp_path))
    assert sorted(path.name for path in tmp_path.rglob("*.*")) == ["b.yaml", "site.yaml"]
    with open(tmp_path / "transmute/b.yaml", "a") as file:
        file.write("# mine\n")
    with pytest.raises(UsageError, match="it has been edited since"):
        check_is_free(str(tmp_path))
    assert (tmp_path / "README").read_text() == "mine"


def test_it_finds_a_gain_that_is_smaller_than_the_machines_drift(tmp_path):
    """Interchange takes a fifth off one nest, and whole runs differ by up to a half."""
    model = Clocked(tmp_path, TREE)
    drifting = "echo >> runs; CROSSING=1.25 DRIFT=$(( $(wc -l < runs) / 4 * 7 % 6 )) ./model"
    said = model.psybuild("tune", "--into", "tuned", "--threads", "1", "--runs", "27", run=drifting)
    assert "writes: b}, hints: [interchange]" in model.text("tuned/transmute/model.yaml"), said
    assert model.text("tuned/transmute/model.yaml").count("at:") == 1


def test_short_loops_are_unrolled_and_the_loop_around_them_is_vectorised():
    short = Nest("a.f90:3|", "{loops: m}", trips=4)
    top = Nest("a.f90:1|", "{loops: j}", (Nest("a.f90:2|", "{loops: i}", (short,)),))

    def first_tried(compiler):
        changes = candidates(top, top.loop, THREADED, Count(1, 1), None, True, compiler)
        return [(each.scope, each.kind, each.value) for change in changes[:2] for each in change.hints]

    assert first_tried("gnu") == [("{loops: m}", "directive", '"!GCC$ unroll 4"'), ("{loops: i}", "simd", "")]
    assert first_tried("unknown")[0] == ("{loops: i}", "simd", "")
