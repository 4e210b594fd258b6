subroutine eliminate(n, nl, dia, off, x, status)
  implicit none
  integer :: n, nl, status, i, j, k
  real(8) :: dia(n,n,nl), off(n,n,nl), x(n,n,nl), pivot
  status = 0
  do k = 2, nl
    do j = 1, n
      do i = 1, n
        pivot = dia(i,j,k) - off(i,j,k)*off(i,j,k-1)
        if (pivot /= 0) then
          x(i,j,k) = (x(i,j,k) + 1 - off(i,j,k)*x(i,j,k-1))/pivot
        else
          x(i,j,k) = 0
          status = 1
        end if
      end do
    end do
  end do
end subroutine
program status_flag
  implicit none
  integer, parameter :: n = 200, nl = 12
  real(8), allocatable :: dia(:,:,:), off(:,:,:), x(:,:,:)
  integer :: step, status
  allocate(dia(n,n,nl), off(n,n,nl), x(n,n,nl))
  dia = 3; off = 0.5d0; x = 1
  dia(5,7,4) = 0.25d0
  do step = 1, 2
    call eliminate(n, nl, dia, off, x, status)
  end do
  print '(a,i2)', 'status', status
  print '(a,es25.17)', 'checksum', sum(x)
end program
