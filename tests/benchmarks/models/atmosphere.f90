! Internal procedures on the host's arrays, with small private arrays and short inner loops.
program atmosphere
  implicit none
  integer, parameter :: rp = kind(1d0), nx = 400, nz = 200, fields = 4
  real(rp), parameter :: dt = 0.01_rp
  real(rp), allocatable :: state(:, :, :), flux(:, :, :), tendency(:, :, :)
  integer :: step, steps
  read *, steps
  allocate(state(-1:nx + 2, nz, fields), flux(nx + 1, nz, fields), tendency(nx, nz, fields))
  call start()
  do step = 1, 3 * steps
    call wrap()
    call advance()
  end do
  print *, sum(state(1:nx, :, :)**2)
contains
  subroutine start()
    integer :: i, k
    do k = 1, nz
      do i = -1, nx + 2
        state(i, k, :) = [1 + 0.1_rp * sin(0.05_rp * (i + k)), 0.1_rp, 0.02_rp, 1.0_rp]
      end do
    end do
  end subroutine

  subroutine wrap()
    integer :: k, f
    do f = 1, fields
      do k = 1, nz
        state(-1:0, k, f) = state(nx - 1:nx, k, f)
        state(nx + 1:nx + 2, k, f) = state(1:2, k, f)
      end do
    end do
  end subroutine

  subroutine advance()
    integer :: i, k, f, s
    real(rp) :: stencil(4), face(fields), third(fields), u, p
    !$omp parallel do private(i, f, s, stencil, face, third, u, p)
    do k = 1, nz
      do i = 1, nx + 1
        do f = 1, fields
          do s = 1, 4
            stencil(s) = state(i - 3 + s, k, f)
          end do
          face(f) = (7 * (stencil(2) + stencil(3)) - stencil(1) - stencil(4)) / 12
          third(f) = stencil(4) - 3 * stencil(3) + 3 * stencil(2) - stencil(1)
        end do
        u = face(2) / face(1)
        p = face(4)**1.4_rp
        flux(i, k, :) = u * face + 0.1_rp * third
        flux(i, k, 2) = flux(i, k, 2) + p
      end do
    end do
    !$omp parallel do collapse(2) private(i)
    do f = 1, fields
      do k = 1, nz
        do i = 1, nx
          tendency(i, k, f) = flux(i, k, f) - flux(i + 1, k, f)
          state(i, k, f) = state(i, k, f) + dt * tendency(i, k, f)
        end do
      end do
    end do
  end subroutine
end program
