subroutine shift()
  use state, only: u, im => gx, jm => gy
  implicit none
  integer :: i, j
  do j = 1, jm - 1
    do i = 1, im
      u(i,j) = sqrt(u(i+1,j)) + 2
    end do
  end do
  do j = 1, jm
    do i = 1, im - 1
      u(i,j) = sqrt(u(i+1,j)) + 3
    end do
  end do
end subroutine
