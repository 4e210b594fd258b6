module m
 type t
  real(8)::x,y
 end type
contains
 function f(x) result(r)
  real(8),intent(in)::x
  type(t)::r
  r%x=x*2
  r%y=sqrt(r%x)
 end function
end module
program p
 use m
 integer,parameter::n=2000000
 real(8)::b(n)
 type(t)::v
 do i=1,n
  v=f(real(mod(i,17),8))
  b(i)=v%x+v%y
 end do
 print *,sum(b)
end
