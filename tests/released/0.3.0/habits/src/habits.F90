module habits
  implicit none
contains
  subroutine continued(a, b, n)
    integer :: n, i, j
    real :: a(n, n), b(n, n), x, y
    !$omp parallel do private(y, &
    !$omp & x) &
    !$omp & collapse(2) schedule(static)
    do j = 1, n
      do i = 1, n
        x = a(i, j)
        y = x * x
        b(i, j) = y
      end do
    end do
    !$omp parallel do simd simdlen(4)
    rows: do i = 1, n
      a(i, 1) = b(i, 1) + &
        &
        b(i, 2)
    end do rows
  end subroutine

  subroutine tasks(a, b, n)
    integer :: n, i, j
    real :: a(n, n), b(n, n), x, y
    !$omp parallel sections private(y, x) default(shared)
    !$omp taskloop mergeable private(y, x)
    do j = 1, n
      where (a(:, j) > 0) b(:, j) = 0
      forall (i = 1:n) a(i, j) = 1
    end do
    !$omp end parallel sections
    do 10 j = 1, n
      !$ x = 1
      print *, 'column', j
10  continue
  end subroutine

  subroutine blocks()
    real :: c, d
    common /cells/ c(900, 900), d(900, 900)
    c = d
    d = cshift(d, 1, 2) + c(1, 1)
  end subroutine
end module
