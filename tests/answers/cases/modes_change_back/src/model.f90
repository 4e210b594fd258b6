program p
  integer, parameter :: n = 60000
  real(8) :: a(n), b(n)
  call thirds(a, n)
  call round_up(1)
  b = a/7 + sqrt(a)
  call round_up(0)
  call thirds(a, n)
  print '(z16)', sum(mod(transfer(a, [0_8]), 1000_8)), sum(mod(transfer(b, [0_8]), 1000_8))
end program
