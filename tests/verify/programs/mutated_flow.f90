module flow_mod
  implicit none
  type node
    real, pointer :: p(:) => null()
    real, allocatable :: h(:)
    integer :: n = 0
  end type
  integer :: ticks = 0, edge = 2
  real, target :: pool(6) = [1., 2., 3., 4., 5., 6.]
contains
  integer function tick()
    ticks = ticks + 1
    tick = ticks
  end function
  recursive function fall(k) result(f)
    integer, intent(in) :: k
    integer :: f, part
    part = k
    f = 1
    if (k <= 1) return
    f = fall(k - 1)
    f = f * part
  end function
  subroutine links(x, y)
    type(node), intent(inout) :: x
    real, intent(out), allocatable :: y(:)
    real :: s, t
    integer :: i, j, status
    x%p => pool(2:5)
    s = pool(2)
    x%p(1) = 9
    t = pool(2)
    allocate(x%h(0:3), source=s, stat=status)
    x%n = size(x%h)
    y = x%h + t
    forall (i = 2:4) y(i) = y(i - 1) * i
    associate (first => y(1), copy => (y(2)))
      y(2) = 0
      first = copy + s
    end associate
    block
      real :: s
      s = t / 2
      y(3) = y(3) + s
    end block
    rows: do j = 1, 3
      do i = 1, 4
        if (i > j) cycle rows
        if (y(i) > 50) exit rows
        y(i) = y(i) + j
      end do
    end do rows
    i = tick()
    j = tick()
    y(4) = s + i - j + status
    deallocate(x%h)
  end subroutine
  subroutine words(line, count)
    character(len=*), intent(inout) :: line
    integer, intent(out) :: count
    character(len=4) :: head, parts(2)
    integer :: i, k
    namelist /given/ k
    head = line(1:3) // "!"
    parts = [character(len=4) :: "ab", "cde"]
    k = 1
    i = k
    write(line, "(a)") "&given k=5 /"
    read(line, nml=given)
    count = k + i
    write(line, fmt="(a, i2, a)") head, count, parts(2)(2:3)
    i = 0
10  i = i + 1
    count = count * 2
    if (i < edge) goto 10
    do while (count > 9)
      count = count - 7
    end do
  end subroutine
  subroutine threads(a, n, total)
    integer, intent(in) :: n
    integer, intent(inout) :: a(n), total
    integer :: i, t
    !$omp parallel num_threads(3) private(t)
    t = 2
    !$omp do reduction(+:total)
    do i = 1, n
      a(i) = a(i) * t
      total = total + a(i)
    end do
    !$omp single
    print *, total
    !$omp end single
    !$omp atomic
    total = total + 1
    !$omp end parallel
  end subroutine
end module
subroutine twice(x)
  real :: x, u, v
  equivalence (u, v)
  u = 1
  x = x + v
  entry once(x)
  v = 3
  x = x * u
end subroutine
program main
  use flow_mod
  implicit none
  type(node) :: x
  real, allocatable :: y(:)
  character(len=20) :: line = "hello"
  integer :: count, a(5) = [1, 2, 3, 4, 5]
  call links(x, y)
  call words(line, count)
  call threads(a, 5, count)
  call twice(y(1))
  call once(y(2))
  print *, y, x%n, pool, line, count, a, fall(4), allocated(x%h)
end program
