! Fields in derived types, land that is skipped with cycle, neighbouring loops, and a minimum for the time step.
module ocean_mod
  implicit none
  type field
    real(8), allocatable :: data(:, :)
  end type
  type grid
    integer :: nx, ny
    integer, allocatable :: wet(:, :)
  end type
contains
  subroutine advance(g, height, u, v, dt)
    type(grid), intent(in) :: g
    type(field), intent(inout) :: height, u, v
    real(8), intent(inout) :: dt
    real(8) :: drag, longest
    integer :: i, j
    longest = 0.1d0
    !$omp parallel private(i, drag)
    !$omp do
    do j = 2, g%ny - 1
      do i = 2, g%nx - 1
        if (g%wet(i, j) * g%wet(i + 1, j) == 0) cycle
        drag = 1 + 0.01d0 * dt * sqrt(abs(u%data(i, j)))
        u%data(i, j) = (u%data(i, j) - dt * (height%data(i + 1, j) - height%data(i, j))) / drag
      end do
    end do
    !$omp end do nowait
    !$omp do
    do j = 2, g%ny - 1
      do i = 2, g%nx - 1
        if (g%wet(i, j) * g%wet(i, j + 1) == 0) cycle
        drag = 1 + 0.01d0 * dt * sqrt(abs(v%data(i, j)))
        v%data(i, j) = (v%data(i, j) - dt * (height%data(i, j + 1) - height%data(i, j))) / drag
      end do
    end do
    !$omp do reduction(min:longest)
    do j = 2, g%ny - 1
      do i = 2, g%nx - 1
        height%data(i, j) = height%data(i, j) &
          - dt * (u%data(i, j) - u%data(i - 1, j) + v%data(i, j) - v%data(i, j - 1))
        longest = min(longest, 0.1d0 / (1 + abs(u%data(i, j)) + abs(v%data(i, j))))
      end do
    end do
    !$omp end parallel
    dt = longest
  end subroutine
end module

program ocean
  use ocean_mod
  implicit none
  type(grid) :: g
  type(field) :: height, u, v
  real(8) :: dt
  integer :: i, j, n, step, steps
  read *, steps
  n = 400 + command_argument_count()
  g = grid(n, n, reshape([((merge(0, 1, mod(i / 40 + j / 40, 7) == 0), i = 1, n), j = 1, n)], [n, n]))
  height%data = reshape([((sin(0.1d0 * i) * cos(0.07d0 * j), i = 1, n), j = 1, n)], [n, n])
  allocate(u%data(n, n), v%data(n, n), source=0d0)
  dt = 0.1d0
  do step = 1, 6 * steps
    call advance(g, height, u, v, dt)
  end do
  print *, dt, sum(height%data**2)
end program
