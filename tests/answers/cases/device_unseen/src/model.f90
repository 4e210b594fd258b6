module state
  implicit none
  real(8), allocatable :: u(:, :)
  real(8) :: result_only(20, 20)
  real(8), private :: hidden(20, 20) = 1
contains
  subroutine advance(x)
    real(8) :: x(20, 20)
    hidden = hidden + 1
    x = x/2 + hidden
  end subroutine

  subroutine rarely(step)
    integer :: step
    if (step == 3) call regrid()
  end subroutine
end module

program model
  use state
  implicit none
  real(8) :: given(20, 20), kept(20, 20)
  integer :: step
  allocate (u(20, 20))
  u = 1; given = 2; kept = 3
  call remember(kept)
  do step = 1, 5
    u = u/2 + step
    kept = kept + u(:20, :20)
    call advance(given)
    if (step == 2) call solve(given)
    if (step == 4) call use_remembered()
    call rarely(step)
  end do
  do step = 1, 3
    result_only = step
  end do
  call report()
  print *, given(2, :3), kept(:3, 1)
end program
