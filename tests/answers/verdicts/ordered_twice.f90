! OpenMP allows an iteration one ordered region, so two do not exclude each other.
subroutine scan(a, b, n, total)
  integer :: n, i
  real :: a(n), b(n), total
  !$omp parallel do ordered schedule(static, 1)
  do i = 1, n
    !$omp ordered
    total = total / 2 + a(i)
    !$omp end ordered
    a(i) = sqrt(a(i))
    !$omp ordered
    b(i) = total
    !$omp end ordered
  end do
end subroutine
