!> Thick cloud rains out, and the rain sweeps up more cloud on its way down.
module rain_mod
  use constants_mod, only: r_def
  implicit none
  private
  public :: rain_out

contains

  subroutine rain_out(nx, ny, nz, dt, cloud, rainfall)
    integer, intent(in) :: nx, ny, nz
    real(r_def), intent(in) :: dt
    real(r_def), intent(inout) :: cloud(nx, ny, nz), rainfall(nx, ny)
    real(r_def), parameter :: threshold = 2.0e-4_r_def, conversion_time = 1800.0_r_def, sweeping = 40.0_r_def
    real(r_def) :: falling(nx, ny, nz + 1), formed
    integer :: i, j, k

    falling(:, :, nz + 1) = 0.0_r_def

    ! Each level needs the rain from the one above, so PSyclone must refuse to thread this loop.
    do k = nz, 1, -1
      do j = 1, ny
        do i = 1, nx
          formed = max(cloud(i, j, k) - threshold, 0.0_r_def) * dt / conversion_time
#if !defined(NO_ACCRETION)
          formed = formed + sweeping * falling(i, j, k + 1) * cloud(i, j, k)
#endif
          formed = min(formed, cloud(i, j, k))
          cloud(i, j, k) = cloud(i, j, k) - formed
          falling(i, j, k) = falling(i, j, k + 1) + formed
        end do
      end do
    end do

    do j = 1, ny
      do i = 1, nx
        rainfall(i, j) = rainfall(i, j) + falling(i, j, 1)
      end do
    end do
  end subroutine rain_out
end module rain_mod
