#include "saturation.h"
!> Evaporation from the sea. It has its own OpenMP, so the sites leave it off their lists.
module surface_mod
  use constants_mod, only: r_def
  implicit none
  private
  public :: evaporate

contains

  subroutine evaporate(nx, ny, dt, sea_temperature, vapour, evaporation)
    integer, intent(in) :: nx, ny
    real(r_def), intent(in) :: dt, sea_temperature(nx, ny)
    real(r_def), intent(inout) :: vapour(nx, ny), evaporation(nx, ny)
    real(r_def), parameter :: exchange_time = 3600.0_r_def
    real(r_def) :: gain
    integer :: i, j

    !$omp parallel do private(i, gain)
    do j = 1, ny
      do i = 1, nx
        gain = max(QSAT(sea_temperature(i, j)) - vapour(i, j), 0.0_r_def) * dt / exchange_time
        vapour(i, j) = vapour(i, j) + gain
        evaporation(i, j) = evaporation(i, j) + gain
      end do
    end do
  end subroutine evaporate
end module surface_mod
