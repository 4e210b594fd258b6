module choices
  implicit none
  integer, parameter :: m = 44, levels = 30
  integer :: method
end module
subroutine limit(tilt, memory)
  use choices
  implicit none
  real(8) :: tilt(m,m), memory(m,m)
  integer :: i, j
  if (method == 2) then
    do j = 1, m
      do i = 1, m
        if (tilt(i,j) > 1.3d0) memory(i,j) = tilt(i,j)
      end do
    end do
    do j = 1, m
      do i = 1, m
        if (tilt(i,j) > 0.3d0) tilt(i,j) = min(tilt(i,j), memory(i,j))
      end do
    end do
  else
    do j = 1, m
      do i = 1, m
        tilt(i,j) = tilt(i,j)/(1 + tilt(i,j)**2)
      end do
    end do
  end if
end subroutine
subroutine mixing(rho, coef)
  use choices
  implicit none
  real(8) :: rho(m,m,levels), coef(m,m,levels), tilt(m,m), memory(m,m)
  integer :: i, j, k
  memory = 0
  do k = levels, 2, -1
    do j = 1, m
      do i = 1, m
        tilt(i,j) = abs(rho(i,j,k) - rho(i,j,k-1))
      end do
    end do
    call limit(tilt, memory)
    do j = 1, m
      do i = 1, m
        coef(i,j,k) = 0.5d0*coef(i,j,k) + tilt(i,j)
      end do
    end do
  end do
end subroutine
program option_carries_state
  use choices
  implicit none
  real(8) :: rho(m,m,levels), coef(m,m,levels)
  integer :: i, step
  method = 2 + command_argument_count()
  rho = reshape([(mod(i*7, 13)*0.2d0, i = 1, m*m*levels)], shape(rho))
  coef = 0
  do step = 1, 3
    call mixing(rho, coef)
  end do
  print '(a,es25.17)', 'checksum', sum(coef)
end program
