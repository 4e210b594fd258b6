"""One piece of storage under two names, and bodies too long to compare pair by pair."""

import pytest

from annotate.driving import routine
from verify.texts import verify_text

EXTENDED = "real :: head(1), tail(1000), over(1001)\ncommon /blk/ head, tail\nequivalence (head(1), over(1))"
SHIFTED = "real :: p(10, 100), q(2000)\nequivalence (p(1, 2), q(1))"
COMMON = "real :: whole(1001), f\ncommon /blk/ whole"
OTHER_VIEW = "real function f(i)\nreal head, tail(1000)\ncommon /blk/ head, tail\nf = tail(i - {})\nend\n"
CALLER = "subroutine top(y)\nreal y(100, 100), z(100, 100), x(100)\ncall work(99, y(1, 2), {}, x, map, s)\nend\n"
CRAY = "integer :: far\npointer (at, far)"
POINTING = "real, target :: kept(99)\ncontains\nfunction aim(i)\nreal, pointer :: aim\naim => kept(1)\nend function"
PRINTING = """type it
integer :: k
contains
procedure, private :: show
generic :: write(formatted) => show
end type
type(it) :: one
character(9) :: text(99)
contains"""
IN_A_REGION = """!$omp parallel private(i); !$omp do; do i = 1, n; call set(i); end do; !$omp end parallel
contains; subroutine set(at); integer :: at; x(at) = {}; end subroutine"""
LATER = "a(i, 1) = 0; end do; !$omp do; do j = 1, n; call set(j)"
SETUP = "contains\nsubroutine setup\n{}\nend subroutine"


def threaded(body, declarations="", before="", after=""):
    return routine("work", f"{before}; !$omp parallel do; do i = 2, 90; {body}; end do; {after}", declarations)


def module(text, start):
    return f"module m\n{start}\n{text}end module\n"


def static(second, schedule="static"):
    loops = f"!$omp do schedule(static); do i = 1, n; w(i) = i; end do; !$omp do schedule({schedule}); {second}; end do"
    return routine("work", f"!$omp parallel private(w); {loops}; !$omp end parallel", "real :: w(n)")


def pointing(how):
    return threaded("new(i) = old(i - 1)", "real, pointer :: old(:), new(:)", "call setup", SETUP.format(how))


# What is found in the first, of which the second is a safe twin.
CASES = {
    "extended": ("violation", *(threaded(f"tail(i) = over(i{x})", EXTENDED) for x in ("", " + 1"))),
    "shifted": ("violation", *(threaded(f"p(1, i) = q(10 * i - {x})", SHIFTED) for x in (9, 19))),
    "renamed": ("violation", *(threaded("whole(i) = f(i)", COMMON) + OTHER_VIEW.format(x) for x in (0, 1))),
    "cray": ("not-proven", *(threaded(f"x(i) = {x}(i)", "real :: y(9)\npointer (at, y)") for x in ("y", "x"))),
    "through": ("not-proven", *(threaded("x(i) = x(i + k)", CRAY, f"at = loc({x}); k = 0; far = 1") for x in "kj")),
    "function": ("not-proven", *(module(threaded(f"{x} = i"), POINTING) for x in ("aim(i)", "x(i)"))),
    "read": ("not-proven", *(module(threaded(f"kept(i) = {x}"), POINTING) for x in ("aim(i)", "x(i)"))),
    "output": ("not-proven", *(module(threaded(f"write(text(i), *) {x}"), PRINTING) for x in ("one", "one%k"))),
    "arguments": ("not-proven", *(threaded("a(1, i) = b(1, i)") + CALLER.format(x) for x in "yz")),
    "overrun": ("not-proven", *(threaded(f"do j = {x}, n; a(j, i) = a(j - 1, i); end do") for x in (1, 2))),
    "allocated": (
        "not-proven",
        pointing("allocate(old(99)); call other(old, new)"),
        pointing("allocate(old(99), new(99))"),
    ),
    "host": ("violation", *(routine("work", IN_A_REGION.format(each)) for each in ("i", "at"))),
    "later": (
        "violation",
        *(routine("work", IN_A_REGION.format(x).replace("call set(i)", LATER)) for x in ("i", "at")),
    ),
    "another": ("violation", static("do i = 1, n; x(i) = w(n + 1 - i)"), static("do i = 1, n; x(i) = w(i)")),
    "shorter": ("not-proven", static("do i = 1, n - 1; x(i) = w(i)"), static("do j = 1, n; x(j) = w(j)")),
    "dynamic": ("not-proven", static("do i = 1, n; x(i) = w(i)", "dynamic"), static("do i = 1, n; x(i) = w(i)")),
}


@pytest.mark.parametrize("name", CASES)
def test_a_fault_and_its_twin(name):
    expected, faulty, correct = CASES[name]
    assert (verify_text(faulty).verdict, verify_text(correct).verdict) == (expected, "safe")


@pytest.mark.parametrize(
    "form", ["a({k}:n, i) = a({k}:n, i) + 1", "a({k}, i) = a({k} + 1, i)", "a({k}, i) = a({k} + 500, i - 1)"]
)
def test_one_race_among_hundreds_of_statements_is_not_passed(form):
    body = "; ".join(form.format(k=k) for k in range(1, 301))
    assert verify_text(threaded(body)).verdict == "safe"
    assert verify_text(threaded(f"{body}; x(i) = a(7, i + 1)")).verdict != "safe"


def test_a_routine_that_is_given_up_has_nothing_safe_in_it():
    loops = "; ".join(f"!$omp do; do i = 1, n; a({k}, i) = 0; end do; !$omp end do nowait" for k in range(110))
    found = verify_text(routine("work", f"!$omp parallel; {loops}; !$omp end parallel"))
    assert found.count("safe") == 0 and "more than 100 operations" in found.findings[0].message
    assert "30,000 statements" in verify_text(threaded("x(i) = 0;" * 30_000)).findings[0].message


def test_past_the_budget_nothing_is_proven():
    body = "; ".join(f"x(1000 * i + {k} * n) = {k}" for k in range(300))
    (finding,) = verify_text(threaded(body)).findings
    assert finding.verdict == "not-proven" and "more than 20,000 pairs" in finding.message
