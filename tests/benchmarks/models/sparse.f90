! Power iteration on a sparse matrix, with sums: it needs the hint `reductions`.
subroutine iterate(n, starts, columns, values, x, y, norm)
  implicit none
  integer :: n, starts(n + 1), columns(*), i, k
  real(8) :: values(*), x(n), y(n), norm, row
  norm = 0
  !$omp parallel private(k, row)
  !$omp do
  do i = 1, n
    row = 0
    do k = starts(i), starts(i + 1) - 1
      row = row + values(k) * x(columns(k))
    end do
    y(i) = row
  end do
  !$omp do reduction(+:norm)
  do i = 1, n
    norm = norm + y(i)**2
  end do
  !$omp do
  do i = 1, n
    x(i) = y(i) / sqrt(norm)
  end do
  !$omp end parallel
end subroutine

program sparse
  implicit none
  integer, allocatable :: starts(:), columns(:)
  real(8), allocatable :: values(:), x(:), y(:)
  real(8) :: norm
  integer :: n, i, step, steps
  read *, steps
  n = 20000 + command_argument_count()
  starts = [(1 + 60 * i, i = 0, n)]
  columns = [(1 + mod(i / 60 + 317 * mod(i, 60), n), i = 1, 60 * n)]
  values = [(1d0 / (1 + mod(i, 7)), i = 1, 60 * n)]
  allocate(x(n), y(n), source=1d0)
  do step = 1, 6 * steps
    call iterate(n, starts, columns, values, x, y, norm)
  end do
  print '(f12.6)', sqrt(norm)
end program
