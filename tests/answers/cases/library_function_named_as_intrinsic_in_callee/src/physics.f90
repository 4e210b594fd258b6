subroutine column(x, n)
  implicit none
  integer :: n
  real(8) :: x(n)
  call perturb(x, n)
end subroutine
subroutine perturb(x, n)
  use rng
  implicit none
  integer :: n, i
  real(8) :: x(n)
  do i = 1, n
    x(i) = gamma(x(i))
  end do
end subroutine
