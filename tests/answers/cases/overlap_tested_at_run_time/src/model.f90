module steps
  implicit none
  integer, parameter :: n = 30000
  type level
    real(8), allocatable :: u(:)
  end type
  real(8), target :: kept(n)
contains
  subroutine shaped(new, old, extra)
    real(8) :: new(:), old(:)
    real(8), optional :: extra(:)
    integer :: i, size, loc
    size = ubound(new, 1)
    loc = 1
    do i = 1, size - loc
      new(i) = old(i + 1)/2 + sqrt(old(i))
      if (present(extra)) new(i) = new(i) + extra(i + 1)
    end do
  end subroutine
  subroutine open_ended(new, old, m)
    real(8) :: new(*), old(1)
    integer :: i, m
    do i = 1, m - 1
      new(i) = old(i + 1)/2 + sqrt(old(i))
    end do
  end subroutine
  subroutine structures(new, old)
    type(level) :: new, old
    integer :: i
    do i = 1, n - 1
      new%u(i) = old%u(i + 1)/2 + sqrt(old%u(i))
    end do
  end subroutine
  subroutine part_and_whole(u, whole)
    real(8) :: u(n)
    type(level) :: whole
    integer :: i
    do i = 1, n - 1
      u(i) = whole%u(i + 1)/2 + sqrt(whole%u(i))
    end do
  end subroutine
  subroutine from_module(new)
    real(8) :: new(n)
    integer :: i
    do i = 1, n - 1
      new(i) = kept(i + 1)/2 + sqrt(kept(i))
    end do
  end subroutine
  subroutine through(new, old)
    real(8) :: new(n), old(n)
    call inner()
    call whole_arrays(new(:n - 1), old(2:))
  contains
    subroutine inner()
      integer :: i
      do i = 1, n - 1
        new(i) = old(i + 1)/2 + sqrt(old(i))
      end do
    end subroutine
  end subroutine
  subroutine whole_arrays(new, old)
    real(8) :: new(:), old(:)
    new = old/2 + sqrt(old)
  end subroutine
  subroutine two_loops(a, b, c, d)
    real(8) :: a(n), b(n), c(n), d(n)
    integer :: i
    do i = 1, n
      a(i) = sqrt(b(i)) + i
    end do
    do i = 1, n
      c(i) = sqrt(d(n + 1 - i)) + i
    end do
  end subroutine
end module
program p
  use steps
  implicit none
  real(8), allocatable, target :: u(:,:), pool(:)
  real(8), pointer :: first(:), second(:)
  type(level) :: levels(2)
  integer :: i, other
  allocate(u(n,4), pool(2*n), levels(1)%u(n), levels(2)%u(n))
  u = reshape([(1d0*i, i = 1, 4*n)], shape(u))
  pool = [(1d0*i, i = 1, 2*n)]
  levels(1)%u = u(:,1)
  levels(2)%u = u(:,2)
  kept = u(:,3)
  do other = 1, 2
    call shaped(u(:,1), u(:,other))
    call shaped(u(:,1), u(:,3), u(:,other))
    call shaped(u(n:1:-1,1), u(:,other))
    call open_ended(pool(2), pool(1 + n*(other - 1)), n - 1)
    call structures(levels(1), levels(other))
    call part_and_whole(levels(1)%u, levels(other))
    first => u(:,1)
    second => u(:,other)
    call through(first, second)
    if (other == 1) second => kept
    call from_module(second)
    call two_loops(u(:,1), u(:,3), u(:,4), u(:,other))
    print *, sum(u), sum(pool), sum(levels(1)%u), sum(kept)
  end do
end program
