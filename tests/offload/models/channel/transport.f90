module transport
  use state
  implicit none
  private
  public :: carry, report
  real(8), allocatable :: memory(:, :)
contains
  subroutine carry(speed, from, to)
    real(8), intent(in) :: speed(:, :), from(0:, :)
    real(8), intent(inout) :: to(0:, :)
    real(8) :: flux(0:size(speed, 1), size(speed, 2)), near(2), weight
    integer :: i, k, nx
    nx = size(speed, 1)
    if (.not. allocated(memory)) allocate (memory(nx, size(speed, 2)), source=0d0)
    do k = 1, size(speed, 2)
      weight = 1 / depth(k)
      do i = 0, nx
        near(1) = from(i, k)
        near(2) = from(i + 1, k)
        flux(i, k) = weight * limited(near(2) - near(1))
      end do
    end do
    memory(:, :) = memory / 2 + speed
    to(1:nx, :) = from(1:nx, :) + (flux(1:, :) - flux(:nx - 1, :)) / 8 + memory / 64
    to(0, :) = to(nx, :); to(nx + 1, :) = to(1, :)
  end subroutine

  subroutine report(step, model)
    integer, intent(in) :: step
    type(flow), intent(in) :: model
    print '(es24.15)', now(3, 4)
    if (step /= 2) return
    print '(es24.15)', model%speed(:, 2), maxval(now)
  end subroutine
end module
