module extremes
  implicit none
  integer, parameter :: n = 24000
contains
  subroutine scan(u, start)
    real(8), intent(in) :: u(n), start
    real(8) :: v(n), a, b, c, d, e, f, g, old
    integer :: i, seen
    a = start; b = start; c = start; d = start; e = start; f = start; g = start
    seen = 0
    do i = 1, n
      v(i) = 2*u(i)
      a = max(a, abs(v(i)))
      seen = seen + 1
    end do
    do i = 1, n
      if (mod(i, 3) /= 0) b = min(b, u(i), 2*(u(i) + u(i)))
    end do
    do i = 1, n
      if (-u(i) >= c) c = -u(i)
    end do
    do i = 1, n
      if (i > 1 .and. u(i) < d) then
        d = u(i)
      end if
    end do
    do i = 1, n
      v(i) = v(i)/2
      if (abs(v(i)) > e) e = abs(v(i))
    end do
    do i = 1, n
      v(i) = v(i)/2
      f = max(v(i), f)
    end do
    do i = 1, n
      old = v(i)
      v(i) = old/2
      g = max(g, old)
    end do
    print '(8es11.2, i7)', a, b, c, d, e, f, g, v(2), seen
  end subroutine
end module
program p
  use extremes
  implicit none
  real(8) :: u(n), zero, odd(4)
  integer :: i, kind, place, first
  read *, zero
  odd = [1.5d0, zero/zero, -zero, zero]
  do first = 1, 4
    do kind = 2, 4
      do place = 1, n, n/2 - 1
        u = [(1 + mod(7*i, 1000), i = 1, n)]
        u(n/3) = zero
        u(place) = odd(kind)
        call scan(u, merge(-1d0, odd(first), first == 4))
      end do
    end do
  end do
end program
