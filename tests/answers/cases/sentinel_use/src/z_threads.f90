module z_threads
  integer :: wanted = 2
end module
