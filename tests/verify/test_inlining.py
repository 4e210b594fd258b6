"""An inlining is proven only as it was written: each wrong edit of it is found."""

import pytest

from psybuild.fortran.tree import print_tree, read_tree
from psybuild.transform.inline.call_sites import call_sites
from psybuild.transform.inline.inline import Inliner
from psybuild.verify.api import Options, verify
from transform.inlining import program_of, source_in

MODULE = "integer :: g, h; integer, parameter, private :: dp = 8; real(dp), parameter, private :: c = 0.5_dp"
SUBROUTINE = (
    "subroutine s(x, n, y, v); real(dp) :: x(0:), t, w(3); real, intent(in) :: v; integer :: i; "
    "n = n + 1; do i = 0, n; t = x(i) * c; if (t > v) goto 5; w = [real(dp) :: t, 1, 2]; y = y + w(1) + g; end do; "
    "5 write (6, 7, iostat=i) x; if (i /= 0) stop 2; 7 format(f9.1)"
)
CALL = "real(8) :: a(9, 9); k = 1; call s(a(2:, k), k, z, z + 1); z = 0"
FUNCTION, REFERENCE = "function f(x); if (x < 0) then; f = 0; return; end if; f = x + g", "z = 1 - f(z)"


def findings(callee, caller, old="", new=""):
    source = source_in(program_of(callee, caller, MODULE), "caller.f90")
    result = Inliner(source).inline(next(call_sites(source.routines[0]))).apply()
    text = print_tree(result.tree)
    assert old in text, text
    edited = read_tree(text.replace(old, new), False)
    return verify(
        edited, source.tree, result.storage, Options(source.build, source.file, ignores_directives=True)
    ).findings


def test_what_inlining_writes_is_proven():
    assert findings(SUBROUTINE, CALL) == findings(FUNCTION, REFERENCE) == ()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a(i_s + 2,index_s)", "a(i_s + 1,index_s)"),
        ("a(i_s + 2,index_s)", "a(i_s + 2,k)"),
        ("index_s = k", "index_s = k + 1"),
        ("integer(selected_int_kind(18))", "integer(1)"),
        ("a(2:,index_s)", "a(:,index_s)"),
        ("v_s = z + 1", "v_s = z"),
        ("t_s > v_s", "t_s > z + 1"),
        ("real :: v_s", "real(8) :: v_s"),
        ("real(dp_m) :: t_s", "real :: t_s"),
        ("real(dp_m) :: t_s", "real(dp_m), save :: t_s"),
        ("w_s(3)", "w_s(0:2)"),
        ("dp_m = 8", "dp_m = 4"),
        ("0.5_dp_m", "0.5"),
        ("[real(dp_m) ::", "[real ::"),
        ("+ g", "+ h"),
        ("i_s", "k"),
        ("goto 9001", "return"),
        ("goto 9001", "cycle"),
        ("f9.1", "f9.2"),
        ("iostat=", "size="),
        ("stop 2", "stop 3"),
        ("z = 0", "z = t_s"),
        ("k = 1", "k = 2"),
    ],
)
def test_a_wrong_subroutine_is_found(old, new):
    assert findings(SUBROUTINE, CALL, old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [("1 - f_result", "f_result - 1"), ("1 - f_result", "1 - f(z)"), ("z < 0", ".not. z < 0"), ("else", "continue")],
)
def test_a_wrong_function_is_found(old, new):
    assert findings(FUNCTION, REFERENCE, old, new)


@pytest.mark.parametrize(
    ("callee", "old", "new"),
    [
        ("subroutine s(x); real :: x(:); integer(1) :: i, j; read *, i, j; x(i - 1 + j) = 0", "- 1 + j_s", "+ j_s - 1"),
        ("subroutine s(x); real :: x(:); x(next() - next() + 2) = 0", "next() - next() + 2", "2"),
    ],
)
def test_a_subscript_that_algebra_would_change_is_found(callee, old, new):
    caller = "real :: a(400); call s(a)"
    assert not findings(callee, caller)
    assert findings(callee, caller, old, new)


@pytest.mark.parametrize(("old", "new"), [("t_s(bound_s)", "t_s(size(a))"), ("= size(a)", "= size(a) - 1")])
def test_an_automatic_array_must_stay_so_with_its_bounds(old, new):
    callee = "subroutine s(x); real :: x(:), t(size(x)); t = 1; x(1) = sum(t)"
    caller = "real :: a(9); call s(a)"
    assert not findings(callee, caller)
    assert findings(callee, caller, old, new)
