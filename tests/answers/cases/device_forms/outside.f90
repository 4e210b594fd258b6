subroutine outside()
  use fields
  u(3, 3) = u(4, 4) + 1
  g%t(2, 2) = g%t(3, 2) + 1
end subroutine
