program model; implicit none; integer, parameter :: n = 400
  real(8), allocatable :: a(:, :), b(:, :); real(8) :: t, peak; integer :: i, j; allocate (a(n, n), b(n, n)); b = 1
  t = 2; do j = 1, n; do i = 1, n; a(i, j) = sqrt(real(i + t*j, 8)); end do; end do; do j = 2, n ! two nests
    do i = 1, n; t = a(i, j) - a(i, j - 1); b(i, j) = t/3; end do; end do; print *, 'it''s; ! ', b(7, 9), t
  ! The second nest on this line must stay serial, and the counter of the first is needed.
  do j = 1, n; do i = 1, n; a(i, j) = a(i, j)/(1 + b(i, j)); end do; end do; print *, j; do j = 2, n; do i = 2, n; &
    b(i, j) = b(i - 1, j - 1)/2 + a(i, j); end do; end do
  peak = -1; do j = 1, n; do i = 1, n; t = b(i, j)/a(i, j); peak = max(peak, t); end do; end do; print *, peak
  do j = 1, n; do i = 1, n; t = b(i, j)/3; if (t > 20) then; print *, i, j; stop 3; end if; a(i, j) = t; end do; end do
end program
