!> The kinds that PSyclone's LFRic API expects to find under this name.
module constants_mod
  use, intrinsic :: iso_fortran_env, only: int32, real64
  implicit none
  private

  integer, parameter, public :: i_def = int32
  integer, parameter, public :: r_def = real64
  integer, parameter, public :: l_def = kind(.true.)
end module constants_mod
