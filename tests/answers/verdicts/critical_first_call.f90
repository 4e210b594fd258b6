! Every call passes the critical section before it reads the table.
module tables
  logical :: first = .true.
  real :: table(10)
contains
  subroutine look_up(k, x)
    integer :: k, j
    real :: x
    !$omp critical (set_up)
    if (first) then
      do j = 1, 10
        table(j) = sqrt(real(j))
      end do
      first = .false.
    end if
    !$omp end critical (set_up)
    x = table(mod(k, 10) + 1)
  end subroutine
  subroutine fill(a, n)
    integer :: n, i
    real :: a(n)
    !$omp parallel do
    do i = 1, n
      call look_up(i, a(i))
    end do
  end subroutine
end module
