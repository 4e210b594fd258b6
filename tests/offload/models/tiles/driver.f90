subroutine start()
  use mesh
  implicit none
  integer :: t, i, j
  allocate (world%tiles(3))
  do t = 1, 3
    world%tiles(t)%nx = 20 + t
    world%tiles(t)%ny = 16
    associate (own => world%tiles(t)%has, nx => world%tiles(t)%nx)
      allocate (own%heat(0:nx + 1, 0:17), own%next(0:nx + 1, 0:17), own%flow(0:nx + 1, 0:17), own%width(nx))
      own%heat(:, :) = reshape([((mod(7 * i * t + j, 11), i = 0, nx + 1), j = 0, 17)], [nx + 2, 18])
      own%width = 1
    end associate
  end do
end subroutine

subroutine advance(t)
  use mesh
  use kernels
  implicit none
  integer :: t
  if (use_library) then
    call library_spread(world%tiles(t)%has%heat, size(world%tiles(t)%has%heat))
  else
    call spread_heat(world%tiles(t)%nx, world%tiles(t)%ny, dt, world%tiles(t)%has%heat, world%tiles(t)%has%flow, &
                     world%tiles(t)%has%next)
  end if
end subroutine

program tiled
  use mesh
  use kernels
  implicit none
  character(8) :: word
  integer :: steps, step, t
  real(8) :: edge
  call get_command_argument(1, word)
  read (word, *) steps
  call start()
  step = 0
  stepping: do
    step = step + 1
    use_library = step == 2
    dt = 1
    do t = 1, size(world%tiles)
      call find_step(world%tiles(t)%nx, world%tiles(t)%ny, world%tiles(t)%has%heat, world%tiles(t)%has%width, dt, edge)
      if (t > 1) call share_edge(world%tiles(t - 1)%has%heat, world%tiles(t)%has%heat)
    end do
    do t = 1, size(world%tiles)
      call advance(t)
    end do
    print '(2es24.15)', dt, edge
    if (step == steps) exit stepping
  end do stepping
  print '(es24.15)', (world%tiles(t)%has%heat(:, 5), t = 1, 3)
end program
