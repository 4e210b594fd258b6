! Two sections write to one unit, in any order.
subroutine dump(u, a, b)
  integer :: u
  real :: a(100), b(100)
  !$omp parallel sections
  !$omp section
  write (u) a
  !$omp section
  write (u) b
  !$omp end parallel sections
end subroutine
