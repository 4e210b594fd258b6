module routines
  implicit none
  integer, parameter :: n = 400000
  type started
    real(8) :: u(n)
    integer :: calls = 0
  end type
contains
  pure real(8) function deep(k)
    integer, intent(in) :: k
    real(8) :: big(n)
    integer :: i
    do i = 1, n
      big(i) = i + k
    end do
    deep = sum(big(::k))
  end function
  subroutine structure(k)
    integer :: k
    type(started) :: s
    s%calls = s%calls + 1
    s%u = k
    call show(s%u)
    print *, s%calls
  end subroutine
  subroutine others(k)
    integer :: k
    character(8*n) :: text
    text = 'x'
    print *, len_trim(text(k:))
    block
      real(8) :: inner(n)
      inner = k
      call show(inner + 1)
      inner = inner(n:1:-1)
      call show(inner)
    end block
  end subroutine
  subroutine show(a)
    real(8) :: a(:)
    print *, a(1), a(size(a))
  end subroutine
  subroutine scratch(x)
    real(8) :: x, w(20000)
    integer :: i
    do i = 1, 20000
      w(i) = x + i
    end do
    do i = 20000, 1, -1
      x = 0.5d0*x + w(i)
    end do
  end subroutine
  subroutine look_up(j, x)
    integer :: j, i
    real(8) :: x, table(20000)
    if (j == 1) then
      do i = 1, 20000
        table(i) = sqrt(dble(i))
      end do
    end if
    do i = 1, 20000
      x = 0.5d0*x + table(i)
    end do
  end subroutine
end module
program model
  use routines
  implicit none
  real(8) :: a(300)
  integer :: j
  a = [(j, j = 1, 300)]
  do j = 1, 2
    print *, deep(1000*j)
    call structure(j)
    call others(j)
  end do
  do j = 1, 300
    call scratch(a(j))
  end do
  print *, sum(a)
  do j = 1, 300
    call look_up(j, a(j))
  end do
  print *, sum(a)
end program
