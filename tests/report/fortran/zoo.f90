! One loop a routine, each with a fate that the tests know.
module zoo
  implicit none
  interface
    subroutine elsewhere(x)
      real(8), intent(inout) :: x
    end subroutine elsewhere
  end interface
contains
  subroutine plain(n, a, b)
    integer :: n, i
    real(8) :: a(n), b(n)
    do i = 1, n
      a(i) = a(i) + 2 * b(i)
    end do
  end subroutine plain

  subroutine recurrence(n, a, b, c)
    integer :: n, i
    real(8) :: a(n), b(n), c(n)
    do i = 2, n
      c(i) = b(i) * 2
      a(i) = a(i - 1) * b(i) + 1
    end do
  end subroutine recurrence

  subroutine strided(a, b)
    real(8), intent(inout) :: a(:)
    real(8), intent(in) :: b(:)
    integer :: i
    do i = 1, size(a)
      a(i) = a(i) + 2 * b(i)
    end do
  end subroutine strided

  subroutine aliased(n, a, b)
    integer :: n, i
    real(8), pointer, contiguous :: a(:), b(:)
    do i = 1, n
      a(i) = a(i) + 2 * b(i)
    end do
  end subroutine aliased

  subroutine crowded(n, a, b, c, d, e, f, g, h)
    integer :: n, i
    real(8), pointer, contiguous, dimension(:) :: a, b, c, d, e, f, g, h
    do i = 1, n
      a(i) = e(i) + f(i)
      b(i) = f(i) + g(i)
      c(i) = g(i) + h(i)
      d(i) = h(i) + e(i)
    end do
  end subroutine crowded

  subroutine calling(n, a)
    integer :: n, i
    real(8) :: a(n)
    do i = 1, n
      a(i) = a(i) + 1
      call elsewhere(a(i))
    end do
  end subroutine calling

  subroutine printing(n, a)
    integer :: n, i
    real(8) :: a(n)
    do i = 1, n
      a(i) = a(i) + 1
      if (a(i) < 0) print *, i
    end do
  end subroutine printing

  subroutine zeroing(n, a)
    integer :: n, i
    real(8) :: a(n)
    do i = 1, n
      a(i) = 0
    end do
  end subroutine zeroing

  subroutine summing(n, a, total)
    integer :: n, i
    real(8) :: a(n), total
    do i = 1, n
      total = total + a(i)
    end do
  end subroutine summing

  subroutine leaving(n, a)
    integer :: n, i
    real(8) :: a(n)
    do i = 1, n
      if (a(i) < 0) exit
      a(i) = a(i) + 1
    end do
  end subroutine leaving

  subroutine short(a, b)
    real(8) :: a(3), b(3)
    integer :: i
    do i = 1, 3
      a(i) = a(i) * b(i)
    end do
  end subroutine short

  subroutine nest(n, a, b)
    integer :: n, i, j
    real(8) :: a(n, n), b(n, n)
    do j = 1, n
      do i = 1, n
        a(i, j) = a(i, j) * b(i, j)
      end do
    end do
  end subroutine nest

  subroutine threaded(n, a, b)
    integer :: n, i
    real(8) :: a(n), b(n)
    !$omp parallel do
    do i = 1, n
      a(i) = a(i) + 2 * b(i)
    end do
  end subroutine threaded

  subroutine threaded_nest(n, a, b)
    integer :: n, i, j
    real(8) :: a(n, n), b(n, n)
    !$omp parallel do private(i)
    do j = 1, n
      a(1, j) = b(1, j)
      do i = 2, n
        a(i, j) = a(i - 1, j) * b(i, j)
      end do
    end do
  end subroutine threaded_nest

  subroutine sections(n, a, b)
    integer :: n
    real(8) :: a(n, n), b(n, n)
    a(:, :) = a(:, :) * b(:, :)
  end subroutine sections

  subroutine step(a, i)
    real(8) :: a(*)
    integer :: i
    a(i) = a(i - 1) * 3 + 1
  end subroutine step

  subroutine inlining(n, a)
    integer :: n, i
    real(8) :: a(n)
    do i = 2, n
      call step(a, i)
    end do
  end subroutine inlining

  subroutine gamma_of(n, a)
    integer :: n, i
    real(8) :: a(n)
    do i = 1, n
      a(i) = gamma(a(i))
    end do
  end subroutine gamma_of

  subroutine indirect(n, map, a, b)
    integer :: n, i, map(n)
    real(8) :: a(*), b(n)
    do i = 1, n
      a(map(i)) = a(map(i)) + b(i)
    end do
  end subroutine indirect

  subroutine branching(n, a, b)
    integer :: n, i
    real(8) :: a(n), b(n)
    do i = 1, n
      if (b(i) > 0) then
        a(i) = a(i) / b(i)
      end if
    end do
  end subroutine branching

  subroutine waiting(x)
    real(8) :: x
    do while (x > 1)
      x = sqrt(x) - 1
    end do
  end subroutine waiting

  subroutine collapsed(n, a, b)
    integer :: n, i, j, k
    real(8) :: a(n, n, n), b(n, n, n)
    !$omp parallel do collapse(2) private(i)
    do k = 1, n
      do j = 1, n
        do i = 1, n
          a(i, j, k) = a(i, j, k) + b(i, j, k)
        end do
      end do
    end do
  end subroutine collapsed

  subroutine user(n, a, b)
    integer :: n
    real(8) :: a(n), b(n)
    call plain(n, a, b)
  end subroutine user
end module zoo
