"""Subscripts that leave their column, where only another file shows how long the column is."""

import pytest

from psybuild.program.linked.build import Texts
from verify.texts import verify_text

STATE = """module state
integer, parameter :: px = 64
integer :: gx = 0, gy = 0, halo, points, dims(2)
real, allocatable :: u(:, :)
real, pointer :: old(:, :), new(:, :)
real :: fixed(px, px)
type field
  integer :: nx
  real, allocatable :: v(:, :)
end type
type(field) :: one, other
end module
"""
HELPERS = """module helpers
use state
contains
subroutine make(w, rows, columns)
  real, allocatable :: w(:, :)
  integer :: rows, columns
  allocate(w(rows, columns))
end subroutine
subroutine make_field(self, rows)
  type(field) :: self
  integer :: rows
  self%nx = rows
  allocate(self%v(rows, gy))
end subroutine
subroutine decompose(total, mine)
  integer :: total, mine
  mine = total/4
end subroutine
subroutine hand_on(w, rows, used)
  integer :: rows, used
  real :: w(rows, *)
  call explicit(w, rows, used)
end subroutine
end module
"""
SHAPED = "interface; subroutine work(a, n); real :: a(:, :); end subroutine; end interface"


def loop(array, last, head="work()", declarations=""):
    return f"""subroutine {head}
use state
{declarations}
!$omp parallel do
do j = 1, gy - 1
  do i = 1, {last}
    {array}(i, j) = {array}(i + 1, j)
  end do
end do
end subroutine
"""


def verdict(work, setup, declarations=""):
    main = f"""program main
use helpers
integer, parameter :: mx = px
real, allocatable, target :: a(:, :), b(:, :)
real, pointer :: spare(:, :)
{declarations}
read *, nx, ny
gx = nx; gy = ny
{setup}
end program
"""
    files = {"state.f90": STATE, "helpers.f90": HELPERS, "main.f90": main, "work.f90": work}
    build = Texts({name: (text, False) for name, text in files.items()}).build()
    return verify_text(work, build=build, file="work.f90").verdict


EXPLICIT = "explicit(a, lda, n)", "real :: a(lda, *)"
# For each, the loop's array and limit, what the main program does, and the rest of the loop's routine.
OVERRUNS = {
    "copied size": ("u", "gx", "allocate(u(nx, ny))"),
    "parameter": ("u", "px", "allocate(u(mx, ny))"),
    "halo": ("u", "gx + halo", "allocate(u(1 - halo:nx + halo, ny))"),
    "allocated twice": ("u", "gx", "allocate(u(nx, ny)); deallocate(u); allocate(u(gx, 2*ny))"),
    "allocated by a callee": ("u", "gx", "call make(u, nx, ny); call make(a, 2*nx, ny)"),
    "size from a callee": ("u", "points", "call decompose(nx, points); allocate(u(nx/4, ny))"),
    "never empty": ("u", "gx", "allocate(u(max(nx, 1), ny))"),
    "list of sizes": ("u", "dims(1)", "dims = [nx, ny]; allocate(u(dims(1), dims(2)))"),
    "mold": ("u", "gx", "allocate(a(nx, ny)); allocate(u, mold=a)"),
    "moved": ("u", "gx", "allocate(a(nx, ny)); call move_alloc(a, u)"),
    "assigned": ("u", "gx", "allocate(a(nx, ny)); u = a"),
    "another's size": ("u", "size(old, 1)", "allocate(old(nx, ny), u(gx, ny))"),
    "swapped": (
        "old",
        "gx",
        "allocate(a(nx, ny), b(nx, ny)); old => a; new => b; spare => old; old => new; new => spare",
    ),
    "component": ("one%v", "one%nx", "call make_field(one, nx); call make_field(other, nx/2)"),
    "fixed": ("fixed", "n", "call work(mx)", "work(n)"),
    "leading dimension": ("a", "n", "call explicit(a, nx, gx)", *EXPLICIT),
    "one of two callers": ("a", "n", "call hand_on(a, nx, nx); call hand_on(b, ny, 7)", *EXPLICIT),
}


@pytest.mark.parametrize("name", OVERRUNS)
def test_a_loop_to_the_end_of_the_column_and_one_that_stops_short(name):
    array, last, setup, *routine = OVERRUNS[name]
    found = [verdict(loop(array, each, *routine), setup) for each in (last, f"{last} - 1")]
    assert found == ["not-proven", "safe"]


@pytest.mark.parametrize(
    ("actual", "expected"), [("a, nx", "not-proven"), ("a(2:, :), nx - 1", "not-proven"), ("a, nx - 1", "safe")]
)
def test_an_assumed_shape_has_the_length_of_its_actual_argument(actual, expected):
    work = loop("a", "n", "work(a, n)", "real :: a(:, :)")
    assert verdict(work, f"allocate(a(nx, ny)); call work({actual})", SHAPED) == expected


def test_a_count_of_all_the_points_leaves_the_column():
    assert verdict(loop("u", "points - gx"), "points = nx*ny; allocate(u(nx, ny))") == "not-proven"


def test_a_test_that_keeps_the_subscript_inside_counts():
    work = loop("u", "gx").replace("u(i, j) =", "if (i < gx) u(i, j) =")
    assert verdict(work, "allocate(u(nx, ny))") == "safe"


def test_the_size_of_one_structure_is_not_taken_for_that_of_another():
    setup = "call make_field(one, nx + 1); call make_field(other, nx)"
    assert verdict(loop("one%v", "other%nx"), setup) == "safe"


def test_each_call_is_taken_by_itself():
    setup = "call hand_on(a, nx + 1, nx); call hand_on(b, nx, nx - 1)"
    assert verdict(loop("a", "n", *EXPLICIT), setup) == "safe"
