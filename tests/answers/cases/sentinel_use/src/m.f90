program m
  use a_team
  print *, team() > 0
end program
