!> Turbulent mixing in the vertical. linear/tl_mix_mod.F90 is its tangent-linear model.
module mix_mod
  use constants_mod, only: r_def
  implicit none
  private
  public :: mix

contains

  !> Exchange a tracer between neighbouring levels. `mixing(k)` is the share that crosses the top of level k.
  subroutine mix(nx, ny, nz, mixing, tracer)
    integer, intent(in) :: nx, ny, nz
    real(r_def), intent(in) :: mixing(nz)
    real(r_def), intent(inout) :: tracer(nx, ny, nz)
    real(r_def) :: flux
    integer :: i, j, k

    do j = 1, ny
      do k = 1, nz - 1
        do i = 1, nx
          flux = mixing(k) * (tracer(i, j, k) - tracer(i, j, k + 1))
          tracer(i, j, k) = tracer(i, j, k) - flux
          tracer(i, j, k + 1) = tracer(i, j, k + 1) + flux
        end do
      end do
    end do
  end subroutine mix
end module mix_mod
