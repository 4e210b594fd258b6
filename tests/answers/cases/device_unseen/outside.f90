subroutine solve(x)
  use state
  real(8) :: x(20, 20)
  x(2, 2) = 100
  call advance(x)
end subroutine

subroutine regrid()
  use state
  u = reshape(u, [30, 30], pad=[7d0])
end subroutine

subroutine report()
  use state
  print *, u(:3, 3), result_only(5, 5)
end subroutine
