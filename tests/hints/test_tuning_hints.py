"""The hints that tuning uses: what each writes, where each is refused, and that the answers are kept."""

import pytest

from hints.driving import HELPERS, Built, answers, build, module, through_psyclone

NEST = "do j = 1, n; do i = 1, n; t = a(i, j) * 2; b(i, j) = t + j; end do; end do"
COLUMNS = "do j = 1, n; do i = 2, n; t = a(i - 1, j); if (t > 9) cycle; call add(a(i, j), t); end do; end do"
CARRIED = "do j = 1, n; do i = 1, n; if (i == 1) t = j; t = t + a(i, j); b(i, j) = t; end do; end do"
OUTER = "parallel do private(i,j,t)"


def at(scope, hints):
    return f"- {{at: {{{scope}}}, hints: [{hints}]}}\n"


THREADS = at("loops: [i, j]", "proven") + at("loops: j", "parallel")
EVERYWHERE = "- {at: routines, hints: [parallel]}\n"
CASES = {
    "kept_serial": (NEST, EVERYWHERE + at("loops: j", "serial"), "j | i", "a hint keeps it serial"),
    "further_in": (
        NEST,
        EVERYWHERE + at("loops: j", "serial") + at("loops: i", "parallel"),
        "j | parallel do private(i,t) | i",
        "keeps it serial",
    ),
    "scheduled": (NEST, THREADS + at("loops: j", "{schedule: 'static,2'}"), f"{OUTER} schedule(static,2) | j | i", ""),
    "only_if_long": (NEST, THREADS + at("loops: j", "{threshold: 7}"), f"{OUTER} | j | i", ""),
    "lanes": (NEST, THREADS + at("loops: i", "simd"), f"{OUTER} | j | simd private(t) | i", ""),
    "own_lanes": (NEST, at("loops: i", "simd, parallel"), "j | parallel do simd private(i,t) | i", ""),
    "innermost": (NEST, "- {at: routines, hints: [simd]}", "j | simd private(t) | i", ""),
    "summed": ("do i = 1, n; s = s + x(i); end do", at("loops: i", "simd"), "simd reduction(+:s) | i", ""),
    "forwards": ("do i = 1, n; x(i) = y(i); y(i) = x(1); end do", at("loops: i", "simd"), "i", "simd: race on 'x'"),
    "recurrent": ("do i = 1, n; x(i) = x(i - 1) + 1; end do", at("loops: i", "simd"), "i", "simd: race on 'x'"),
    "last_value": (
        "t = 0; do i = 1, n; t = x(i); y(i) = t; end do; s = t",
        at("loops: i", "simd"),
        "i",
        "needed after",
    ),
    "collapsed": (
        NEST,
        at("loops: j", "parallel, collapse") + at("loops: i", "simd"),
        "parallel do collapse(2) private(i,j,t) | j | i",
        "part of a collapsed nest",
    ),
    "inexact": (
        "do i = 1, n; x(i) = exp(y(i) / 99.0); end do",
        "- {at: routines, hints: [simd]}",
        "i",
        "vector form of 'exp'",
    ),
    "unrolled": (NEST, THREADS + at("loops: i", "{directive: '!GCC$ unroll 2'}"), f"{OUTER} | j | i", ""),
    "not_unrolled": (
        NEST,
        THREADS + at("loops: j", "{directive: '!GCC$ unroll 2'}"),
        f"{OUTER} | j | i",
        "has an OpenMP",
    ),
    "concurrent": (
        "do concurrent (i = 1:n); x(i) = i; end do",
        at("loops: i", "{directive: '!GCC$ unroll 2'}"),
        "",
        "gfortran may crash",
    ),
    "columns": (COLUMNS, at("loops: j", "interchange"), "i | j", ""),
    "carried": (CARRIED, at("loops: j", "interchange"), "j | i", "interchange: the verifier"),
    "column_scratch": (
        "do j = 1, n; w(0) = j; do i = 1, n; w(i) = w(i - 1) + 1; b(i, j) = w(i); end do; end do",
        at("loops: j", "interchange"),
        "j | i",
        "does not hold just one loop",
    ),
    "left_early": (
        NEST.replace("t = a", "if (a(i, j) > 20) exit; t = a"),
        at("loops: j", "interchange"),
        "j | i",
        "interchange: the verifier",
    ),
}


def built_with(directory, names, change=lambda tree: tree):
    tree = {f"src/{name}.f90": module(name, CASES[name][0]) for name in names}
    tree |= {f"site/transmute/{name}.yaml": CASES[name][1] for name in names}
    build(directory, change(tree) | {"src/helpers.f90": HELPERS}, "--verify", "error")
    return Built(directory / "out")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return built_with(tmp_path_factory.mktemp("tuning"), CASES)


@pytest.mark.parametrize("name", CASES)
def test_what_is_written_and_refused(name, built):
    *_, outline, refusal = CASES[name]
    assert built.outline(name).removesuffix(" | end parallel do simd") == outline
    assert refusal in built.refusals(name) if refusal else not built.refusals(name)


def test_the_lines_that_an_outline_leaves_out(built):
    assert "if(1d0*n >= 7)" in built.text("only_if_long")
    assert "!GCC$ unroll 2\ndo i" in built.text("unrolled")


def test_the_answers_are_kept(built, tmp_path):
    before = answers(tmp_path, CASES, "".join(module(name, case[0]) for name, case in CASES.items()))
    assert answers(tmp_path, CASES, "".join(map(built.text, CASES))) == before


@pytest.mark.engine
def test_through_psyclone(tmp_path):
    built = built_with(tmp_path, ["kept_serial", "scheduled", "lanes"], through_psyclone)
    assert built.outline("kept_serial") == "j | i" and "schedule(static,2)" in built.outline("scheduled")
    assert "simd: it is followed only on the text" in built.refusals("lanes")


@pytest.mark.parametrize("line", ["x = 1", "!$omp barrier", '"!dir$ ivdep\\nstop"', "!dir$ " + "long " * 20])
def test_a_directive_is_one_line_for_a_compiler(line, tmp_path):
    hints = at("loops: i", f"{{directive: {line if line[0] == chr(34) else repr(line)}}}")
    said = build(tmp_path, {"src/a.f90": module("a", NEST), "site/transmute/a.yaml": hints}, status=2).stderr
    assert "a.yaml:1: error:" in said and "directive" in said
