#include "saturation.h"
!> Vapour turns to cloud where the air is saturated, and back where it is not.
module condensation_mod
  use constants_mod, only: r_def
  implicit none
  private
  public :: condense

contains

  !> One Newton step towards saturation, with the latent heat that it releases.
  subroutine condense(nx, ny, nz, temperature, vapour, cloud)
    integer, intent(in) :: nx, ny, nz
    real(r_def), intent(inout) :: temperature(nx, ny, nz), vapour(nx, ny, nz), cloud(nx, ny, nz)
    real(r_def), parameter :: latent_over_cp = 2488.0_r_def
    real(r_def) :: saturated, change
    integer :: i, j, k

    do k = 1, nz
      do j = 1, ny
        do i = 1, nx
          saturated = QSAT(temperature(i, j, k))
          change = (vapour(i, j, k) - saturated) &
                   / (1.0_r_def + latent_over_cp * QSAT_POWER * saturated / temperature(i, j, k))
          change = max(change, -cloud(i, j, k))
          vapour(i, j, k) = vapour(i, j, k) - change
          cloud(i, j, k) = cloud(i, j, k) + change
#if !defined(NO_LATENT_HEAT)
          temperature(i, j, k) = temperature(i, j, k) + latent_over_cp * change
#endif
        end do
      end do
    end do
  end subroutine condense
end module condensation_mod
