!> A field, and the proxy through which a PSy layer reaches its values.
module field_mod
  use constants_mod, only: i_def, r_def
  use function_space_mod, only: function_space_type
  implicit none
  private

  type, public :: field_type
    private
    type(function_space_type), pointer :: vspace => null()
    real(r_def), allocatable :: data(:)
    integer(i_def), allocatable :: clean_depth
  contains
    procedure :: initialise
    procedure :: get_proxy
    procedure :: set_values
    procedure :: get_values
  end type field_type

  !> One rank has no halo to exchange, so the halo calls only keep the books.
  type, public :: field_proxy_type
    type(function_space_type), pointer :: vspace => null()
    real(r_def), pointer :: data(:) => null()
    integer(i_def), pointer, private :: clean_depth => null()
  contains
    procedure :: is_dirty
    procedure :: set_dirty
    procedure :: set_clean
    procedure :: halo_exchange => set_clean
  end type field_proxy_type

contains

  subroutine initialise(self, vector_space)
    class(field_type), intent(out) :: self
    type(function_space_type), intent(in), target :: vector_space
    self%vspace => vector_space
    allocate(self%data(vector_space%get_undf()), source=0.0_r_def)
    self%clean_depth = 0
  end subroutine initialise

  function get_proxy(self) result(proxy)
    class(field_type), intent(in), target :: self
    type(field_proxy_type) :: proxy
    proxy%vspace => self%vspace
    proxy%data => self%data
    proxy%clean_depth => self%clean_depth
  end function get_proxy

  !> Copy in from the physics' (i, j, k) order.
  subroutine set_values(self, values)
    class(field_type), intent(inout) :: self
    real(r_def), intent(in) :: values(:, :, :)
    integer(i_def) :: k, levels

    levels = size(values, 3)
    do k = 1, levels
      self%data(k::levels) = reshape(values(:, :, k), [size(self%data) / levels])
    end do
    self%clean_depth = 0
  end subroutine set_values

  subroutine get_values(self, values)
    class(field_type), intent(in) :: self
    real(r_def), intent(out) :: values(:, :, :)
    integer(i_def) :: k, levels

    levels = size(values, 3)
    do k = 1, levels
      values(:, :, k) = reshape(self%data(k::levels), [size(values, 1), size(values, 2)])
    end do
  end subroutine get_values

  logical function is_dirty(self, depth)
    class(field_proxy_type), intent(in) :: self
    integer(i_def), intent(in) :: depth
    is_dirty = depth > self%clean_depth
  end function is_dirty

  subroutine set_dirty(self)
    class(field_proxy_type), intent(inout) :: self
    self%clean_depth = 0
  end subroutine set_dirty

  subroutine set_clean(self, depth)
    class(field_proxy_type), intent(inout) :: self
    integer(i_def), intent(in) :: depth
    self%clean_depth = depth
  end subroutine set_clean
end module field_mod
