program main
  !$ use no_such_module
  implicit none
  real(8), allocatable :: u(:)
  integer :: i, k, n
  n = 400000 + command_argument_count()
  allocate(u(n))
  k = 1 &
  !$+ 100 &
  + 0
  !$ this was never Fortran
#if defined(_OPENMP) || defined(_OPENACC)
  k = k + 1000
#endif
  include 'woken.inc'
  !$omp parallel do private(u)
  !$acc parallel loop present(u) async(1)
  do i = 1, n
    u(i) = sqrt(dble(i)) + sqrt(dble(i + k)) / (1 + i)
  end do
  call excluded(k)
  call branch(k)
  call fixed(k)
  call unread(k)
  print *, k, u(1), u(n)
end program
