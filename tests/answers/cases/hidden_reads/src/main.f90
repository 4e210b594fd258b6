program main
  implicit none
  integer, parameter :: n = 200000
  real :: b(n)
  call length_of_an_allocation()
  call length_of_a_constructor()
  call index_of_a_constructor()
  call length_from_the_last_iteration()
contains
  subroutine length_of_an_allocation()
    character(:), allocatable :: text
    integer :: i, m
    do i = 1, n
      m = mod(i, 7) + 2
      b(i) = sqrt(1. * m * i)
    end do
    allocate (character(m) :: text)
    print *, len(text), b(5)
  end subroutine

  subroutine length_of_a_constructor()
    character(9) :: word
    integer :: i, m
    word = 'abcdefghi'
    do i = 1, n
      m = mod(i, 7) + 2
      b(i) = sqrt(1. * m * i)
    end do
    print *, [character(len=m) :: word, word], b(5)
  end subroutine

  subroutine index_of_a_constructor()
    integer :: i, m
    do i = 1, n
      m = mod(i, 7) + 2
      b(i) = sqrt(1. * m * i)
    end do
    print *, [(m, m = 1, 2)]
    print *, m, b(5)
  end subroutine

  subroutine length_from_the_last_iteration()
    integer :: i, m
    m = 1
    do i = 1, n
      block
        character(:), allocatable :: text
        allocate (character(m) :: text)
        b(i) = len(text) * sqrt(1. * i)
      end block
      m = mod(i, 7) + 2
    end do
    print *, sum(dble(b))
  end subroutine
end program
