module base_mod
  use iso_fortran_env, only: wp => real64, int64
  implicit none
  private
  public :: wp, int64, cell, tank, scaled, closed, depth, operator(.twice.), wet
  integer, parameter :: depth = 4, width = depth + 1
  integer :: closed = 0
  enum, bind(c)
    enumerator :: dry = 1, damp, wet
  end enum
  type :: cell
    integer :: id = 7
    real(wp) :: load(2) = [1.5_wp, 0.1_wp]
  contains
    procedure :: weight
    procedure, pass(from) :: put
    generic :: assignment(=) => put
  end type
  type, extends(cell) :: tank
    character(len=3) :: tag = "abc"
    procedure(rule), pointer, nopass :: law => null()
  contains
    procedure :: weight => tank_weight
    final :: release
  end type
  abstract interface
    function rule(x)
      import :: wp
      real(wp), intent(in) :: x
      real(wp) :: rule
    end function
  end interface
  interface scaled
    module procedure scaled_real, scaled_whole
  end interface
  interface operator(.twice.)
    module procedure scaled_whole
  end interface
contains
  pure real(wp) function weight(self)
    class(cell), intent(in) :: self
    weight = sum(self%load) * width
  end function
  pure real(wp) function tank_weight(self)
    class(tank), intent(in) :: self
    tank_weight = self%load(1) - self%id
  end function
  subroutine put(to, from)
    integer, intent(out) :: to
    class(cell), intent(in) :: from
    to = from%id + 1
  end subroutine
  subroutine release(self)
    type(tank), intent(inout) :: self
    closed = closed + self%id
  end subroutine
  elemental function scaled_real(x) result(y)
    real(wp), intent(in) :: x
    real(wp) :: y
    y = x / 3
  end function
  integer function scaled_whole(k)
    integer, intent(in) :: k
    scaled_whole = 2 * k
  end function
end module
module work_mod
  use base_mod
  implicit none
  integer :: shift = 2
contains
  subroutine objects()
    type(tank) :: t
    class(cell), allocatable :: c
    integer :: k
    allocate(tank :: c)
    k = c
    print *, k, c%weight(), t%tag, scaled(t%load), .twice. wet, associated(t%law)
    select type (c)
    type is (tank)
      print *, "tank"
    class default
      print *, "cell"
    end select
  end subroutine
  subroutine arrays(a, b, n, m, limit)
    integer, intent(in) :: n
    integer, value :: m
    real(wp), intent(inout) :: a(0:n), b(n, 2)
    integer, intent(in), optional :: limit
    integer, save :: calls = 0
    integer(int64) :: big
    integer :: i, j, k
    real(wp) :: t
    calls = calls + 1
    big = n * 1000000000_int64
    k = 0
    if (m /= 0) then
      k = n / m
    end if
    m = m + 1
    if (present(limit)) then
      if (limit > 1) k = k + limit
    end if
    do j = 1, 2
      do i = 1, n
        t = a(i - 1) * (j + shift)
        b(i, j) = b(i, j) - t
      end do
    end do
    where (b(:, 1) < -2)
      a(1:n) = 1
    elsewhere
      b(:, 2) = a(0:n - 1)
    end where
    call lower(a, (a(0)))
    select case (calls)
    case (1)
      k = k - 1
    case default
      k = -k
    end select
    write(*, 10) calls, k, big
10  format(i3, i4, i12)
  end subroutine
  subroutine lower(x, by)
    real(wp), intent(inout) :: x(2:)
    real(wp), intent(in) :: by
    integer :: i
    do i = 2, ubound(x, 1)
      x(i) = x(i) - by
    end do
  end subroutine
end module
subroutine legacy(r)
  implicit double precision (a-h, r)
  external gamma
  parameter (nq = 3)
  dimension q(nq), iq(2)
  common /state/ c1, c2, n1
  equivalence (q(2), p)
  namelist /shown/ iq, n1
  save total
  data q /1.0, 2*4.5/, iq /5, 6/
  data total /0.0/
  f(x) = x / 7
  total = total + p
  d = c1 / 3
  r = gamma(d) + f(total) + c2
  write(*, nml=shown)
end
double precision function gamma(x)
  double precision x
  gamma = x + 10
end
block data start
  common /state/ x, y, n
  double precision x, y
  data x, y, n /1d0, 2d0, 3/
end
program main
  use work_mod
  implicit none
  real(wp) :: a(0:depth) = [real(wp) :: 1, 2, 3, 4, 5], b(depth, 2), r
  integer :: i, m
  b = reshape([(i, i = 1, 2 * depth)], shape(b))
  m = 0
  call objects()
  call arrays(a, b, depth, m)
  call arrays(a, b, depth, m + 2, limit=3)
  call legacy(r)
  call show()
  call legacy(r)
  print *, a, b, m, r, closed
contains
  subroutine show()
    integer :: i
    i = shift
    print *, r, i
  end subroutine
end program
