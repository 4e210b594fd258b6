module handed_on
  implicit none
contains
  subroutine work(a, rate, on)
    real(8) :: a(400), rate
    logical :: on
    integer :: i
    do i = 1, 400
      if (on) a(i) = a(i)*rate
      a(i) = a(i) + 1
    end do
  end subroutine

  subroutine perhaps(a, rate)
    real(8) :: a(400)
    real(8), optional :: rate
    call work(a, rate, present(rate))
  end subroutine

  subroutine through_pointers(a, b)
    real(8), target :: a(400), b(400)
    real(8), pointer :: x(:), y(:)
    integer :: i
    x => a
    y => b
    do i = 1, 399
      x(i) = y(i + 1)/2 + i
    end do
  end subroutine

  subroutine hand_on(level)
    integer :: level
    real(8), target :: w(400, 2)
    w = 1
    call perhaps(w(:, 1))
    call through_pointers(w(:, 1), w(:, level))
    print *, w(5:9, 1)
  end subroutine
end module
