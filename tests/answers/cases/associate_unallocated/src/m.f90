module physics
  implicit none
  type state
    real(8), allocatable :: t(:), ice(:)
  end type
contains
  subroutine relax(s, n, cold)
    type(state) :: s
    integer :: n, i
    logical :: cold
    do i = 1, n
      s%t(i) = sqrt(s%t(i) + i) + sin(s%t(i))
    end do
    if (cold) then
      do i = 1, n
        s%ice(i) = sqrt(s%t(i) + i) + sin(s%t(i))
      end do
    end if
  end subroutine
end module
program m
  use physics
  type(state) :: s
  logical :: cold
  cold = command_argument_count() > 0
  allocate(s%t(20000))
  if (cold) allocate(s%ice(20000))
  s%t = 1
  do k = 1, 10
    call relax(s, 20000, cold)
  end do
  print '(2f14.5)', s%t(1), s%t(20000)
end program
