program p
  real(8) :: u(50000), v(50000)
  u = [(i, i = 1, 50000)]
  v = 0
  call advance(v, u, 0)
  call advance(v, u, 50000)
  call advance(u, u, 50000)
  print *, sum(u), sum(v)
end program
