subroutine outer(x, i)
  real(8) :: x
  integer :: i
  external inner
  x = x + i
  call inner(x)
end subroutine
