!> The tangent-linear model of one column of physics/mix_mod.F90. PSyAD writes its adjoint.
module tl_mix_mod
  use constants_mod, only: r_def
  implicit none
  private
  public :: tl_mix

contains

  !> `tracer` and `mixing` are small changes to `base_mixing` and to a state whose step across the top
  !> of each level is `base_step`.
  subroutine tl_mix(nz, base_mixing, base_step, mixing, tracer)
    integer, intent(in) :: nz
    real(r_def), intent(in) :: base_mixing(nz), base_step(nz), mixing(nz)
    real(r_def), intent(inout) :: tracer(nz)
    real(r_def) :: flux
    integer :: k

    do k = 1, nz - 1
      flux = base_mixing(k) * tracer(k) - base_mixing(k) * tracer(k + 1) + base_step(k) * mixing(k)
      tracer(k) = tracer(k) - flux
      tracer(k + 1) = tracer(k + 1) + flux
    end do
  end subroutine tl_mix
end module tl_mix_mod
