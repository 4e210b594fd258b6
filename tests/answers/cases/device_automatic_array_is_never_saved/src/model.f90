subroutine by_flag(n, a)
  implicit none
  integer :: n, i, j
  real(8) :: a(200, 200), work(n, n)
  do j = 1, 200
    do i = 1, 200
      work(i, j) = sqrt(a(i, j) + n)/(1 + a(i, j)**2)
    end do
  end do
  print *, work(2, 3)
  do j = 1, 200
    do i = 1, 200
      a(i, j) = a(i, j)/2 + work(j, i)/(2 + a(i, j)**2)
    end do
  end do
end subroutine

recursive subroutine by_save(n, a)
  implicit none
  integer :: n, i, j
  real(8) :: a(200, 200), work(n, n)
  save
  do j = 1, 200
    do i = 1, 200
      work(i, j) = sqrt(a(i, j) + n)/(1 + a(i, j)**2)
    end do
  end do
  print *, work(2, 3)
  do j = 1, 200
    do i = 1, 200
      a(i, j) = a(i, j)/2 + work(j, i)/(2 + a(i, j)**2)
    end do
  end do
end subroutine

subroutine by_unseen_size(n, a)
  use sizes
  implicit none
  integer :: n, i, j
  real(8) :: a(200, 200), work(width, width)
  do j = 1, 200
    do i = 1, 200
      work(i, j) = sqrt(a(i, j) + n)/(1 + a(i, j)**2)
    end do
  end do
  print *, work(2, 3)
  do j = 1, 200
    do i = 1, 200
      a(i, j) = a(i, j)/2 + work(j, i)/(2 + a(i, j)**2)
    end do
  end do
end subroutine

program model
  use sizes
  implicit none
  real(8) :: u(200, 200)
  integer :: step
  u = 1
  do step = 1, 3
    width = 200 + step
    call by_flag(200 + step, u)
    call by_save(210 + step, u)
    call by_unseen_size(step, u)
  end do
  print *, u(3, 4)
end program
