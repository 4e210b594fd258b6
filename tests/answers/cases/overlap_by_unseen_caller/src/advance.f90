subroutine advance(new, old, n)
  implicit none
  integer :: n, i
  real(8) :: new(n), old(n)
  do i = 1, n - 1
    new(i) = old(i + 1)/2 + sqrt(old(i))
  end do
end subroutine
