program model
  implicit none
  integer, parameter :: n = 400
  real(8) :: a(0:n - 1, -2:n - 3), b(n, n)
  integer :: step
  a = 1
  b = 2
  do step = 1, 3
    a = a + sqrt(b)
    associate (view => a(0:n - 1, -2:n - 3))
      print *, view(5, 2:4)
    end associate
    a = a + sqrt(b)
    associate (view => a(:, :))
      associate (again => view)
        again(1, 7) = step
      end associate
    end associate
    b = b + sqrt(a)
    associate (whole => a)
      print *, whole(0, -2), b(1, 7)
    end associate
  end do
end program
