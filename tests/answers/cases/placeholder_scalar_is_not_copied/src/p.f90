module m
 implicit none
 integer,parameter::n=100000
contains
 subroutine work(a,rate,dt,on)
  real(8)::a(n),rate,dt
  logical on
  integer i
  do i=1,n
   if (on) a(i)=a(i)+rate*dt
   a(i)=a(i)+1
  end do
 end subroutine
 subroutine outer(a,rate)
  real(8)::a(n)
  real(8),optional::rate
  call work(a,rate,0.5d0,present(rate))
 end subroutine
end module
program p
 use m
 real(8)::a(n)
 a=1
 call outer(a)
 print *,sum(a)
end
