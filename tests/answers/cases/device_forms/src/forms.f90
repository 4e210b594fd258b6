module forms
  use fields
  implicit none
contains
  subroutine constants(a)
    real(8) :: a(n, n)
    real(8), parameter :: local(3) = [1, 2, 3]
    integer :: i, j
    do j = 1, n
      do i = 1, n
        a(i, j) = a(i, j)/2 + weights(mod(i, 3)) + local(mod(j, 3) + 1) + pairs(mod(i, 2) + 1)%second
      end do
    end do
    do j = 1, n
      do i = 1, n
        a(i, j) = a(i, j) + dot_product([1, 2, 3], [i, j, 1])
      end do
    end do
    do j = 1, n
      do i = 1, n
        a(i, j) = a(i, j) + weight(i)
      end do
    end do
  end subroutine

  subroutine optionals(a, by, more)
    real(8) :: a(:, :)
    real(8), optional :: by, more(:, :)
    integer :: i, j
    do j = 1, n
      do i = 1, n
        if (present(by)) then
          a(i, j) = scaled(a(i, j), by=by)
        else if (present(more)) then
          a(i, j) = a(i, j) + more(i, j)
        end if
      end do
    end do
  end subroutine

  subroutine components(s, is_cold)
    type(grid) :: s
    logical :: is_cold
    integer :: i, j
    rows: do j = 1, s%nx
      do i = 1, s % nx
        select case (mod(i + s%nx, 3))
        case (0)
          s%t(i, j) = s%t(i, j)/2 + u(i, j)
        case default
          if (s%t(i, j) > 99) cycle
          s%t(i, j) = s%t(i, j) + 1
        end select
      end do
    end do rows
    if (is_cold) s%ice = s%t
  end subroutine

  subroutine clauses(a, first, last)
    real(8) :: a(n, n), column(4), most
    integer :: first, last, i, j, k, found
    do i = first, last
      do j = last, first, -1
        a(i, j) = a(i, j) + i
      end do
    end do
    do j = 1, n
      k = 2*j
      do i = 1, n
        column = [(a(i, j) + k, k = 1, 4)]
        a(i, j) = column(2)/2
      end do
    end do
    do j = 1, n
      k = 2*j
      do i = 1, n
        a(i, j) = a(i, j) + k
      end do
    end do
    do j = 1, n
      if (j == first) cycle
      a(1, j) = a(1, j) + 1
    end do
    do k = 1, 1
      do j = 1, n
        if (j == first) cycle
        do i = 1, n
          a(i, j) = a(i, j) + k
        end do
      end do
    end do
    found = 0
    most = 0
    do j = first, last
      do i = first, last
        found = found + 1
        most = max(most, a(i, j))
      end do
    end do
    print *, found, most, any(a > 30), minval(a)
  end subroutine

  subroutine sections(steps)
    real(8), allocatable :: v(:, :, :), w(:, :, :)
    integer :: steps, step, k
    allocate (v(0:n, n, -1:7), w(0:n, n, -1:7))
    v = 1
    do step = 1, steps
      w(:, :, :) = v/2 + step
      v(1:n, :, :) = v(0:n - 1, :, :) + w(1:n, :, :)
      print *, v(5, 6, 7), v(2:3, step, 1), sum(eoshift(v(:, 4, step), 1))
      v(3, 2, step) = step
      do k = 1, 3
        print *, v(k, k, k)
      end do
    end do
  end subroutine

  subroutine swapped(steps)
    real(8), allocatable :: v(:, :), w(:, :), spare(:, :)
    integer :: steps, step
    allocate (v(n, n), w(n, n), source=1d0)
    do step = 1, steps
      w(:, :) = v/2 + step
      call move_alloc(v, spare)
      call move_alloc(w, v)
      call move_alloc(spare, w)
    end do
    print *, v(2, 3), w(4, 5)
  end subroutine

  subroutine pointers(steps)
    real(8), target :: levels(n, n, 2)
    real(8), pointer :: old(:, :), new(:, :)
    integer :: steps, step, i, j
    levels = 1
    do step = 1, steps
      old => levels(:, :, mod(step, 2) + 1)
      new => levels(:, :, 2 - mod(step, 2))
      do j = 1, n
        do i = 1, n
          new(i, j) = new(i, j)/2 + i
        end do
      end do
      levels = levels + 1
      if (old(2, 2) > 1d9) return
    end do
    print *, levels(7, 8, :)
  end subroutine

  subroutine in_common(steps)
    real(8) :: p, q
    integer :: m, steps, step, i, j
    common /block/ p(n, n), q(n, n), m
    m = n
    p = 1
    q = 2
    do step = 1, steps
      do j = 1, m
        do i = 1, m
          p(i, j) = p(i, j)/2 + q(i, j)*i
        end do
      end do
      print *, p(3, step)
    end do
  end subroutine

  subroutine host(steps)
    real(8), allocatable :: h(:, :)
    real(8) :: fixed(n, n), rate
    integer :: steps, step, i, j, k
    allocate (h(n, n), source=1d0)
    fixed = 2
    rate = 3
    do step = 1, steps
      do j = 1, n
        do i = 1, n
          h(i, j) = h(i, j)/2 + fixed(i, j)*rate
        end do
      end do
      do k = 1, n
        fixed(:, k) = fixed(:, k) + 1
      end do
      call internal()
    end do
  contains
    subroutine internal()
      h = h + fixed
      do k = 1, 2
        print *, h(k, 2)*rate
      end do
    end subroutine
  end subroutine

  subroutine sometimes(step)
    integer :: step
    external outside
    u = u/2 + step
    if (step == 2) call outside()
    u = u + 1
  end subroutine
end module

program model
  use forms
  implicit none
  real(8) :: a(n, n)
  integer :: step
  allocate (u(n, n), g%t(n, n))
  a = 1
  u = 2
  g%t = 3
  do step = 1, 4
    gain = step
    call constants(a)
    call optionals(a, by=3d0)
    call optionals(a, more=u)
    call optionals(a(1:n, n:1:-1), 2d0, u)
    call components(g, .false.)
    call clauses(a, 2, n - 1)
    call clauses(a, 9, 3)
    call sometimes(step)
  end do
  call sections(4)
  call swapped(3)
  call pointers(4)
  call in_common(4)
  call host(3)
  print *, a(:, 5), u(:, 3), g%t(:, 2)
end program
