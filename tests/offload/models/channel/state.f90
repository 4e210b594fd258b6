! Flow in a channel: a polymorphic state, pointers that swap, module arrays, and constants that are set at run time.
module state
  implicit none
  type grid
    integer :: nx = 24, nz = 18
    real(8) :: dx = 0.5d0
  end type
  type flow
    type(grid), pointer :: grid => null()
    real(8), allocatable :: speed(:, :), drag
  contains
    procedure :: slow_down
  end type
  real(8), pointer :: now(:, :), later(:, :)
  real(8), allocatable :: depth(:)
  real(8) :: limit
contains
  subroutine slow_down(self)
    class(flow), intent(inout) :: self
    integer :: i, k
    do i = 1, self%grid%nx
      do k = 1, self%grid%nz
        self%speed(i, k) = self%speed(i, k) * (1 - self%drag * self%grid%dx) + now(i, k) / depth(k)
      end do
    end do
  end subroutine

  pure real(8) function limited(slope)
    real(8), intent(in) :: slope
    limited = max(-limit, min(limit, slope))
  end function
end module
