program model
  implicit none
  integer, parameter :: n = 600
  real(8) :: u(n), zero, nan
  integer :: kind_of_data
  zero = command_argument_count()
  nan = zero/zero
  do kind_of_data = 1, 7
    u = 3
    select case (kind_of_data)
    case (2)
      u(n) = nan
    case (3)
      u(1) = nan
      u(n/2) = 9
    case (4)
      u(5) = zero
      u(n - 5) = -zero
    case (5)
      u(5) = -zero
      u(n - 5) = zero
    case (6)
      u = -1/zero
    case (7)
      u = nan
    end select
    call extremes(u, 1d0)
    call extremes(u, nan)
    call extremes(u, -1/zero)
  end do
contains
  subroutine extremes(u, start)
    real(8) :: u(n), v(n), start, least, most, largest, changed
    integer :: i, count
    least = start
    largest = start
    do i = 1, n
      if (u(i) < least) least = u(i)
      if (abs(u(i)) > largest) largest = abs(u(i))
    end do
    most = start
    count = 0
    do i = 1, n
      v(i) = -u(i)
      most = max(most, v(i))
      count = count + 1
    end do
    changed = start
    do i = 1, n
      v(i) = v(i) + 1
      changed = max(changed, v(i))
    end do
    print '(7f6.1, i5)', least, largest, most, changed, minval(u), maxval(-u), v(9), count
  end subroutine
end program
