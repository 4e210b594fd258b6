subroutine physics(a, diag, wanted, n)
  real(8) :: a(n, n), diag(n, n)
  logical :: wanted
  do k = 1, 2
    do j = 1, n
      do i = 1, n
        a(i, j) = a(i, j)/2 + i
        if (wanted) diag(i, j) = a(i, j)
      end do
    end do
    if (wanted) diag = diag + 1
    do j = 1, 2
      if (wanted) print *, diag(j, j)
      print *, a(j, j)
    end do
  end do
end subroutine

subroutine difference(d, south, north, n)
  real(8) :: d(n, n - 1), south(n, n - 1), north(n, n - 1)
  d = north - south/2
end subroutine

subroutine carved(x, y, n)
  real(8) :: x(n, n), y(n, n)
  do j = 1, n/2
    do i = 1, n
      y(i, j) = y(i, j) + i
    end do
  end do
  x(:, :n/2) = 3
end subroutine

subroutine short(w, m)
  real(8) :: w(2)
  do i = 1, m
    w(i) = w(i) + i
  end do
end subroutine

subroutine flattened(a, n, points)
  integer :: points
  real(8) :: a(n, n)
  total = 0
  do i = 1, points
    total = total/2 + a(i, 1)
    a(i, 1) = total
  end do
end subroutine

subroutine shifted(new, old, n)
  real(8) :: new(n, n), old(n, n)
  do j = 2, n
    do i = 1, n
      new(i, j) = old(i, j - 1)/2 + j
    end do
  end do
end subroutine

subroutine count_large(a, found)
  real(8) :: a(20, 20)
  integer :: found
  found = 0
  do j = 1, 20
    do i = 1, 20
      if (a(i, j) > 9) found = found + 1
    end do
  end do
end subroutine

subroutine other_habits()
  real(8) :: h(20, 20), g(20, 20), first, r
  integer :: counts(400)
  common /row/ first, r(400)
  h = 1; g = 2; counts = 3; r = 4
  do it = 1, 3
    counts = counts + 1
    r = r + 1
    h = h + 4
    call count_large(h, counts(it))
    call clear(first, it + 1)
    associate (south => h(:, 1:19), north => h(:, 2:20))
      g(:, 2:) = g(:, 2:) + north*south
    end associate
  end do
  print *, counts(:4), r(:4), g(3, :4)
end subroutine

subroutine other_view()
  real(8) :: flat
  common /grid/ flat(800)
  flat(410) = flat(30) + 1
end subroutine

program model
  use handed_on
  real(8), allocatable, target :: u(:, :), d(:, :), none(:, :), spinup(:, :)
  real(8), pointer :: forcing(:, :), part(:, :)
  real(8) :: pool(400), w(400), e(20, 20), levels(20, 20, 2), p, q
  common /grid/ p(20, 20), q(20, 20)
  logical :: forced
  forced = command_argument_count() > 0
  n = 20
  m = merge(n, 1, forced)
  allocate (u(n, n), d(n, n), none(m, m), spinup(900, 900))
  forcing => spinup
  if (.not. forced) deallocate (spinup)
  u = 1; d = 0; pool = 2; w = 1; e = 1; levels = 4; p = 1; q = 2
  part => u(:, 3:9)
  do it = 1, 4
    none = it
    call physics(e, none, forced, n)
    call physics(e, d, .true., n)
    call flattened(e, n, n*n)
    call difference(d, u(:, 1:n - 1), u(:, 2:n), n)
    call carved(pool(1), pool(n*n/2 + 1), n)
    pool = pool + 1
    w = w/2
    call short(w, n*n)
    do j = 1, n
      do i = 1, n
        u(i, j) = u(i, j)/2 + d(i, j)
        if (forced) u(i, j) = u(i, j) + forcing(i, j)
      end do
    end do
    do j = 1, n - 1
      do i = 1, n
        d(i, j) = d(i + 1, j)/2
      end do
    end do
    d(:, :) = d + 1
    part = part + 1
    p = p + q
    call other_view()
    call shifted(levels(:, :, 1), levels(:, :, 1 + mod(it, 2)), n)
  end do
  call other_habits()
  call hand_on(m)
  print *, u(:, 4), d(n, :), e(:, 7), pool(::37), w(::41), p(10, :), none, levels(2, :, 1)
end program
