module state
  implicit none
  integer :: gx, gy
  real(8), allocatable :: u(:,:)
end module
