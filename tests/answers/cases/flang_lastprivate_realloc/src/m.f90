module work
  implicit none
  real(8), allocatable :: w(:)
contains
  subroutine fill(a, n)
    integer :: n, i, k
    real(8) :: a(n)
    do i = 1, n
      w = [(sqrt(real(i + k, 8)), k = 1, 2 + mod(i, 7))]
      a(i) = sum(w)
    end do
  end subroutine
end module
program m
  use work
  implicit none
  integer, parameter :: n = 100000
  real(8) :: a(n)
  call fill(a, n)
  print '(i4, 2f14.3)', size(w), w(1), a(n)
end program
