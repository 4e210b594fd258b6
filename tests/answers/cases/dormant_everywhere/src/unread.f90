subroutine unread(k)
  !$ k = k + 800
  !$omp parallel do &
  k = k + 1
end subroutine
