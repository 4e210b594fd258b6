!> The words of kernel metadata. PSyclone reads them by name, so the values only have to differ.
module argument_mod
  implicit none
  private

  integer, parameter, public :: GH_FIELD = 1, GH_SCALAR = 2
  integer, parameter, public :: GH_REAL = 11
  integer, parameter, public :: GH_READ = 21, GH_INC = 22
  integer, parameter, public :: CELL_COLUMN = 31

  type, public :: arg_type
    integer :: category
    integer :: datatype
    integer :: access
    integer :: space = 0
  end type arg_type
end module argument_mod
