module fields
  implicit none
  integer, parameter :: n = 24
  real(8), parameter :: weights(0:2) = [1, 2, 4]
  type grid
    integer :: nx = n
    real(8), allocatable :: t(:, :), ice(:, :)
  end type
  type pair
    real(8) :: first, second
  end type
  type(pair), parameter :: pairs(2) = [pair(1, 2), pair(3, 5)]
  type(grid) :: g
  real(8), allocatable :: u(:, :)
  real(8) :: gain
contains
  real(8) function scaled(x, by)
    real(8), intent(in) :: x, by
    real(8), parameter :: own(2) = [0.5d0, 0.25d0]
    scaled = gain*x*own(mod(int(by), 2) + 1) + weights(1)
  end function

  real(8) function weight(i)
    integer, intent(in) :: i
    weight = weights(mod(i, 3))
  end function
end module
