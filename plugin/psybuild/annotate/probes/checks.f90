! Follows counters.f90 in a file that has claims to check. Such a build is serial.
!
! Events: 1 a loop starts, 2 its next iteration, 3 it reads the address, 4 it writes it, 5 it ends.
! A table remembers the first million addresses of each run of the loop, with the iteration that used each.
subroutine NAME_use(event, slot, address)
  implicit none
  integer, parameter :: long = selected_int_kind(18), room = 2097143
  integer, intent(in) :: event, slot
  integer(long), intent(in) :: address
  interface
    subroutine NAME(event, slot)
      integer, intent(in) :: event, slot
    end subroutine
  end interface
  ! Of each entry: the address, the first iteration to use it, and 1 if it is written.
  integer(long), allocatable, save :: table(:, :)
  integer(long), save :: iteration = 0, first = 0, used = 0
  integer, save :: active = 0, broken = 0
  integer(long) :: at
  if (event == 1 .and. active == 0) then
    if (.not. allocated(table)) allocate(table(3, 0:room - 1), source=0_long)
    active = slot
    first = iteration + 1
    used = 0
    broken = 0
  end if
  if (slot /= active .or. event == 1) return
  if (event == 2) then
    iteration = iteration + 1
  else if (event == 5) then
    call NAME(6 + broken, slot)
    active = 0
  else
    at = modulo(modulo(address, int(room, long)) * 40503, int(room, long))
    do while (table(2, at) >= first .and. table(1, at) /= address)
      at = modulo(at + 1, int(room, long))
    end do
    if (table(2, at) >= first) then
      if (table(2, at) /= iteration .and. (event == 4 .or. table(3, at) == 1)) broken = 1
      if (event == 4) table(3, at) = 1
    else if (used < 1000000) then
      used = used + 1
      table(:, at) = [address, iteration, event - 3_long]
    end if
  end if
end subroutine

subroutine NAME_distinct(slot, values, count)
  implicit none
  integer, parameter :: long = selected_int_kind(18)
  integer, intent(in) :: slot, count
  integer(long), intent(in) :: values(*)
  interface
    subroutine NAME_use(event, slot, address)
      import
      integer, intent(in) :: event, slot
      integer(long), intent(in) :: address
    end subroutine
  end interface
  integer :: at
  call NAME_use(1, slot, 0_long)
  do at = 1, count
    call NAME_use(2, slot, 0_long)
    call NAME_use(4, slot, values(at))
  end do
  call NAME_use(5, slot, 0_long)
end subroutine
