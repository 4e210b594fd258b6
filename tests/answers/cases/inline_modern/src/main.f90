program main
  use kinds
  use lib
  use state, only: cursor, calls
  implicit none
  integer, parameter :: n = 600, m = 400
  real(wp), allocatable :: a(:, :), b(:, :), v(:), copy(:)
  real(wp) :: small(5, 2, 3), w(-3:8), s, gain
  type(cell) :: cells(4)
  integer :: i, j, k, count
  character(8) :: word

  allocate (a(0:n - 1, m), b(n, m), copy(1))
  gain = -1
  do j = 1, m
    do i = 1, n
      a(i - 1, j) = clip(sin(real(i * j, wp)) * 50, 30.0_wp) + half(real(j, wp))
      b(i, j) = half(i) + twice(twice(a(i - 1, j)))
    end do
  end do
  do j = 1, m
    call axpy(n - 1, 0.5_wp * j, a(1:, j), b(2, j))
    call smooth(b(:, j), n)
  end do
  call relax()
  print '(3es24.16)', sum(a), sum(b), norm(b(2:9:2, ::50))

  w = [(i * i, i = -3, 8)]
  call shift(w)
  call shift(w(7:-1:-2))
  call reverse(w(0:))
  k = 2
  call step_on(w(k), k)
  call step_on(w(cursor), k)
  call moved_bounds(w, k)
  call by_value(k, w(-2))
  call describe('literal', w(3))
  word = 'word'
  if (k > 2) call describe(word, w(0:))
  print *, k, cursor, name_length(word), name_length('ab  '), name_length(word(2:5))

  s = 2
  count = 0
  call maybe(s)
  call maybe(s, offset=w)
  call maybe(count=count, scale=0.5_wp, x=s)
  call masks(w(1:5), 3)
  call masks(cells%mass, 1)
  call shift(cells%mass)
  do i = 1, half(8)
    call tidy(cells(i))
    call cells(i)%drain(0.1_wp * i)
  end do
  print '(4es24.16)', s, w, cells%mass, cells%flux(0)

  call grow(v, 3)
  call shift(v)
  call whole(w, copy)
  print *, lbound(v), lbound(copy), count
  call rebase(w, copy)
  call fill5(small(1, 1, 1))
  call fill5(small(:, :, 2))
  small(:, :, 3) = twice(small(:, :, 1))
  call outer(small(:, :, 3), 5, 2)
  k = counted()
  k = k + counted() * 10
  do while (half(k) > 2)
    k = half(k)
  end do
  print *, lbound(copy), k, calls
  print '(4es24.16)', v, small, gain
contains
  subroutine relax()
    integer :: i, j
    do j = 1, m
      do i = 1, n
        b(i, j) = b(i, j) + local(a(i - 1, j))
      end do
    end do
  end subroutine

  real(wp) function local(x)
    real(wp), intent(in) :: x
    local = gain * sqrt(abs(x))
  end function
end program
