module physics
  implicit none
contains
  elemental real function saturation(t)
    real, intent(in) :: t
    saturation = 611.2*exp(17.67*(t - 273.15)/(t - 29.65))
  end function
  subroutine step(t, q, c, n)
    integer :: n, i, j
    real :: t(n), q(n), c(n/100,100)
    do i = 1, n
      q(i) = (t(i)/300)**0.286 + log(t(i))
    end do
    call show(q, n)
    q = exp(-t/100)
    call show(q, n)
    do i = 1, n
      q(i) = saturation(t(i))
    end do
    call show(q, n)
    q = saturation(t + 1)
    call show(q, n)
    do j = 1, 100
      do i = 1, n/100
        c(i,j) = exp(t(i)/(100 + j))
      end do
    end do
    call show(c, size(c))
  end subroutine
  subroutine show(q, n)
    integer :: n
    real :: q(n)
    print *, sum(int(transfer(q, [0]), 8))
  end subroutine
end module
program p
  use physics
  implicit none
  real, allocatable :: t(:), q(:), c(:,:)
  integer :: n, i
  read *, n
  t = [(250 + i*0.003, i = 1, n)]
  allocate(q(n), c(n/100,100))
  call step(t, q, c, n)
end program
