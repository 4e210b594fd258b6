"""What the report says of a loop that stays serial, and that the hint it offers works when pasted."""

import pytest

from annotate.driving import Model, routine
from hints.driving import Built, build
from support import psybuild

# The body, its declarations, and what stops the loop on line 6.
LIFTED = {
    "total": ("do i = 1, n; s = s + x(i); end do", "", "the order of the sum into 's', at total.f90:7"),
    "scatter": ("do i = 1, n; x(map(i)) = a(i, 1); end do", "", "possible race on 'x'"),
    "unseen": (
        "do j = 1, n; call library(n, a(:, j)); end do",
        "",
        "'library' is called, and what it does cannot be seen",
    ),
    "scratch": (
        "do j = 1, n; do i = 1, n; w(map(i)) = a(i, j); end do; x(j) = w(1); end do",
        "real :: w(99)",
        "'w' may take its value from an earlier iteration, at scratch.f90:10",
    ),
}
HOPELESS = {
    "recurrence": ("do i = 2, n; x(i) = x(i - 1); end do", "", "x(i-1) is read in another, at recurrence.f90:7"),
    "running": (
        "do j = 1, n; if (a(1, j) > 0) then; s = s / 2 + a(2, j); else; s = 0; end if; x(j) = s; end do",
        "",
        "'s' may take its value from an earlier iteration",
    ),
    "printing": (
        "do i = 1, n; x(i) = 0; print *, i; end do",
        "",
        "output, which must keep its order, at printing.f90:8",
    ),
    "leaving": ("do i = 1, n; if (x(i) > 0) exit; end do", "", "'exit' leaves it early, at leaving.f90:7"),
    "looping": ("do while (s < 1); s = s + 1; end do", "", "a directive cannot share out a 'do while'"),
}
SOURCES = {f"{name}.f90": routine(name, *case[:2]) for name, case in (LIFTED | HOPELESS).items()}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    masked = routine("masked", "where (x(:) > 0) x(:) = 0; b(:, :) = a(:, :)")
    return Model(tmp_path_factory.mktemp("verdicts"), SOURCES | {"masked.f90": masked})


def test_a_verdict_names_one_obstacle_and_a_hint_only_if_one_would_help(model):
    loops = model.loops()
    for name, (*_, obstacle) in (LIFTED | HOPELESS).items():
        verdict = loops[f"{name}.f90:6"]["verdict"]
        assert obstacle in verdict and ("this hint would thread it: - {at: " in verdict) == (name in LIFTED)
    assert not any("no script touched it" in each["verdict"] for each in loops.values())
    assert loops["masked.f90:7"]["parallel"]["state"] == "threaded"


def test_every_format_shows_the_hint_and_what_it_promises(model, tmp_path):
    psybuild("report", model.out, "--format", "html", "-o", tmp_path)
    page = "".join(path.read_text() for path in tmp_path.rglob("*scatter*.html"))
    for text in (page, psybuild("report", model.out).stdout):
        assert "- {at: {loops: i, routine: scatter}, hints: [{assume_independent: [x]}]}" in text
        assert "only if no iteration uses an element of x that another writes" in text


def offered(loops):
    return [step["hint"] for name in LIFTED for step in loops[f"{name}.f90:6"]["steps"]]


def test_pasted_hints_thread_their_loops_and_are_not_offered_again(model, tmp_path):
    loops = Model(tmp_path, SOURCES, rules="\n".join(offered(model.loops()))).loops()
    assert [loops[f"{name}.f90:6"]["parallel"]["state"] for name in LIFTED] == ["threaded"] * len(LIFTED)
    assert not any("this hint" in each["verdict"] for each in loops.values())


def test_a_python_site_is_offered_python(tmp_path):
    script = "from psybuild.hints import *\ntrans = plan(\nat(routines(), hints=[proven(), parallel()]),\n{}\n)\n"
    sources = {f"src/{name}.f90": SOURCES[f"{name}.f90"] for name in LIFTED}
    build(tmp_path, sources | {"site/transmute/global.py": script.format("")})
    built = Built(tmp_path / "out")
    hints = [built.entries(name, "refused")[0]["hint"] for name in LIFTED]
    build(tmp_path, {"site/transmute/global.py": script.format("\n".join(hints))})
    assert all(built.outline(name).startswith("parallel do") for name in LIFTED)
