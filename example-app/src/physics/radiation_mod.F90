!> Radiative cooling of the air.
module radiation_mod
  use constants_mod, only: r_def
  implicit none
  private
  public :: radiate

contains

  !> Relax the temperature to a profile. Cloud cools it further.
  subroutine radiate(nx, ny, nz, dt, equilibrium, cloud, temperature)
    integer, intent(in) :: nx, ny, nz
    real(r_def), intent(in) :: dt, equilibrium(nz), cloud(nx, ny, nz)
    real(r_def), intent(inout) :: temperature(nx, ny, nz)
    real(r_def), parameter :: relaxation_time = 86400.0_r_def, cloud_cooling = 0.05_r_def
    real(r_def) :: cooling
    integer :: i, j, k

    do k = 1, nz
      do j = 1, ny
        do i = 1, nx
          cooling = (temperature(i, j, k) - equilibrium(k)) / relaxation_time
#if !defined(CLEAR_SKY)
          cooling = cooling + cloud_cooling * cloud(i, j, k)
#endif
          temperature(i, j, k) = temperature(i, j, k) - dt * cooling
        end do
      end do
    end do
  end subroutine radiate
end module radiation_mod
