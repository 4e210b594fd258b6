subroutine thirds(a, n)
  real(8) :: a(n)
  do i = 1, n
    a(i) = i/3d0 + sqrt(dble(i))
  end do
end subroutine
