module m
 implicit none
 integer,parameter::n=100000
contains
 subroutine s(a,x,y)
  real(8)::a(n),x,y
  integer i
  do i=1,n
   x=a(i)*2
   y=x+1
   a(i)=x*y
  end do
 end subroutine
end module
program p
 use m
 real(8)::w(n),dum
 w=2; dum=0
 call s(w,dum,dum)
 print *,sum(w),dum
end
