"""The verifier proves expansion, contraction and closed forms from a storage map, and believes none of its claims."""

from dataclasses import replace

import pytest

from support import need
from verify.relocations import CASES, PASSED, closed, contracted, differing, expanded, hunt

# A case, what is replaced in both its texts, what replaces it, and what the verifier then says.
WRONG = [
    ("scalar", "t1(n)", "t1(n - 1)", "out of its bounds"),
    ("scalar", "t1(n)", "t1(2:n)", "out of its bounds"),
    ("scalar", "t1(n)", "t1(m)", "out of its bounds"),
    ("scalar", "t1(n)", "t1(k)", "no value on entry"),
    ("scalar", "t1(n)", "t1(n + n / m)", "needs a division"),
    ("scalar", "real :: t1", "real(8) :: t1", "the type of 't1'"),
    ("scalar", "real :: t1", "integer :: t1", "the type of 't1'"),
    ("scalar", "real :: t1", "real, volatile :: t1", "'volatile'"),
    ("scalar", "do i = 1, n", "do i = 0, n", "out of its bounds"),
    ("scalar", "do i = 1, n", "save t; do i = 1, n", "not a local variable"),
    ("scalar", "do i = 1, n", "target t; do i = 1, n", "'target'"),
    ("scalar", "do i = 1, n", "real :: e; equivalence (t, e); do i = 1, n", "'equivalence'"),
    ("scalar", "do i = 1, n", "namelist /g/ t; do i = 1, n", "namelist"),
    ("scalar", "do i = 1, n", "k = loc(t); do i = 1, n", "another name"),
    ("scalar", "end do", "end do; contains; subroutine show(); s = t; end subroutine", "contained routine"),
    ("scalar", "end do", "end do; s = t", "no counterpart"),
    ("scalar", "end do", "s = s + t; end do", "no longer computes"),
    ("scalar", "end do", "associate (e => t); s = e; end associate; end do", "another name"),
    ("scalar", "end do", "call unseen(t); end do", "cannot be seen"),
    ("scalar, in branches and a call", "call twice(t1(i), a(i))", "call twice(t, a(i))", "no longer computes"),
    ("scalar, in branches and a call", "else; ", "else if (m > 0) then; ", "it has not set"),
    ("scalar, in branches and a call", "call twice(", "call fill(", "is given to 'fill'"),
    ("scalar, distributed", "a(i) = 0", "a(i) = b(i - 1)", "b(i-1) is now read"),
    ("scalar, distributed", "; deallocate (t1)", "", "deallocated after"),
    ("scalar, distributed", "allocate (t1(1:n)); ", "", "not allocated"),
    ("scalar, distributed", "allocate (t1(1:n))", "if (m > 0) allocate (t1(1:n))", "not allocated"),
    ("scalar, distributed", "(t1(1:n))", "(t1(1:n - 1))", "out of its bounds"),
    ("scalar, distributed", "(t1(1:n))", "(t1(1:n)); deallocate (t1); allocate (t1(1:n)); allocate (t1(1:n))", "twice"),
    ("scalar, needed afterwards", "if (n >= 1) t =", "t =", "out of its bounds"),
    ("scalar, needed afterwards", "if (n >= 1)", "if (n >= 2)", "no longer runs"),
    ("scalar, needed afterwards", "t = t1(1)", "t = t1(n)", "no longer computes"),
    ("scalar, needed afterwards", "if (n >= 1) t = t1(1); ", "", "no counterpart"),
    ("scalar, needed afterwards", "b(i) = t", "if (m > i) exit; b(i) = t", "which iteration sets it last"),
    ("scalar, over a nest", "t1(0:n, 1:m)", "t1(1:m, 0:n)", "out of its bounds"),
    ("array, distributed", "do k = 1, m", "do k = 2, m", "it has not set"),
    ("array, distributed", "do k = 1, m", "do k = 1, m - 1", "it has not set"),
    ("array, distributed", "do k = 1, m", "do k = 1, m, 2", "it has not set"),
    ("array, distributed", "w1(1:m, 1:n)", "w1(2:m, 1:n)", "the bounds of the array"),
    ("array, distributed", "w1(k - 1, j)", "w1(k - 1, 1)", "no longer computes"),
    ("array, whole and in a call", "w = 1; ", "", "read after the loop"),
    ("array, whole and in a call", "w = 1; ", "w(1) = 1; ", "read after the loop"),
    ("array, whole and in a call", ", m, a(j))", ", m - 1, a(j))", "it has not set"),
    ("array, with a recurrence", "w1(m, n)", "w1(0:m, n)", "the shape of 'w1'"),
    ("array, with a recurrence", "do k = 2, m", "do k = m, 2, -1", "it has not set"),
    ("contracted", "end do", "end do; s = x(1)", "no longer sets it"),
    ("contracted", "end do", "s = s + x(1); end do", "no longer sets it"),
    ("contracted", "real :: x1", "real(8) :: x1", "the type of 'x1'"),
    ("contracted", "do i = 1, n", "target x; do i = 1, n", "'target'"),
    ("contracted", "x(i) * x(i)", "x(i) * x(i - 1)", "no longer computes"),
    ("contracted", "x1 = a(i) + 1", "if (a(i) > 0) x1 = a(i) + 1", "it has not set"),
    ("fused, contracted", "a(i - 1)", "b(i - 1)", "b(i-1) is now read"),
    ("fused, contracted", "do j = 1, n", "do j = 2, n", "no longer runs"),
    ("fused, contracted to a column", "y1(m)", "y1(m - 1)", "the shape of 'y1'"),
    ("fused, contracted to a column", "do k = 1, m", "do k = 1, 2 * m", "out of its bounds"),
    ("closed", "k = k + 2", "k = k + 3", "is not the value"),
    ("closed", "k = k + 2", "if (b(i) > 0) k = k + 2", "not stepped by the same amount"),
    ("closed", "k = k + 2", "k = k + i", "same in every iteration"),
    ("closed", "k = k + 2", "k = 2 * k", "something other than"),
    ("closed", "k = k + 2", "k = k + 2.5", "not an integer"),
    ("closed", "k = k + 2", "call unseen(k); k = k + 2", "not stepped by the same amount"),
    ("closed", "k = k + 2", "if (b(i) > 0) cycle; k = k + 2", "has a jump"),
    ("closed", "do i = 1, n", "do i = 2, n", "is not the value"),
    ("closed", "do i = 1, n", "do i = 1, n, 2", "is not the value"),
    ("closed", "integer(8) :: k0", "integer :: k0", "wide enough"),
    ("closed", "k0 = k", "k0 = k + 1", "no longer computes"),
    ("closed, over a nest", "do j = 1, m", "do j = 1, i", "same in every iteration"),
]


def said(case):
    verification = case.verify()
    assert verification.verdict != "safe"
    return " / ".join(each.message for each in verification.findings)


@pytest.mark.parametrize("name", CASES)
def test_a_right_relocation_is_proven_only_with_its_claim(name):
    assert CASES[name].verify().findings == ()
    assert replace(CASES[name], claims=()).verify().verdict == "not-proven"


@pytest.mark.parametrize(("name", "old", "new", "reason"), WRONG)
def test_a_wrong_relocation(name, old, new, reason):
    assert reason in said(CASES[name].edited(old, new))


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("scalar", expanded("t", "t1", "1")),
        ("scalar", expanded("t", "t1", "j")),
        ("scalar", expanded("t", "t1", "i", "i")),
        ("scalar", expanded("s", "t1", "i")),
        ("scalar", expanded("t", "b", "i")),
        ("scalar", contracted("t", "t1", "i")),
        ("scalar, over a nest", expanded("t", "t1", "j", "i")),
        ("array, distributed", expanded("w", "w1", "k")),
        ("contracted", contracted("x", "x1", "i+1")),
        ("contracted", contracted("w", "x1", "i")),
        ("contracted", contracted("x", "x1", None)),
        ("closed", closed(f"k0 + {PASSED} * 3")),
        ("closed", closed(f"k0 + {PASSED} * 2", "j")),
    ],
)
def test_a_wrong_claim_about_a_right_text(name, claim):
    assert said(replace(CASES[name], claims=(claim,)))


def test_a_value_that_is_carried_between_iterations():
    old = "t = 0; do i = 1, n; b(i) = t; t = a(i); end do"
    new = "real :: t1(n); t = 0; do i = 1, n; b(i) = t1(i); t1(i) = a(i); end do"
    assert "it has not set" in said(replace(CASES["scalar"], old=old, new=new))


def test_a_subscript_that_changes_within_an_iteration():
    old = "do i = 1, n; j = 0; t = a(i); j = 1; b(i) = t; end do"
    new = "real :: t1(n + 1); do i = 1, n; j = 0; t1(i + j) = a(i); j = 1; b(i) = t1(i + j); end do"
    case = replace(CASES["scalar"], old=old, new=new, claims=(expanded("t", "t1", "i+j"),))
    assert "'j' may change" in said(case)


def test_a_bound_that_changes_after_the_allocation():
    case = CASES["scalar, distributed"].edited("1, n", "1, k").edited("1:n", "1:k")
    assert case.verify().verdict == "safe"
    assert "out of its bounds" in said(case.edited("do i = 1, k; t", "k = k + 1; do i = 1, k; t"))


@pytest.mark.parametrize("value", ["k0 + 2 * (i - 1)", "k0 + int(2 * i, kind(k0)) - 2", "k0 + 2 * (int(i, 4) - 1)"])
def test_a_closed_form_in_the_kind_of_the_counter_may_overflow(value):
    case = CASES["closed"].edited(f"k0 + {PASSED} * 2", value)
    assert "may overflow" in said(replace(case, claims=(closed(value),)))


def test_an_inner_loop_with_no_iteration_steps_nothing():
    value = f"k0 + {PASSED} * m"
    case = CASES["closed, over a nest"].edited("max(int(m, kind(k0)), int(0, kind(k0)))", "m")
    assert "is not the value" in said(replace(case, claims=(closed(value),)))


def test_a_closed_form_lets_its_loop_be_threaded():
    case = CASES["closed"].edited("; s = k", "")
    old, new = (each.replace("do i", "!$omp parallel do private(k); do i") for each in (case.old, case.new))
    assert replace(case, new=new).verify().findings == ()
    assert replace(case, new=old).verify().verdict == "violation"


def test_closed_forms_at_two_depths_let_a_nest_be_threaded():
    case = CASES["closed, over a nest"].edited("; s = k", "")
    inner = replace(closed("k1 + (int(j, kind(k1)) - 1)", "j"), new="k1")
    new = case.new.replace("do j = 1, m", "k1 = k; do j = 1, m; k = k1 + (int(j, kind(k1)) - 1)")
    new = new.replace(":: k0", ":: k0, k1").replace("do i", "!$omp parallel do private(k, k1); do i")
    assert replace(case, new=new, claims=(*case.claims, inner)).verify().findings == ()


def test_an_element_that_starts_an_array_in_a_callee():
    old = "do i = 1, n - 1; call fill(x(i), 2, a(i)); b(i) = x(i); end do"
    new = "real :: x1; do i = 1, n - 1; call fill(x1, 2, a(i)); b(i) = x1; end do"
    assert "'fill'" in said(replace(CASES["contracted"], old=old, new=new))


def test_expansion_lets_one_half_of_a_loop_be_threaded():
    case = CASES["scalar, distributed"]
    first, second = (f"do i = 1, n; {name}" for name in ("t1", "b"))
    assert case.edited(first, f"!$omp parallel do; {first}").verify().findings == ()
    assert case.edited(second, f"!$omp parallel do; {second}").verify().verdict == "violation"


def test_a_closed_form_and_an_expansion_let_a_loop_be_distributed():
    value = f"k0 + {PASSED} * 2"
    old = "k = m; do i = 1, n; a(k) = 0; b(i) = b(i - 1) + k; k = k + 2; end do"
    new = (
        f"integer(8) :: k0; integer :: k1(n); k = m; k0 = k; do i = 1, n; k1(i) = {value}; a(k1(i)) = 0; end do; "
        "do i = 1, n; b(i) = b(i - 1) + k1(i); k1(i) = k1(i) + 2; end do"
    )
    case = replace(CASES["closed"], old=old, new=new, claims=(closed(value), expanded("k", "k1", "i")))
    assert case.verify().findings == ()


def test_the_cases_print_what_their_originals_print(tmp_path):
    need("gfortran")
    carried = CASES["scalar, distributed"].edited("a(i) = 0", "a(i) = b(i - 1)")
    wrong, compared = differing({**CASES, "wrong": carried}, tmp_path)
    assert wrong == ["wrong"]
    assert compared > 6 * len(CASES)


def test_a_mutant_that_is_called_safe_prints_the_same(tmp_path):
    need("gfortran")
    verdicts, wrong = hunt(range(150), tmp_path)
    assert wrong == []
    assert verdicts["safe"] > 10 and verdicts["runs"] > 50 and verdicts["violation"] > 10
