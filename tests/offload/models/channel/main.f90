program channel
  use state
  use transport
  implicit none
  type(grid), target :: mesh
  type(flow) :: model
  real(8), allocatable :: dye(:, :)
  real(8), pointer :: spare(:, :)
  character(8) :: word
  integer :: steps, step, i
  call get_command_argument(1, word)
  read (word, *) steps
  model%grid => mesh
  model%drag = 0.25d0
  allocate (model%speed(24, 18), dye(24, 18), source=1d0)
  allocate (now(0:25, 18), later(0:25, 18), source=0d0)
  now(:, :) = reshape([(mod(13 * i, 17), i = 1, 26 * 18)], [26, 18])
  depth = [(2**mod(i, 3), i = 1, 18)]
  do step = 1, steps
    limit = 3 + step
    call model%slow_down()
    call carry(model%speed, now, later)
    spare => now; now => later; later => spare
    call stain()
    call report(step, model)
  end do
  print '(es24.15)', now(:, 7), dye(:, 3)
contains
  subroutine stain()
    dye = dye + model%speed / 4
  end subroutine
end program
