! Each file that has probes gets a copy, with its own NAME, KEY, SLOTS and PATH. Keep each statement on one line.
!
! A process counts in a file of its own, which it maps into memory. So there is nothing to link and no Fortran I/O,
! and the counts survive any way of stopping. psybuild/search/counts.py reads the file, which is 64-bit words:
!   1 the next free word, 2 the depth of the stack, 3 and 4 the times of the start and of the last event
!   17 on: the stack of running loops, each as its record, its start and the time of the loops inside it
!   2049 on: records, each as its key, its length, calls, time, own time, forks, broken claims and an off switch;
!            then, in one that counts threads' time, a cache line for each thread
recursive subroutine NAME(event, slot)
  use, intrinsic :: iso_c_binding
  !$ use omp_lib
  implicit none
  integer, intent(in) :: event, slot
  interface
    subroutine NAME_record(slot, lines, at)
      import
      integer, intent(in) :: slot, lines
      integer(c_int64_t), intent(inout) :: at
    end subroutine
    function NAME_now()
      import
      integer(c_int64_t) :: NAME_now
    end function
    subroutine NAME_leave(w, depth)
      import
      integer(c_int64_t), intent(inout) :: w(*)
      integer(c_int64_t), value :: depth
    end subroutine
  end interface
  integer(c_int64_t), save, volatile :: records(0:SLOTS) = 0
  integer(c_int64_t), pointer, contiguous :: w(:)
  integer(c_int64_t) :: base, at, depth, top
  integer :: what, thread, lines
  common /psy_probes/ base
  at = records(slot)
  if (at < 0) return
  what = mod(event, 10)
  thread = 0
  lines = 0
  !$ if (omp_get_level() /= event / 10) return
  !$ thread = int(omp_get_thread_num())
  if (thread > 0 .and. what /= 3 .and. what /= 4) return
  if (at == 0) then
    !$ if (what == 3) lines = int(max(omp_get_num_threads(), omp_get_max_threads()))
    !$omp critical (psy_probes_lock)
    at = records(slot)
    if (at == 0) call NAME_record(slot, lines, at)
    records(slot) = at
    !$omp end critical (psy_probes_lock)
    if (at < 0) return
  end if
  call c_f_pointer(transfer(base, c_null_ptr), w, [2097152])
  if (what == 1) then
    w(at + 2) = w(at + 2) + 1
    if (w(at + 7) /= 0 .or. w(2) >= 600) return
    w(2) = w(2) + 1
    top = 14 + 3 * w(2)
    w(top) = at
    w(top + 2) = 0
    w(top + 1) = NAME_now()
  else if (what == 2) then
    if (w(at + 7) /= 0) return
    do depth = w(2), 1, -1
      if (w(14 + 3 * depth) == at) exit
    end do
    if (depth > 0) call NAME_leave(w, depth)
    ! A loop that is this short costs more to time than to run.
    if (w(at + 2) == 2000 .and. w(at + 3) < 2000000) w(at + 7) = 1
  else if (what == 3 .or. what == 4) then
    top = at + 8 * (thread + 1)
    if (top < at + w(at + 1)) w(top) = w(top) + (2 * what - 7) * (NAME_now() - w(3))
  else if (what == 5) then
    !$ if (omp_get_num_threads() > 1) w(at + 5) = w(at + 5) + 1
  else if (what == 6 .or. what == 7) then
    w(at + 2) = w(at + 2) + 1
    w(at + 6) = w(at + 6) + what - 6
  end if
end subroutine

! The loop at this depth ends, and so do any inside it that a jump has left.
subroutine NAME_leave(w, depth)
  use, intrinsic :: iso_c_binding
  implicit none
  integer(c_int64_t), intent(inout) :: w(*)
  integer(c_int64_t), value :: depth
  interface
    function NAME_now()
      import
      integer(c_int64_t) :: NAME_now
    end function
  end interface
  integer(c_int64_t) :: top, at, spent
  w(4) = NAME_now()
  do while (w(2) >= depth)
    top = 14 + 3 * w(2)
    at = w(top)
    spent = w(4) - w(top + 1)
    w(at + 3) = w(at + 3) + spent
    w(at + 4) = w(at + 4) + spent - w(top + 2)
    w(top - 1) = w(top - 1) + spent
    w(2) = w(2) - 1
  end do
end subroutine

recursive function NAME_now()
  use, intrinsic :: iso_c_binding
  implicit none
  integer(c_int64_t) :: NAME_now
  interface
    function psy_clock(which, time) bind(c, name='clock_gettime')
      import
      integer(c_int), value :: which
      integer(c_long), intent(out) :: time(2)
      integer(c_int) :: psy_clock
    end function
  end interface
  integer(c_long) :: time(2)
  NAME_now = 0
  if (psy_clock(0_c_int, time) == 0) NAME_now = time(1) * 1000000000_c_int64_t + time(2)
end function

! Gives the first word of a new record; -1 if there can be none.
subroutine NAME_record(slot, lines, at)
  use, intrinsic :: iso_c_binding
  implicit none
  integer, intent(in) :: slot, lines
  integer(c_int64_t), intent(inout) :: at
  interface
    function psy_create(path) bind(c, name='mkstemp')
      import
      character(kind=c_char), intent(inout) :: path(*)
      integer(c_int) :: psy_create
    end function
    function psy_extend(file, bytes) bind(c, name='ftruncate')
      import
      integer(c_int), value :: file
      integer(c_long), value :: bytes
      integer(c_int) :: psy_extend
    end function
    function psy_map(place, bytes, rights, flags, file, offset) bind(c, name='mmap')
      import
      type(c_ptr), value :: place
      integer(c_long), value :: bytes, offset
      integer(c_int), value :: rights, flags, file
      type(c_ptr) :: psy_map
    end function
    function psy_at_exit(handler) bind(c, name='atexit')
      import
      type(c_funptr), value :: handler
      integer(c_int) :: psy_at_exit
    end function
    subroutine NAME_end() bind(c)
    end subroutine
    function NAME_now()
      import
      integer(c_int64_t) :: NAME_now
    end function
  end interface
  integer, parameter :: codes(LENGTH) = [PATH]
  character(kind=c_char) :: template(LENGTH)
  integer(c_int64_t), pointer, contiguous :: w(:)
  integer(c_int64_t) :: base
  integer(c_int) :: file
  common /psy_probes/ base
  at = -1
  if (base == 0) then
    base = -1
    template = char(codes, c_char)
    file = psy_create(template)
    if (file < 0) return
    if (psy_extend(file, 16777216_c_long) /= 0) return
    base = transfer(psy_map(c_null_ptr, 16777216_c_long, 3_c_int, 1_c_int, file, 0_c_long), base)
    if (base == -1) return
    call c_f_pointer(transfer(base, c_null_ptr), w, [2097152])
    w(1) = 2049
    w(3) = NAME_now()
    file = psy_at_exit(c_funloc(NAME_end))
  end if
  if (base == -1) return
  call c_f_pointer(transfer(base, c_null_ptr), w, [2097152])
  if (w(1) + 8 * (lines + 1) > 2097152) return
  at = w(1)
  w(at) = KEY_c_int64_t + slot
  w(at + 1) = 8 * (lines + 1)
  w(1) = at + w(at + 1)
end subroutine

subroutine NAME_end() bind(c)
  use, intrinsic :: iso_c_binding
  implicit none
  interface
    subroutine NAME_leave(w, depth)
      import
      integer(c_int64_t), intent(inout) :: w(*)
      integer(c_int64_t), value :: depth
    end subroutine
  end interface
  integer(c_int64_t), pointer, contiguous :: w(:)
  integer(c_int64_t) :: base
  common /psy_probes/ base
  call c_f_pointer(transfer(base, c_null_ptr), w, [2097152])
  call NAME_leave(w, 1_c_int64_t)
end subroutine
