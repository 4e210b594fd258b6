program main
  implicit none
  integer, parameter :: n = 500, m = 300
  double precision :: u(n, m), v(9), sum_of, max
  double precision, external :: weight
  integer :: i, j, next, calls, marks
  common /stats/ sum_of, calls, marks(2)
  calls = 0
  max = 4
  u = 1
  v = [(dble(i), i = 1, 9)]
  call sweep(n, m, u)
  call scale(4, 3d0, v(2), 1)
  call scale(9, 3d0, v, 2)
  call scale(0, 3d0, v, 1)
  call flat(u, n * m)
  call flat(v, 9)
  call drive(u, n, 2)
  call other(v)
  do j = 1, 2
    i = next()
    call show('the weight', weight(i) + max)
  end do
  print '(4es24.16)', sum(u), u(n, m), v
  print *, calls
end program

subroutine other(v)
  implicit integer (a-u)
  double precision v(9)
  total = 7
  a = 2
  call scale(a, 0.25d0, v(total), 1)
  call show('seventh', v(total))
end subroutine

subroutine modern(x)
  use iso_fortran_env, only: real64
  real(real64), intent(inout) :: x
  real(real64), parameter :: an_uncommonly_long_name_for_a_factor = 1.25_real64
  x = x * an_uncommonly_long_name_for_a_factor + an_uncommonly_long_name_for_a_factor**2 - 1 / (x + 1000.0_real64)
end subroutine
