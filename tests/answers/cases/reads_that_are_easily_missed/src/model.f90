module fields
  real :: b(200000)
end module

subroutine allocation()
  use fields
  character(:), allocatable :: q
  do i = 1, size(b)
    m = mod(i, 7) + 2
    b(i) = sqrt(1.*m*i)
  end do
  allocate (character(len=m) :: q)
  print *, len(q)
end subroutine

subroutine constructor()
  use fields
  character(:), allocatable :: q
  do i = 1, size(b)
    m = mod(i, 7) + 2
    b(i) = sqrt(1.*m*i)
  end do
  q = 'abcdefghi'
  print *, '|', [character(m) :: q, q(2:)], '|'
end subroutine

subroutine own_index()
  use fields
  character(:), allocatable :: q
  do i = 1, size(b)
    m = mod(i, 7) + 2
    b(i) = sqrt(1.*m*i)
  end do
  print *, [(m, m = 1, 2)]
  print *, m
end subroutine

subroutine leaving(*, *)
  use fields
  character(:), allocatable :: q
  do i = 1, size(b)
    m = mod(i, 7) + 2
    b(i) = sqrt(1.*m*i)
  end do
  return m - 3
end subroutine

subroutine carried()
  use fields
  character(:), allocatable :: q
  m = 1
  do i = 1, size(b)
    block
      character(:), allocatable :: r
      allocate (character(m) :: r)
      b(i) = len(r)*sqrt(1.*i)
    end block
    m = mod(i, 7) + 2
  end do
  print *, sum(dble(b))
end subroutine

program model
  call allocation()
  call constructor()
  call own_index()
  call carried()
  call leaving(*10, *20)
  print *, 'plain return'
10 print *, 'first'
20 print *, 'second'
end program
