module ocean
  implicit none
contains
  subroutine mix(n, salt, map, total)
    integer, intent(in) :: n, map(n)
    real, intent(inout) :: salt(n, n), total
    real :: work(n)
    integer :: i, j, k
    !$ if (size(work) > 262144) then
    !$ do k = 1, n
      !$ work(:) = salt(n:1:-1, k)
      !$ salt(:, k) = work(:)
    !$ end do
    !$ else
    !$omp parallel do default(shared) private(k,work) schedule(static) if(4d0*n*n >= 40000)
    do k = 1, n
      work(:) = salt(n:1:-1, k)
      salt(:, k) = work(:)
    end do
    !$omp end parallel do
    !$ end if
    do j = 1, n
      salt(map(j), 1) = j
    end do
    do i = 1, n
      total = total + salt(i, 2)
    end do
    do i = 2, n
      salt(i, 3) = salt(i - 1, 3)
    end do
  end subroutine
end module
