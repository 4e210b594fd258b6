module routines
contains
  subroutine column(x, n)
    real(8) :: x, w(n, 2)
    do i = 1, n
      w(i, 1) = x + i
      w(i, 2) = x - i
    end do
    do i = n, 1, -1
      x = 0.5d0*x + w(i, 1)/w(n + 1 - i, 2)
    end do
  end subroutine
  subroutine sweep(a, m, n)
    real(8) :: a(m)
    do j = 1, m
      call column(a(j), n)
    end do
  end subroutine
  pure subroutine scratch(x)
    real(8), intent(inout) :: x
    real(8) :: w(20000)
    do i = 1, 20000
      w(i) = x + i
    end do
    do i = 20000, 1, -1
      x = 0.999d0*x + 1d-3*w(i)
    end do
  end subroutine
end module
program model
  use routines
  real(8), allocatable :: a(:)
  a = [(j + 0.5d0, j = 1, 140000)]
  call sweep(a, 8 + command_argument_count(), 600000 + command_argument_count())
  call sweep(a, 400 + command_argument_count(), 1000 + command_argument_count())
  do j = 1, 2000
    call scratch(a(j))
  end do
  print *, sum(a(:2000))
end program
