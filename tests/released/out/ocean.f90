module ocean
  implicit none
  public

  contains
  subroutine mix(n, salt, map, total)
    integer, intent(in) :: n
    integer, dimension(n), intent(in) :: map
    real, dimension(n,n), intent(inout) :: salt
    real, intent(inout) :: total
    real, dimension(n) :: work
    integer :: i
    integer :: j
    integer :: k

    !$omp parallel do default(shared) private(k,work) schedule(dynamic,4)
    do k = 1, n, 1
      work(:) = salt(n:1:-1,k)
      salt(:,k) = work(:)
    enddo
    !$omp end parallel do
    !$omp parallel do default(shared) private(j) schedule(static)
    do j = 1, n, 1
      salt(map(j),1) = j
    enddo
    !$omp end parallel do
    !$omp parallel do default(shared) private(i) schedule(static) reduction(+: total)
    do i = 1, n, 1
      total = total + salt(i,2)
    enddo
    !$omp end parallel do
    do i = 2, n, 1
      salt(i,3) = salt(i - 1,3)
    enddo

  end subroutine mix

end module ocean
