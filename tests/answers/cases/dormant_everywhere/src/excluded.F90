subroutine excluded(k)
  !$ k = k + 20
#ifdef _OPENMP
  k = k + 40
#endif
  !$acc update self(no_such_array)
  k = k + 1
end subroutine
