!> Usage: drizzle [STEPS]. It fails if the model gains or loses water.
program drizzle
  use model_mod, only: forecast_type, run_model
  implicit none
  type(forecast_type) :: forecast
  character(32) :: argument
  integer :: steps, status

  steps = 72
  if (command_argument_count() > 0) then
    call get_command_argument(1, argument)
    read(argument, *, iostat=status) steps
    if (status /= 0 .or. steps < 0) error stop "usage: drizzle [STEPS]"
  end if

  call run_model(steps, forecast)
  print '(a, i0)', "steps     ", steps
  print '(a, i0)', "threads   ", forecast%threads
  print '(a, g0.4, a)', "rainfall  ", forecast%rainfall, " mm"
  print '(a, es22.16)', "checksum  ", forecast%checksum
  if (.not. forecast%water_error < 1.0d-12) error stop "water is not conserved"
end program drizzle
