module kernels
  implicit none
contains
  subroutine find_step(nx, ny, heat, width, least, edge)
    integer :: nx, ny, i, j
    real(8) :: heat(0:nx + 1, 0:ny + 1), width(nx), least, edge
    do j = 1, ny
      do i = 1, nx
        least = min(least, width(i) / (8 + abs(heat(i, j))))
      end do
    end do
    edge = heat(1, 1)
    if (least < 1d-9) write (*, *) 'too small', heat(:, 1)
  end subroutine

  subroutine spread_heat(nx, ny, dt, heat, flow, next)
    integer :: nx, ny, i, j
    real(8) :: dt, heat(0:nx + 1, 0:ny + 1), flow(0:nx + 1, 0:ny + 1), next(0:nx + 1, 0:ny + 1)
    do j = 1, ny
      do i = 0, nx
        flow(i, j) = heat(i + 1, j) - heat(i, j)
      end do
    end do
    do j = 1, ny
      do i = 1, nx
        next(i, j) = heat(i, j) + dt * (flow(i, j) - flow(i - 1, j))
      end do
    end do
    heat(1:nx, 1:ny) = next(1:nx, 1:ny)
  end subroutine

  subroutine share_edge(left, right)
    real(8) :: left(0:, 0:), right(0:, 0:)
    integer :: j
    do j = 1, ubound(left, 2) - 1
      right(0, j) = left(ubound(left, 1) - 1, j)
      left(ubound(left, 1), j) = right(1, j)
    end do
  end subroutine
end module
