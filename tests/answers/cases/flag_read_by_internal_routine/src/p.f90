module m
 use ieee_exceptions
contains
 subroutine check
  logical l
  call ieee_get_flag(ieee_divide_by_zero,l)
  print *,l
 end subroutine
end module
subroutine dv(a,b)
 real(8)::a(100000),b(100000)
 do i=1,100000
  a(i)=1/b(i)
 end do
end
program p
 use ieee_exceptions
 real(8)::a(100000),b(100000)
 b=1;b(100000)=0
 call dv(a,b)
 call chk
 print *,sum(a)
contains
 subroutine chk
  logical l
  call ieee_get_flag(ieee_divide_by_zero,l)
  print *,l
 end subroutine
end
