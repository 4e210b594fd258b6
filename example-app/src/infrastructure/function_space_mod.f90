!> W0 at lowest order: one value at each of a cell's eight corners, stored column by column.
module function_space_mod
  use constants_mod, only: i_def
  use mesh_mod, only: mesh_type
  implicit none
  private
  public :: corner_space

  type, public :: function_space_type
    type(mesh_type), pointer :: mesh => null()
    integer(i_def), allocatable :: dofmap(:, :)  ! (corner, column) -> place of the value in the lowest cell
  contains
    procedure :: get_mesh
    procedure :: get_ncell
    procedure :: get_nlayers
    procedure :: get_ndf
    procedure :: get_undf
    procedure :: get_whole_dofmap
    procedure :: get_last_dof_owned => get_undf
    procedure :: get_last_dof_annexed => get_undf
    procedure :: get_last_dof_halo
  end type function_space_type

contains

  !> Corners 1 to 4 go anticlockwise round a cell's floor, and 5 to 8 round its ceiling.
  function corner_space(mesh) result(space)
    type(mesh_type), intent(in), target :: mesh
    type(function_space_type) :: space
    integer(i_def) :: cell, i, j

    space%mesh => mesh
    allocate(space%dofmap(8, mesh%get_last_edge_cell()))
    do cell = 1, mesh%get_last_edge_cell()
      i = mesh%position(1, cell)
      j = mesh%position(2, cell)
      space%dofmap(1:4, cell) = [lowest(i, j), lowest(i + 1, j), lowest(i + 1, j + 1), lowest(i, j + 1)]
      space%dofmap(5:8, cell) = space%dofmap(1:4, cell) + 1
    end do
  contains
    integer(i_def) function lowest(x, y)
      integer(i_def), intent(in) :: x, y
      lowest = 1 + (mesh%nlayers + 1) * (mod(x - 1, mesh%nx) + mesh%nx * mod(y - 1, mesh%ny))
    end function lowest
  end function corner_space

  function get_mesh(self) result(mesh)
    class(function_space_type), intent(in) :: self
    type(mesh_type), pointer :: mesh
    mesh => self%mesh
  end function get_mesh

  integer(i_def) function get_ncell(self)
    class(function_space_type), intent(in) :: self
    get_ncell = size(self%dofmap, 2)
  end function get_ncell

  integer(i_def) function get_nlayers(self)
    class(function_space_type), intent(in) :: self
    get_nlayers = self%mesh%nlayers
  end function get_nlayers

  integer(i_def) function get_ndf(self)
    class(function_space_type), intent(in) :: self
    get_ndf = size(self%dofmap, 1)
  end function get_ndf

  integer(i_def) function get_undf(self)
    class(function_space_type), intent(in) :: self
    get_undf = self%get_ncell() * (self%get_nlayers() + 1)
  end function get_undf

  !> One rank owns every value, so the halo is empty.
  integer(i_def) function get_last_dof_halo(self, depth)
    class(function_space_type), intent(in) :: self
    integer(i_def), intent(in) :: depth
    if (depth > self%mesh%get_halo_depth()) error stop "the halo is not that deep"
    get_last_dof_halo = self%get_undf()
  end function get_last_dof_halo

  function get_whole_dofmap(self) result(map)
    class(function_space_type), intent(in), target :: self
    integer(i_def), pointer :: map(:, :)
    map => self%dofmap
  end function get_whole_dofmap
end module function_space_mod
