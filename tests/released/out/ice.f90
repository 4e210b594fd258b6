subroutine FREEZE(n, t)
  integer :: n
  real, dimension(n,n) :: t
  integer :: i
  integer :: j

  !$omp parallel do collapse(2) default(shared) private(i,j) schedule(static)
  do j = 1, n, 1
    do i = 1, n, 1
      t(i,j) = MIN(t(i,j), 273.0)
    enddo
  enddo
  !$omp end parallel do

end subroutine FREEZE
