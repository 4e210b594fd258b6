module lib
 real(8)::total=0
 type timer
  real(8)::x=0
 contains
  final::fin
 end type
contains
 subroutine fin(t)
  type(timer)::t
  total=total+1
 end subroutine
end module
