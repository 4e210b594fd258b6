module kinds
  use iso_fortran_env, only: real64
  implicit none
  integer, parameter :: wp = real64
end module

module state
  use kinds
  implicit none
  integer :: calls = 0, cursor = 1, first = 0
  real(wp) :: gain = 1.5_wp
end module

module lib
  use kinds, only: dp => wp
  use state
  implicit none
  private
  public :: axpy, shift, step_on, clip, norm, smooth, describe, by_value, maybe, tidy, cell, grow, twice, outer, fill5
  public :: half, bump, name_length, rebase, whole, masks, counted, moved_bounds, reverse
  real(dp), parameter :: third = 1.0_dp / 3, weights(-1:1) = [third, 2 * third, 0.1_dp]
  character(*), parameter :: tag = "it's"
  type cell
    real(dp) :: mass = 2, flux(0:2) = 1
  contains
    procedure :: drain
  end type
  interface half
    module procedure half_real, half_integer
  end interface
contains
  subroutine axpy(n, a, x, y)
    integer, intent(in) :: n
    real(dp), intent(in) :: a, x(n)
    real(dp), intent(inout) :: y(n)
    integer :: i
    do i = 1, n
      y(i) = y(i) + a * x(i) * gain
    end do
  end subroutine

  subroutine shift(x)
    real(dp), intent(inout) :: x(0:)
    x(0:size(x) - 2) = x(1:)
    x(size(x) - 1) = x(0) * third
  end subroutine

  subroutine reverse(x)
    real(dp), intent(inout) :: x(-2:)
    x(-2:2) = x(2:-2:-1) + x(-1)
  end subroutine

  subroutine step_on(x, k)
    real(dp), intent(inout) :: x
    integer, intent(inout) :: k
    k = k + 1
    cursor = cursor + 2
    x = x + k
  end subroutine

  subroutine moved_bounds(x, low)
    integer, intent(inout) :: low
    real(dp), intent(inout) :: x(low + first:)
    low = low + 1
    first = first + 1
    x(low + first) = -7
  end subroutine

  pure real(dp) function clip(x, top)
    real(dp), intent(in) :: x, top
    clip = top
    if (x > top) return
    clip = max(x, -top)
  end function

  function norm(x) result(total)
    real(dp), intent(in) :: x(:, :)
    real(dp) :: total
    integer :: i, j
    total = 0
    rows: do j = 1, size(x, 2)
      do i = 1, size(x, 1)
        if (x(i, j) > 1e9_dp) exit rows
        if (x(i, j) < 0) cycle rows
        total = total + clip(x(i, j), 40.0_dp)**2
      end do
    end do rows
  end function

  subroutine smooth(x, n)
    integer, intent(in) :: n
    real(dp), intent(inout) :: x(n)
    real(dp) :: old(0:n + 1)
    real(dp), allocatable :: spare(:)
    type(cell) :: fresh
    integer :: i
    allocate (spare(n))
    old = 0
    old(1:n) = x
    fresh%mass = fresh%mass + 1
    do i = 1, n
      spare(i) = sum(weights * old(i - 1:i + 1)) / fresh%mass
    end do
    x = spare
  end subroutine

  subroutine describe(what, x)
    character(*), intent(in) :: what
    real(dp), intent(in) :: x(3)
    integer :: i
    write (*, 10) tag, what(1:2), len(what), (x(i), i = 1, 3)
10  format(a, 1x, a, ' and  so', i3, 3es24.16)
  end subroutine

  subroutine by_value(n, x)
    integer, value :: n
    real(dp), intent(inout) :: x(n)
    n = n / 2
    x = x + n
  end subroutine

  subroutine maybe(x, scale, offset, count)
    real(dp), intent(inout) :: x
    real(dp), intent(in), optional :: scale, offset(:)
    integer, intent(inout), optional :: count
    if (present(scale)) then
      x = x * scale
    else
      x = x * 3
    end if
    if (present(offset) .and. x > 0) x = x + offset(2)
    call bump(x, count=count)
  end subroutine

  subroutine bump(x, count)
    real(dp), intent(inout) :: x
    integer, intent(inout), optional :: count
    x = x + 1
    if (.not. present(count)) return
    count = count + 1
  end subroutine

  subroutine tidy(c)
    type(cell), intent(inout) :: c
    associate (f => c%flux, m => c%mass)
      f(0) = f(2) + m
    end associate
  end subroutine

  subroutine drain(self, part)
    class(cell), intent(inout) :: self
    real(dp), intent(in) :: part
    self%mass = self%mass * (1 - part)
  end subroutine

  subroutine grow(x, n)
    real(dp), allocatable, intent(inout) :: x(:)
    integer, intent(in) :: n
    if (allocated(x)) deallocate (x)
    allocate (x(-1:n))
    x = lbound(x, 1)
  end subroutine

  elemental real(dp) function twice(x)
    real(dp), intent(in) :: x
    twice = 2 * x
  end function

  subroutine outer(a, n, m)
    integer, intent(in) :: n, m
    real(dp), intent(inout) :: a(n, m)
    integer :: j
    do j = 2, m
      call axpy(n, twice(0.25_dp), a(:, j - 1), a(1, j))
    end do
  end subroutine

  subroutine fill5(block)
    real(dp), intent(out) :: block(5, 2)
    integer :: i
    forall (i = 1:5) block(i, :) = i * third
  end subroutine

  real(dp) function half_real(x)
    real(dp), intent(in) :: x
    half_real = x / 2
  end function

  integer function half_integer(x)
    integer, intent(in) :: x
    half_integer = x / 2
  end function

  integer function name_length(text)
    character(len=*), intent(in) :: text
    name_length = len_trim(text) + 100 * len(text)
  end function

  subroutine rebase(x, copy)
    real(dp), intent(in) :: x(3:)
    real(dp), allocatable, intent(inout) :: copy(:)
    deallocate (copy)
    copy = x
  end subroutine

  subroutine whole(x, copy)
    real(dp), intent(in) :: x(:)
    real(dp), allocatable, intent(inout) :: copy(:)
    deallocate (copy)
    copy = x
  end subroutine

  subroutine masks(x, k)
    real(dp), intent(inout) :: x(:)
    integer, intent(in) :: k
    select case (k)
    case (:0)
      stop 'no such mask'
    case (1, 2)
      where (x > 3) x = 3
    case default
      x(::2) = [real(dp) :: 1, 2, 3]
    end select
  end subroutine

  integer function counted()
    calls = calls + 1
    counted = calls
  end function
end module
