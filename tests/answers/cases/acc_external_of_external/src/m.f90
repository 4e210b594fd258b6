program m
  real(8) :: a(20000)
  external outer
  a = 1
  do k = 1, 10
    do i = 1, 20000
      call outer(a(i), i)
    end do
  end do
  print '(2f14.5)', a(1), a(20000)
end program
