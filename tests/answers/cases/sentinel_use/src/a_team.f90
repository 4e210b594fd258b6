module a_team
  !$ use z_threads
  implicit none
contains
  integer function team()
    team = 1
    !$ team = wanted
  end function
end module
