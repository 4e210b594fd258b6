program p
  implicit none
  double precision :: u(140,140)
  real, allocatable :: v(:,:)
  integer :: step
  allocate(v(140,140))
  u = 1
  v = 2
  do step = 1, 30
    u = u*0.5d0 + sqrt(abs(sin(u) + cos(u) + exp(-u)))
    print *, minval(v + u*0.1)
  end do
end program
