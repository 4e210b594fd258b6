program p
  implicit none
  real(8), allocatable :: a(:, :)
  integer :: j
  allocate(a(400, 500), source=2d0)
  do j = 1, 500
    call column(a(:, j), 400)
  end do
  print *, sum(a), a(1, 1), a(400, 500)
end program
