subroutine clear(x, m)
  real(8) :: x(m)
  x(m) = 0
end subroutine
