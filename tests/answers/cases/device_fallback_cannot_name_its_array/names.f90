module names_lib
  implicit none
  integer :: size = 2, lbound = 1, kind = 3
  real(8), private :: seed = 0.3d0
contains
  real(8) function gamma(x)
    real(8), intent(in) :: x
    seed = 3.7d0*seed*(1 - seed)
    gamma = 0.5d0*seed + 0.3d0*x
  end function
  pure real(8) function smoothed(x)
    real(8), intent(in) :: x
    real(8) :: w(9000)
    integer :: k
    do k = 1, 8
      w(k*1000) = x/k
    end do
    smoothed = w(1000*(1 + mod(int(abs(x)*90), 8)))
  end function
end module
