!> How much water the air holds.
module water_mod
  use constants_mod, only: r_def
  implicit none
  private
  public :: column_water

contains

  subroutine column_water(nx, ny, nz, vapour, cloud, water)
    integer, intent(in) :: nx, ny, nz
    real(r_def), intent(in) :: vapour(nx, ny, nz), cloud(nx, ny, nz)
    real(r_def), intent(out) :: water(nx, ny)
    integer :: i, j, k

    do j = 1, ny
      water(:, j) = 0.0_r_def
      do k = 1, nz
        do i = 1, nx
          water(i, j) = water(i, j) + vapour(i, j, k) + cloud(i, j, k)
        end do
      end do
    end do

#if !defined(NO_CHECKS)
    ! PSyclone keeps the write statement as a CodeBlock, and so leaves this loop alone.
    do k = 1, nz
      if (minval(vapour(:, :, k)) < 0.0_r_def) write(*, '(a, i0)') "negative vapour on level ", k
    end do
#endif
  end subroutine column_water
end module water_mod
