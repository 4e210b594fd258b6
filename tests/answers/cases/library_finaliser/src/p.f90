module m
 use lib, only: timer
 implicit none
contains
 real(8) function f(x)
  real(8),intent(in)::x
  type(timer)::t
  f=x*2
 end function
end module
program p
 use m
 use lib, only: total
 integer,parameter::n=1000000
 real(8)::a(n)
 do i=1,n
  a(i)=f(real(i,8))+1
 end do
 print *,sum(a),total
end
