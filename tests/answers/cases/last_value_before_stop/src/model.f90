program model
  implicit none
  integer :: i, last, a(400000)
  last = -1
  do i = 1, 400000
    last = mod(i, 1000) * mod(i, 7) + i / 3
    a(i) = last + mod(last, 11)
  end do
  print *, last, a(5)
  stop
end program
