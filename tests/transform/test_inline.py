"""What inlining writes, and what it refuses. Statements are separated by ';' here."""

import pytest

from support import need
from transform import random_calls
from transform.inlining import inlined, program_of


def inlined_body(callee, caller, module=""):
    """The caller's lines after inlining, but for its first two, its last and its comments; and the refusals."""
    outcome = inlined(program_of(callee, caller, module), "caller.f90")
    lines = [line.strip() for line in outcome.text.splitlines()[2:-1]]
    return "; ".join(line for line in lines if not line.startswith("!")), "\n".join(outcome.refusals)


WRITTEN = {
    "a variable": ("subroutine s(x); x = x + 1", "call s(y)", "y = y + 1"),
    "an expression": (
        "subroutine s(x, y); x = y * y",
        "call s(a, (a + b) - c)",
        "real :: y_s; y_s = (a + b) - c; a = y_s * y_s",
    ),
    "keywords and value": (
        "subroutine s(n, x); integer, value :: n; n = n + 1; x = n",
        "call s(x=y, n=k)",
        "integer :: n_s; n_s = k; n_s = n_s + 1; y = n_s",
    ),
    "a constant that counts": (
        "subroutine s(n); do i = 1, n; print *, i; end do",
        "call s(3)",
        "integer :: i_s; do i_s = 1, 3; print *, i_s; end do",
    ),
    "a constant that divides": (
        "subroutine s(n, k); if (n /= 0) k = 9 / n",
        "call s(0, j)",
        "integer :: n_s; n_s = 0; if (n_s /= 0) j = 9 / n_s",
    ),
    "a constant that may not fit": (
        "subroutine s(n, b); integer(1) :: b; if (n < 9) b = n",
        "integer(1) :: c; call s(999, c)",
        "integer(1) :: c; integer :: n_s; n_s = 999; if (n_s < 9) c = n_s",
    ),
    "other bounds": (
        "subroutine s(x); real :: x(0:); x(0) = sum(x(2:))",
        "real :: a(9, 9); call s(a(j, 3::2))",
        "real :: a(9, 9); a(j,3) = sum(a(j,7::2))",
    ),
    "a narrow subscript that is not mapped": (
        "subroutine s(x, i); real :: x(:); integer(1) :: i; x(i + i) = 0",
        "real :: a(9, 9); integer(1) :: j; call s(a(:, j), j)",
        "real :: a(9, 9); integer(1) :: j; a(j + j,j) = 0",
    ),
    "an associate name in a mapped subscript": (
        "subroutine s(x, i); real :: x(:); associate (r => i); x(r) = 0; end associate",
        "real :: a(9); call s(a(2:), j)",
        "real :: a(9); associate (r_s => j); a(r_s + 1) = 0; end associate",
    ),
    "a counter in a mapped subscript": (
        "subroutine s(x); real :: x(:); print *, (x(i), i = 1, 2)",
        "real :: a(9); call s(a(2:))",
        "real :: a(9); integer :: i_s; print *, (a(i_s + 1), i_s = 1, 2)",
    ),
    "an element starts a block": (
        "subroutine s(x); real :: x(5, 5); x(2, 3) = sum(x)",
        "real :: a(5, 5, 9); call s(a(1, 1, k))",
        "real :: a(5, 5, 9); a(2,3,k) = sum(a(:,:,k))",
    ),
    "an allocatable is not allocated anew": (
        "subroutine s(x); real :: x(:); x = x(1)",
        "real, allocatable :: a(:); call s(a)",
        "real, allocatable :: a(:); a(:) = a(lbound(a,1))",
    ),
    "a subscript that changes": (
        "subroutine s(x, n); n = n + 1; x = 0",
        "real :: a(9); call s(a(k), k)",
        "real :: a(9); integer(selected_int_kind(18)) :: index_s; index_s = k; k = k + 1; a(index_s) = 0",
    ),
    "absent and present": (
        "subroutine s(x, p, q); optional :: p, q; if (present(p)) then; x = p; else; x = 0; end if; "
        "if (.not. present(q)) return; x = x * q",
        "call s(y, q=z); call s(y, z)",
        "y = 0; y = y * z; y = z",
    ),
    "a return becomes a branch": (
        "subroutine s(x); if (x < 0) return; if (x > 9) then; x = 9; return; end if; x = 1",
        "call s(y)",
        "if (.not. (y < 0)) then; if (y > 9) then; y = 9; else; y = 1; end if; end if",
    ),
    "a return from a loop": (
        "subroutine s(x); do; x = x / 2; if (x < 1) return; end do",
        "9000 call s(y)",
        "9000 continue; do; y = y / 2; if (y < 1) goto 9001; end do; 9001 continue",
    ),
    "labels, formats and construct names": (
        "subroutine s(x); a: do; read (5, 1, end=2) x; exit a; end do a; 2 continue; 1 format(f5.1)",
        "a = 1; if (a > 0) call s(y)",
        "a = 1; if (a > 0) then; 9000 format(f5.1); a_1: do; read (5, 9000, end=9001) y; exit a_1; end do a_1; "
        "9001 continue; end if",
    ),
    "functions, nested": (
        "function f(x); f = 2 * x",
        "y = 1 + f(f(z))",
        "real :: x_f; real :: f_result; real :: f_result_1; f_result_1 = 2 * z; x_f = f_result_1; f_result = 2 * x_f; "
        "y = 1 + f_result",
    ),
    "other implicit types": (
        "subroutine s(); implicit double precision (i); i = 1; print *, i",
        "call s",
        "double precision :: i_s; i_s = 1; print *, i_s",
    ),
    "automatic and allocatable locals": (
        "subroutine s(n); real :: w(n); real, allocatable :: v(:); w = 1; v = w; print *, v",
        "call s(k)",
        "block; real :: w_s(k); real, allocatable :: v_s(:); w_s = 1; v_s = w_s; print *, v_s; end block",
    ),
    "an automatic array stays automatic": (
        "subroutine s(x, n); real :: x(:), t(0:size(x)), u(n), v(size(u)); print *, t, u, v",
        "real :: a(9); call s(a, 4)",
        "real :: a(9); integer(selected_int_kind(18)) :: bound_s; integer(selected_int_kind(18)) :: bound_s_1; "
        "bound_s = size(a); bound_s_1 = 4; block; real :: t_s(0:bound_s); real :: u_s(bound_s_1); "
        "real :: v_s(size(u_s)); print *, t_s, u_s, v_s; end block",
    ),
    "a common block": (
        "subroutine s(); common /c/ x, n(2); n(1) = x",
        "call s",
        "real :: x_c; integer :: n_c(2); common /c/ x_c, n_c; n_c(1) = x_c",
    ),
    "the caller's names for a common block": (
        "subroutine s(); common /c/ x, n; n = x",
        "common /c/ y, k; call s",
        "common /c/ y, k; k = y",
    ),
    "nothing to do": ("subroutine s(x); return", "call s(y)", "continue"),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_what_is_written(name):
    callee, caller, expected = WRITTEN[name]
    assert inlined_body(callee, caller) == (expected, "")


def test_a_string_takes_its_length_at_the_call():
    callee = "subroutine s(); character(n) :: c; print *, len(c)"
    body, _ = inlined_body(callee, "implicit none; n = 3; call s", "integer :: n")
    assert body == "implicit none; n = 3; block; character(len=n) :: c_s; print *, len(c_s); end block"


def test_a_hidden_name_is_imported_and_a_private_constant_is_copied():
    module = "real :: g; integer, parameter, private :: dp = 8; real(dp), parameter, private :: c = 2.5_dp"
    files = program_of("subroutine s(x); x = g * c", "g = 1; call s(g)", module)
    files["caller.f90"] = files["caller.f90"].replace("use m", "use m, only: s")
    assert inlined(files, "caller.f90").text.splitlines()[1:-1] == [
        "use m, only: g_m => g",
        "use m, only: s",
        "integer, parameter :: dp_m = 8",
        "real(dp_m), parameter :: c_m = 2.5_dp_m",
        "g = 1",
        "! Inlined: s",
        "g = g_m * c_m",
    ]


def test_fixed_form_is_spaced_for_a_free_form_caller():
    rows = ["SUBROUTINE S(X)", "DO10K=1,1 000", "IF(K . GT . 9)GO TO 10", "PRINT20,X", "CALLT(X)"]
    callee = "".join(f"      {row}\n" for row in rows) + "   10 CONTINUE\n   20 FORMAT(F5.1)\n      END\n"
    outcome = inlined({"s.f": callee, "caller.f90": "call s(y)\nend\n"}, "caller.f90")
    assert outcome.text.splitlines()[3:7] == [
        "DO 9001 k_s=1,1000",
        "  IF(k_s .GT. 9)GOTO 9001",
        "  PRINT 9000,y",
        "  CALL t(y)",
    ]


def test_a_subroutine_may_have_the_name_of_an_intrinsic_function():
    files = {"s.f90": "subroutine scale(x)\nx = 2\nend\n", "caller.f90": "call scale(y)\nend\n"}
    assert inlined(files, "caller.f90").inlined == ["scale"]


BOX = "type box; integer :: k = 1; integer, pointer :: p; end type"
DEFINED = f"{BOX}; interface assignment(=); subroutine set(a, b); import; type(box), intent(out) :: a; " + (
    "type(box), intent(in) :: b; end subroutine; end interface; private :: assignment(=)"
)
ONE, HALF = "subroutine s(x); x = 1", "function f(x); f = x / 2"
REFUSED = {
    "saved": ("subroutine s(x); real :: t = 1; t = t + x", "call s(y)", "keeps 't' from call to call"),
    "data": ("subroutine s(x); data t /1./; x = t", "call s(y)", "keeps 't' from call to call"),
    "saving caller": ("subroutine s(x); t = x; x = t", "save; call s(y)", "the caller saves its variables"),
    "large local": ("subroutine s(x); real :: w(99999); w = x", "call s(y)", "too large for the caller's stack"),
    "recursive": ("recursive subroutine s(x); if (x > 0) call s(x - 1)", "call s(y)", "is recursive"),
    "unseen": (ONE, "call other(y)", "the source of 'other' is not in the build"),
    "entry": ("subroutine s(x); x = 1; entry t(x)", "call s(y)", "has an 'entry'"),
    "procedure argument": ("subroutine s(g); call g()", "external t; call s(t)", "is a procedure"),
    "equivalence": ("subroutine s(x); equivalence (t, k); t = x; x = k", "call s(y)", "not a plain local"),
    "other common": ("subroutine s(); common /c/ i, j; i = j", "common /c/ k(2); call s", "laid out differently"),
    "own directive": (ONE, "!$omp parallel; call s(y); !$omp end parallel", "own 'omp parallel' directive"),
    "do while": (HALF, "do while (f(y) > 1); y = 0; end do", "condition of a 'do while'"),
    "else if": (HALF, "if (y > 0) then; else if (f(y) > 1) then; end if", "condition of an 'else if'"),
    "where": (HALF, "real :: a(9); where (a > 0) a = f(y)", "in a 'where'"),
    "implied do": (HALF, "print *, (f(y + i), i = 1, 2)", "in an implied do"),
    "read": (HALF, "real :: a(9); read *, y, a(int(f(y)))", "may change during the 'read'"),
    "after an implied do": (HALF, "print *, (i, i = 1, 2), f(y + i)", "may change during the 'print'"),
    "length that varies": (
        "subroutine s(c); character(n) :: c; print *, c",
        "call s('ab')",
        "not a copy",
        "integer :: n",
    ),
    "result of any length": (
        "function f(); character(n) :: f; f = 'a'",
        "print *, f()",
        "plain scalar",
        "integer :: n",
    ),
    "short circuit": (HALF, "if (y > 0 .and. f(y) > 1) y = 0", "need not evaluate it under '.and.'"),
    "side effect": ("function f(n); n = n + 1; f = n", "real :: a(9); a(k) = f(k)", "may have side effects"),
    "elemental": ("elemental function f(x); intent(in) :: x; f = x", "real :: a(9); a = f(a)", "given an array"),
    "shadowed intrinsic": ("subroutine s(x); x = abs(x)", "abs = 1; call s(y)", "'abs' may not mean here"),
    "loop counter": ("subroutine s(n); if (n < 0) n = 0", "do i = 1, 9; call s(i); end do", "'i' may not be set"),
    "no target": ("subroutine s(x); target :: x; x = 1", "call s(y)", "is a target"),
    "other extents": (
        "subroutine s(x); real :: x(4, 4); x(1, 2) = 0",
        "real :: a(8, 2); call s(a)",
        "the extents of 'x' are not shown",
    ),
    "past a column": (
        "subroutine s(x, n); real :: x(n); x(n) = 0",
        "real :: a(3, 3); call s(a(1, 1), k)",
        "the extents of 'x' are not shown",
    ),
    "lower bound": ("subroutine s(x); real :: x(0:); print *, lbound(x)", "real :: a(9); call s(a)", "bounds of 'x'"),
    "bounds by assignment": (
        "subroutine s(x, v); real :: x(0:); real, allocatable :: v(:); v = x",
        "real :: a(9); real, allocatable :: w(:); call s(a, w)",
        "the bounds of 'x' matter",
    ),
    "bounds by mold": (
        "subroutine s(x); real :: x(0:2); real, allocatable :: v(:); allocate (v, mold=x); print *, lbound(v)",
        "real :: a(3); call s(a)",
        "the bounds of 'x' matter",
    ),
    "bounds by source": (
        "subroutine s(x); real :: x(0:2); real, allocatable :: v(:); allocate (v, source=x); print *, v(1)",
        "real :: a(0:2); call s(a(:))",
        "the bounds of 'x' matter",
    ),
    "a narrow subscript": (
        "subroutine s(x, i); real :: x(:); integer(1) :: i; x(i) = 7",
        "real :: a(400); integer(1) :: j; call s(a(k:), j)",
        "subscripts of 'x' must be mapped",
    ),
    "a narrow start": (
        "subroutine s(x, i); real :: x(:); x(i) = 7",
        "real :: a(400); integer(2) :: l; call s(a(l:), j)",
        "subscripts of 'x' must be mapped",
    ),
    "a narrow associate name": (
        "subroutine s(x, i); real :: x(:); integer(1) :: i; associate (k => i); x(k + k) = 7; end associate",
        "real :: a(400); integer(1) :: j; call s(a(2:), j)",
        "subscripts of 'x' must be mapped",
    ),
    "calls that would cancel": (
        "subroutine s(x); real :: x(:); x(next() - next() + 2) = 1",
        "real :: a(4); call s(a(2:))",
        "subscripts of 'x' must be mapped",
        "interface; integer function next(); end function; end interface",
    ),
    "a vector that would cancel": (
        "subroutine s(x, v); real :: x(:); integer :: v(2); print *, x(v - v + 1)",
        "real :: a(4); integer :: w(2); call s(a(2:), w)",
        "subscripts of 'x' must be mapped",
    ),
    "packed and passed on": (
        "subroutine s(x); real :: x(4); call other(x(2))",
        "real :: a(9); call s(a(::2))",
        "need the elements of 'x' to be contiguous",
    ),
    "aliased": ("subroutine s(x, z); x = 1; x = x + z", "call s(y, y)", "may overlap"),
    "aliased with a module's": ("subroutine s(x); g = 1; x = x + g", "call s(g)", "and by itself", "real :: g"),
    "pointed elsewhere": (
        "subroutine s(n); b%p => null(); n = 1",
        "call s(b%p)",
        "may be given another target",
        f"{BOX}; type(box) :: b",
    ),
    "intent(out)": ("subroutine s(b); type(box), intent(out) :: b", "type(box) :: c; call s(c)", "on entry", BOX),
    "defined assignment": (
        "subroutine s(a, b); type(box) :: a, b; a = b",
        "type(box) :: c, d; call s(c, d)",
        "assignment(=) may not mean here",
        DEFINED,
    ),
    "unallocated is absent": (
        "subroutine s(x); optional :: x; print *, present(x)",
        "real, allocatable :: a; call s(a)",
        "only the run knows whether 'x' is present",
    ),
    "shorter string": ("subroutine s(c); character(2) :: c; c = 'a'", "character(5) :: d; call s(d)", "another length"),
    "private variable": ("subroutine s(x); x = g", "call s(y)", "private or hidden", "real, private :: g"),
    "protected": ("subroutine s(x); g = x", "call s(y)", "which is protected", "real, protected :: g"),
    "private component": (
        "subroutine s(b); type(box) :: b; b%k = 1",
        "type(box) :: c; call s(c)",
        "uses 'k', which is private",
        "type box; private; integer :: k; end type",
    ),
    "shapes known too soon": (
        "subroutine s(x); real :: x(:); if (size(x) == 2) x = [1, 2]",
        "real :: a(3); call s(a)",
        "a compiler would find arrays of different shapes",
    ),
    "rounding mode": (
        "subroutine s(); use ieee_arithmetic, only: ieee_set_rounding_mode, ieee_up; "
        "call ieee_set_rounding_mode(ieee_up)",
        "call s",
        "are put back when 's' returns",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_refused(name):
    callee, caller, reason, *module = REFUSED[name]
    body, refusals = inlined_body(callee, caller, *module)
    assert body == "; ".join(line for line in caller.split("; ") if not line.startswith("!"))
    assert reason in refusals


def test_an_external_that_is_given_another_type_is_refused():
    files = {"s.f90": "subroutine s(x)\nx = 1\nend\n", "caller.f90": "call s(k)\ncall s(dble(k))\ncall s(y)\nend\n"}
    outcome = inlined(files, "caller.f90")
    assert outcome.inlined == ["s"]
    assert ["another type or kind" in each for each in outcome.refusals] == [True, True]


def test_calls_that_multiply_stop_at_a_limit():
    levels = "".join(f"subroutine s{n}(x)\n" + f"call s{n + 1}(x)\n" * 9 + "end\n" for n in range(5))
    files = {"s.f90": f"{levels}subroutine s5(x)\nx = x + 1\nend\n", "caller.f90": "call s0(y)\nend\n"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("psybuild.reshaping.inlining.MAX_INLINED_STATEMENTS", 50)
        outcome = inlined(files, "caller.f90")
    assert len(outcome.text.splitlines()) < 60
    assert "would grow by more than 50 statements" in outcome.refusals[0]


WITH_A_LOCAL = "subroutine s(x); real :: t(15000); t = x; x = sum(t)"


def test_the_locals_of_many_calls_stop_at_a_limit():
    outcome = inlined(program_of(WITH_A_LOCAL, "; ".join(["call s(y)"] * 6)), "caller.f90")
    assert len(outcome.inlined) == 4
    assert ["too large for the caller's stack" in each for each in outcome.refusals] == [True, True]


@pytest.mark.parametrize(("callee", "count"), [(WITH_A_LOCAL, 0), (WITH_A_LOCAL.replace("15000", "3"), 1)])
def test_a_recursive_caller_gains_only_small_locals(callee, count):
    files = program_of(callee, "call s(y); if (y > 0) call caller()")
    files["caller.f90"] = f"recursive {files['caller.f90']}"
    assert len(inlined(files, "caller.f90").inlined) == count


def test_random_calls_keep_their_answers(tmp_path):
    need("gfortran")
    assert len(random_calls.check(1, tmp_path).inlined) >= 30
