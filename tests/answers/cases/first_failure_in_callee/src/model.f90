module checks
  implicit none
contains
  subroutine column(h, j)
    real(8) :: h(:)
    integer :: j
    if (any(h < 0)) then
      print *, 'negative depth in column', j
      stop 3
    end if
    h = sqrt(h) + 1
  end subroutine
end module
program p
  use checks
  real(8) :: h(300,300)
  h = 2
  h(5,90:) = -1
  do j = 1, 300
    call column(h(:,j), j)
  end do
end program
