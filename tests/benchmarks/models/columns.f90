! One loop over blocks of columns, round a call of the physics.
module physics_mod
  implicit none
contains
  subroutine condense(used, width, levels, t, q, rain)
    integer, intent(in) :: used, width, levels
    real(8), intent(inout) :: t(width, levels), q(width, levels)
    real(8), intent(out) :: rain(width)
    real(8) :: excess(width)
    integer :: i, k
    rain = 0
    do k = 1, levels
      do i = 1, used
        excess(i) = 0.1d0 * max(q(i, k) - saturation(t(i, k)), -0.1d0 * rain(i))
      end do
      do i = 1, used
        t(i, k) = t(i, k) + 2500 * excess(i) - 0.01d0
        q(i, k) = q(i, k) - excess(i)
        rain(i) = rain(i) + excess(i)
      end do
    end do
  end subroutine

  real(8) function saturation(t)
    real(8), intent(in) :: t
    saturation = 0.0038d0 * exp(17.27d0 * (t - 273) / (t - 36))
  end function

  subroutine physics(points, width, levels, t, q, rain)
    integer, intent(in) :: points, width, levels
    real(8), intent(inout) :: t(:, :, :), q(:, :, :), rain(:, :)
    integer :: first, at, used
    !$omp parallel do private(at, used)
    do first = 1, points, width
      at = (first - 1) / width + 1
      used = min(width, points - first + 1)
      call condense(used, width, levels, t(:, :, at), q(:, :, at), rain(:, at))
    end do
  end subroutine
end module

program columns
  use physics_mod
  implicit none
  real(8), allocatable :: t(:, :, :), q(:, :, :), rain(:, :)
  integer :: width, blocks, i, step, steps
  read *, steps
  width = 32 + command_argument_count()
  blocks = 256
  t = reshape([(260 + mod(i, 41), i = 1, width * 90 * blocks)], [width, 90, blocks])
  q = 0 * t + 0.01d0
  allocate(rain(width, blocks))
  do step = 1, steps
    call physics(width * blocks - 5, width, 90, t, q, rain)
  end do
  print *, sum(t), sum(rain)
end program
