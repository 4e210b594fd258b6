module flow
  implicit none
contains
  subroutine source_term(n, u, p)
    integer, intent(in) :: n
    real(8), intent(in) :: u(0:,:,:)
    real(8), intent(inout) :: p(:,:,:)
    integer :: i, j, k
    !$acc parallel loop collapse(3) default(present) async(1)
    do k = 1, n
      do j = 1, n
        do i = 1, n
          p(i,j,k) = 0.5d0*p(i,j,k) + u(i,j,k) - u(i-1,j,k)
        end do
      end do
    end do
  end subroutine
  subroutine push(n, u, p)
    integer, intent(in) :: n
    real(8), intent(inout) :: u(0:,:,:)
    real(8), intent(in) :: p(:,:,:)
    integer :: i, j, k
    !$acc parallel loop collapse(3) default(present) async(1)
    do k = 1, n
      do j = 1, n
        do i = 1, n - 1
          u(i,j,k) = u(i,j,k) + 0.1d0*(p(i+1,j,k) - p(i,j,k))
        end do
      end do
    end do
  end subroutine
end module
program dormant_openacc
  use flow
  implicit none
  real(8), allocatable :: u(:,:,:), p(:,:,:)
  integer :: n, step
  n = 64 + command_argument_count()
  allocate(u(0:n,n,n), p(n,n,n), source=0d0)
  u(0,:,:) = 1
  !$acc enter data copyin(u, p)
  do step = 1, 600
    call source_term(n, u, p)
    p(1,1,1) = 0  ! stands for a host-only solver, which the GPU build replaces
    call push(n, u, p)
  end do
  !$acc wait
  !$acc exit data copyout(u, p)
  print '(a,es25.17)', 'checksum', sum(u)
end program
