module state
  implicit none
  integer :: now, rank = 0, other = 0
  real(8) :: gain = 0.9d0, nan, zero
  real(8), parameter :: weights(3) = (/ 0.6d0, 0.3d0, 0.8d0 /)
  integer, parameter :: gx = 160, gy = 119
  real(8), target :: g1(gx, gy)
end module
subroutine checksum(a, n)
  implicit none
  integer :: n, i
  real(8) :: a(n)
  integer(8) :: bits, hash
  hash = 0
  do i = 1, n
    bits = transfer(a(i), bits)
    hash = mod(31*hash + ishft(bits, -32) + 7*ibits(bits, 0, 32), 1000000000039_8)
  end do
  write (6, *) hash, a(n/2)
end subroutine
module step9_mod
contains
  subroutine step9(nx, ny, it, a, b, wanted)
    use names_lib
    implicit none
    real(8) :: t, u, peak, total
    integer :: i, j, k, kount
    integer :: nx, ny, it
    real(8), intent(inout) :: a(nx, ny)
    real(8), intent(in) :: b(nx, ny)
    logical :: wanted
    t = 0.5d0
    u = 0.25d0
    peak = 0
    total = 0
    kount = 0
    i = 0
    j = 0
    k = 0
    do j = 1, ny
      do i = 1, nx
        if (wanted) a(i, j) = 0.5d0*a(i, j) + 0.4d0*b(i, j)
      end do
    end do
    do j = 2, (ny - 1)*(it - 2)
      do i = 2, (nx - 1)*(it - 2)
        a(i, j) = 0.55d0*(smoothed(a(i, j))) - 0.27d0*(a(i, j)/(it + 0.7d0))
      end do
    end do
  end subroutine
end module
module step6_mod
contains
  subroutine step6(nx, ny, it, a)
    use state, only: g1
    use step9_mod
    implicit none
    real(8) :: t, u, peak, total
    integer :: i, j, k, kount
    integer :: nx, ny, it
    real(8), intent(inout) :: a(:, :)
    real(8) :: w8(nx)
    t = 0.5d0
    u = 0.25d0
    peak = 0
    total = 0
    kount = 0
    i = 0
    j = 0
    k = 0
    do j = 1, ny
      do i = 1, nx
        w8(i) = 0.58d0*(g1(i, j)/(1 + g1(i, j)**2)) - 0.36d0*(merge(g1(i, j), g1(i, j), i > j)) + &
            0.29d0*(a(i, j))
      end do
      do i = 2, nx
        w8(i) = 0.6d0*w8(i) + w8(i - 1)/3
      end do
      do i = 1, nx
        a(i, j) = 0.5d0*a(i, j) + 0.4d0*w8(i)
      end do
    end do
    if (it == 1) then
      call step9(nx, ny, it, g1, a(1:nx, 1:ny), .true.)
    else
      call step9(nx, ny, it, g1, a, .true.)
    end if
  end subroutine
end module
program model
  use state
  use step6_mod, only: step6
  implicit none
  real(8) :: t, u, peak, total
  integer :: i, j, k, kount
  integer :: it
  integer, parameter :: nx = gx, ny = gy
  character(len=40) :: text
  real(8) :: h2(0:nx - 1, 0:ny - 1)
  real(8) :: c3(160, 119), c4(160, 119)
  common /c3_block/ c3, c4
  character(len=8) :: tag
  text = '0,NaN'
  read (text, *) zero, nan
  t = 0.5d0
  u = 0.25d0
  peak = 0
  total = 0
  kount = 0
  i = 0
  j = 0
  k = 0
  do 50 j = 1, ny
    do i = 1, nx
      g1(i, j) = mod(3*i + j*(j + 0) + 5*rank, 23)/25d0
      h2(i - 1, j - 1) = mod(5*i + j*(j + 1) + 5*rank, 23)/25d0
      c3(i, j) = mod(7*i + j*(j + 2) + 5*rank, 23)/25d0
      c4(i, j) = mod(9*i + j*(j + 3) + 5*rank, 23)/25d0
    end do
  50 continue
  do it = 1, 3
    now = it
    do j = 1, ny
      do i = 1, nx
        g1(i, j) = 0.6d0*g1(i, j) + sqrt(abs(c3(i, j)) + 0.1d0)/(3 + c3(i, j)**2)
      end do
    end do
    do j = 1, ny
      do i = 1, nx
        tag = 'dry'
        if (c4(i, j) > 0.4d0) tag = trim(tag) // 'ish'
        c3(i, j) = 0.5d0*c3(i, j) + 0.4d0*(0.1d0*len_trim(tag))
      end do
    end do
    write (6, *) g1(2:3, 1:7:3)
    if (it == 1) then
      call step6(nx, ny, it, c4)
    else
      call step6(nx, ny, it, c4)
    end if
    do j = 1, ny
      do i = 1, nx
        g1(i, j) = 0.6d0*g1(i, j) + sqrt(abs(c4(i, j)) + 0.1d0)/(3 + c4(i, j)**2)
      end do
    end do
  end do
  call checksum(g1(1, 1), nx*ny)
  call checksum(h2(0, 0), nx*ny)
  call checksum(c3(1, 1), nx*ny)
  call checksum(c4(1, 1), nx*ny)
end program
