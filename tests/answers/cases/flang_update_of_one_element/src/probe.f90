program probe
  implicit none
  real(8), allocatable :: u(:,:,:)
  integer :: i, j, k, step, n
  n = 24 + command_argument_count()
  allocate(u(n,n,n))
  u = 1
  do step = 1, 20
    do k = 1, n
      do j = 1, n
        do i = 1, n
          u(i,j,k) = sqrt(u(i,j,k) + i) + j/(u(i,j,k) + k)
        end do
      end do
    end do
    print '(f12.6)', u(5,6,7)
  end do
end program
