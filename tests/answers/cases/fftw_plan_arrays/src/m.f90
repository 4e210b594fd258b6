program m
  implicit none
  integer, parameter :: n = 4096, hartley = 2, estimate = 64
  real(8) :: x(n), y(n), u(n)
  integer(8) :: plan
  integer :: i, step
  x = 0
  y = 0
  u = 1
  call dfftw_plan_r2r_1d(plan, n, x, y, hartley, estimate)
  do step = 1, 10
    do i = 1, n
      x(i) = sqrt(u(i) + i) + exp(-u(i)) + sin(u(i))
    end do
    call dfftw_execute(plan)
    do i = 1, n
      u(i) = u(i) / 2 + sqrt(abs(y(i)) / n + 3) + cos(y(i) / n)
    end do
  end do
  print '(2f14.5)', u(1), u(n)
  call dfftw_destroy_plan(plan)
end program
