!> The one function space of this model: values at cell corners, shared between neighbouring cells.
module fs_continuity_mod
  implicit none
  private

  integer, parameter, public :: W0 = 1
end module fs_continuity_mod
