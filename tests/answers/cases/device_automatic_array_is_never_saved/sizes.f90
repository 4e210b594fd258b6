module sizes
  integer :: width
end module
