! One routine for grids of every size, from a few points up, with a scratch row.
subroutine smooth(n, old, new)
  implicit none
  integer :: n, i, j, k
  real(8) :: old(n, n, n), new(n, n, n), around(130)
  !$omp parallel do private(i, j, around) if(n > 10)
  do k = 2, n - 1
    do j = 2, n - 1
      do i = 1, n
        around(i) = old(i, j - 1, k) + old(i, j + 1, k) + old(i, j, k - 1) + old(i, j, k + 1)
      end do
      do i = 2, n - 1
        new(i, j, k) = 0.5d0 * old(i, j, k) + (around(i - 1) + 2 * around(i) + around(i + 1)) / 32
      end do
    end do
  end do
end subroutine

subroutine coarsen(n, fine, m, coarse)
  implicit none
  integer :: n, m, i, j, k
  real(8) :: fine(n, n, n), coarse(m, m, m)
  !$omp parallel do private(i, j) if(m > 20)
  do k = 2, m - 1
    do j = 2, m - 1
      do i = 2, m - 1
        coarse(i, j, k) = (fine(2 * i - 2, 2 * j - 2, 2 * k - 2) + fine(2 * i - 1, 2 * j - 1, 2 * k - 1)) / 2
      end do
    end do
  end do
end subroutine

program multigrid
  implicit none
  integer :: level, first(7), points(7), step, steps, i
  real(8), allocatable :: u(:), r(:)
  read *, steps
  points = [(2**level + 2, level = 7, 1, -1)]
  first = [(1 + sum(points(:level - 1)**3), level = 1, 7)]
  u = [(mod(i, 13), i = 1, sum(points**3))]
  r = u
  do step = 1, steps
    do level = 1, 6
      call smooth(points(level), u(first(level)), r(first(level)))
      call smooth(points(level), r(first(level)), u(first(level)))
      call coarsen(points(level), r(first(level)), points(level + 1), u(first(level + 1)))
    end do
  end do
  print *, sum(u**2)
end program
