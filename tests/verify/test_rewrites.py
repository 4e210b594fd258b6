"""The verifier accepts the loops that stand for a statement on whole arrays, and no near miss of them."""

import pytest

from verify.texts import verify_text

HEAD = """subroutine s(a, b, v, n, m, x)
integer :: n, m, i, j
real(8) :: a(n, m), b(n, m), v(n * m), x
"""
COUNTERS = "integer(selected_int_kind(18)) :: p, q\n"
NEST = "do q = 1, m; do p = 1, n; {}; end do; end do"
MOST = "r = -huge(r); " + NEST.format("if (abs(a(p, q)) > r) r = abs(a(p, q))")
FALL_BACK = "; if (r == -huge(r)) then; r = maxval(abs(a)); end if"
NEW = "real(kind(v)), allocatable :: w(:); allocate (w(n - 1)); w(:) = v(:n - 1); v(2:n) = w; deallocate (w)"
LARGEST = "do i = 1, n; x = max(x, v(i)); end do"
UPDATED = "do i = 1, n; v(i) = v(i) + 1; x = max(x, v(i)); end do"

# The original, its loops, and edits that each make them wrong.
CASES = {
    "where": (
        "where (a > 0); b = a; elsewhere; a = 1; end where",
        NEST.format("if (a(p, q) > 0) then; b(p, q) = a(p, q); else; a(p, q) = 1; end if"),
        [("> 0", ">= 0"), ("1, n", "2, n"), ("else; ", "")],
    ),
    "cshift": (
        "b = cshift(a, -2, 2)",
        NEST.format("b(p, q) = a(p, modulo(q - 1 - 2, m) + 1)"),
        [("modulo", "mod"), ("- 2", "+ 2"), (", m) + 1", ", n) + 1")],
    ),
    "reshape": (
        "v = reshape(a, [n * m])",
        "do p = 1, n * m; v(p) = a(mod(p - 1, n) + 1, (p - 1) / n + 1); end do",
        [("/ n", "/ m"), ("mod(p - 1", "mod(p"), ("1, n * m", "1, n")],
    ),
    "spread": ("b = spread(v(:m), 1, n)", NEST.format("b(p, q) = v(q)"), [("v(q)", "v(p)")]),
    "maxval": (
        "x = 1 / maxval(abs(a))",
        f"real(kind(a)) :: r; {MOST}{FALL_BACK}; x = 1 / r",
        [(FALL_BACK, ""), ("r = -huge(r)", "r = 0"), ("> r", "< r"), ("kind(a)", "kind(1.0)"), ("1, m", "1, n")],
    ),
    "count": (
        "if (count(a > b) > 2) x = 0",
        "integer(kind(0)) :: r; r = 0; " + NEST.format("if (a(p, q) > b(p, q)) r = r + 1") + "; if (r > 2) x = 0",
        [("b(p, q)", "b(p, 1)"), ("r = 0; ", ""), ("r + 1", "r + 2"), ("r > 2", "r > 3")],
    ),
    "temporary": ("v(2:n) = v(:n - 1)", NEW, [("w(n - 1)", "w(n)"), ("kind(v)", "kind(n)"), ("= w;", "= v(2:n);")]),
    "concurrent": (
        "do concurrent (j = 1:m, i = 1:n, i > j); a(i, j) = x; end do",
        "do j = 1, m; do i = 1, n; if (i > j) then; a(i, j) = x; end if; end do; end do",
        [("i > j", "i < j"), ("1, n", "1, m")],
    ),
    "clamp": (
        "do i = m, n; v(i) = 0; end do",
        "do i = m, max(n, m - 1); v(i) = 0; end do",
        [("m - 1", "m"), ("max", "min"), ("(n,", "(n + 1,")],
    ),
    "rerun": (
        LARGEST,
        f"associate (was => (x)); {LARGEST}; if (x == 0) then; x = was; {LARGEST}; end if; end associate",
        [("x = was; ", ""), ("x = was", "x = 0"), ("1, n", "2, n")],
    ),
}
# Loops that look right, for statements that they cannot stand for.
WRONG = {
    UPDATED: f"associate (was => (x)); {UPDATED}; if (x == 0) then; x = was; {UPDATED}; end if; end associate",
    "a = cshift(a, 1)": NEST.format("a(p, q) = a(modulo(p, n) + 1, q)"),
    "forall (i = 2:n) v(i) = v(i - 1)": "do i = 2, n; v(i) = v(i - 1); end do",
    "i = 1; do concurrent (i = 1:n); v(i) = 0; end do; x = i": "i = 1; do i = 1, n; v(i) = 0; end do; x = i",
    "do while (maxval(abs(a)) > 1); a = a / 2; end do": (
        f"real(kind(a)) :: r; {MOST}{FALL_BACK}; do while (r > 1); a = a / 2; end do"
    ),
    "x = f(a) + maxval(abs(a))": f"real(kind(a)) :: r; {MOST}{FALL_BACK}; x = f(a) + r",
}


def faults_in(new, old):
    return verify_text(new, original=old, ignores_directives=True).findings


def faults(old, new):
    texts = (f"{HEAD}{each}\nend\n".replace("; ", "\n") for each in (COUNTERS + new, old))
    return faults_in(*texts)


@pytest.mark.parametrize("name", CASES)
def test_only_the_right_loops_pass(name):
    old, new, edits = CASES[name]
    assert not faults(old, new)
    assert [each for each in edits if each[0] not in new or not faults(old, new.replace(*each, 1))] == []


@pytest.mark.parametrize("old", WRONG)
def test_what_loops_would_change(old):
    assert faults(old, WRONG[old])


def test_a_type_may_change_only_in_who_can_name_a_component():
    old = "module m\ntype t\nprivate\nreal, allocatable :: x(:)\nend type\nend module\n"
    opened, changed = (old.replace("allocatable", each) for each in ("allocatable, public", "pointer, public"))
    assert [bool(faults_in(each, old)) for each in (opened, changed)] == [False, True]
