program p
  use state
  implicit none
  integer :: n
  n = 400 + command_argument_count()
  gx = n
  gy = n
  allocate(u(n,n), source=2d0)
  call shift()
  print *, sum(u)
end program
