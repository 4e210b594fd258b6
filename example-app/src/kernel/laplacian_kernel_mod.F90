!> The horizontal Laplacian by bilinear finite elements with lumped mass, on cells of unit width.
module laplacian_kernel_mod
  use argument_mod, only: arg_type, CELL_COLUMN, GH_FIELD, GH_INC, GH_READ, GH_REAL
  use constants_mod, only: i_def, r_def
  use fs_continuity_mod, only: W0
  use kernel_mod, only: kernel_type
  implicit none
  private
  public :: laplacian_code

  type, public, extends(kernel_type) :: laplacian_kernel_type
    private
    type(arg_type) :: meta_args(2) = (/ arg_type(GH_FIELD, GH_REAL, GH_INC, W0), &
                                        arg_type(GH_FIELD, GH_REAL, GH_READ, W0) /)
    integer :: operates_on = CELL_COLUMN
  contains
    procedure, nopass :: laplacian_code
  end type laplacian_kernel_type

contains

  !> Four columns add to each corner, which is why threads need a coloured loop.
  subroutine laplacian_code(nlayers, laplacian, field, ndf_w0, undf_w0, map_w0)
    integer(kind=i_def), intent(in) :: nlayers, ndf_w0, undf_w0
    real(kind=r_def), dimension(undf_w0), intent(inout) :: laplacian
    real(kind=r_def), dimension(undf_w0), intent(in) :: field
    integer(kind=i_def), dimension(ndf_w0), intent(in) :: map_w0
    integer(kind=i_def) :: corner, here, next, opposite, previous, k

    do corner = 1, 4
      here = map_w0(corner)
      next = map_w0(mod(corner, 4) + 1)
      opposite = map_w0(mod(corner + 1, 4) + 1)
      previous = map_w0(mod(corner + 2, 4) + 1)
      do k = 0, nlayers
#if defined(FIVE_POINT_LAPLACIAN)
        laplacian(here + k) = laplacian(here + k) + 0.5_r_def * (field(next + k) + field(previous + k)) - field(here + k)
#else
        laplacian(here + k) = laplacian(here + k) + (field(next + k) + field(previous + k) &
                              + 2.0_r_def * field(opposite + k) - 4.0_r_def * field(here + k)) / 6.0_r_def
#endif
      end do
    end do
  end subroutine laplacian_code
end module laplacian_kernel_mod
