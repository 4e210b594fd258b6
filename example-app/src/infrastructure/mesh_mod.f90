!> A doubly periodic mesh of square columns on one rank, with the queries that a PSy layer makes.
!>
!> Columns of one colour share no corner. They are numbered colour by colour, so a corner receives
!> its increments in the same order from a plain loop and a coloured one, and the bits agree.
module mesh_mod
  use constants_mod, only: i_def
  implicit none
  private
  public :: periodic_mesh

  integer(i_def), parameter :: ncolours = 4

  type, public :: mesh_type
    integer(i_def) :: nx, ny, nlayers
    integer(i_def), allocatable :: position(:, :)  ! (i, j) of each column
    integer(i_def), allocatable :: colour_map(:, :)  ! (colour, n) -> column
  contains
    procedure :: get_last_edge_cell
    procedure :: get_last_halo_cell
    procedure, nopass :: get_halo_depth
    procedure, nopass :: get_ncolours
    procedure :: get_colour_map
    procedure :: get_last_edge_cell_all_colours
    procedure :: get_last_halo_cell_all_colours
  end type mesh_type

contains

  function periodic_mesh(nx, ny, nlayers) result(mesh)
    integer(i_def), intent(in) :: nx, ny, nlayers
    type(mesh_type) :: mesh
    integer(i_def) :: cell, colour, i, j, n

    if (mod(nx, 2) /= 0 .or. mod(ny, 2) /= 0) error stop "four colours need an even number of columns each way"
    mesh%nx = nx
    mesh%ny = ny
    mesh%nlayers = nlayers
    allocate(mesh%position(2, nx * ny), mesh%colour_map(ncolours, nx * ny / ncolours))
    cell = 0
    do colour = 1, ncolours
      n = 0
      do j = 1 + (colour - 1) / 2, ny, 2
        do i = 1 + mod(colour - 1, 2), nx, 2
          cell = cell + 1
          n = n + 1
          mesh%position(:, cell) = [i, j]
          mesh%colour_map(colour, n) = cell
        end do
      end do
    end do
  end function periodic_mesh

  integer(i_def) function get_last_edge_cell(self)
    class(mesh_type), intent(in) :: self
    get_last_edge_cell = self%nx * self%ny
  end function get_last_edge_cell

  !> One rank owns every column, so the halo is empty.
  integer(i_def) function get_last_halo_cell(self, depth)
    class(mesh_type), intent(in) :: self
    integer(i_def), intent(in) :: depth
    if (depth > get_halo_depth()) error stop "the halo is not that deep"
    get_last_halo_cell = self%get_last_edge_cell()
  end function get_last_halo_cell

  integer(i_def) function get_halo_depth()
    get_halo_depth = 1
  end function get_halo_depth

  integer(i_def) function get_ncolours()
    get_ncolours = ncolours
  end function get_ncolours

  function get_colour_map(self) result(map)
    class(mesh_type), intent(in), target :: self
    integer(i_def), pointer :: map(:, :)
    map => self%colour_map
  end function get_colour_map

  function get_last_edge_cell_all_colours(self) result(last)
    class(mesh_type), intent(in) :: self
    integer(i_def) :: last(ncolours)
    last = size(self%colour_map, 2)
  end function get_last_edge_cell_all_colours

  function get_last_halo_cell_all_colours(self) result(last)
    class(mesh_type), intent(in) :: self
    integer(i_def) :: last(ncolours, 1)
    last = size(self%colour_map, 2)
  end function get_last_halo_cell_all_colours
end module mesh_mod
