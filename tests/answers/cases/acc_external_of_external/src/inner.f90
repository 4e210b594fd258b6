subroutine inner(x)
  real(8) :: x
  x = sqrt(x) + sin(x)
end subroutine
