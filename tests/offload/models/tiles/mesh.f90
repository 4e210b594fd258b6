! Heat on a row of tiles. The fields are components, at depth, of an array of structures.
module mesh
  implicit none
  type fields
    real(8), allocatable :: heat(:, :), next(:, :), flow(:, :), width(:)
  end type
  type tile
    integer :: nx, ny
    type(fields) :: has
  end type
  type domain
    type(tile), allocatable :: tiles(:)
  end type
  type(domain) :: world
  logical :: use_library = .false.
  real(8) :: dt
end module
