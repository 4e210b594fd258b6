module m
 implicit none
 integer,parameter::nz=10000,n=4000
 type column
  real(8)::t(nz)
 end type
 real(8)::big(1000,1000)
contains
 function profile(x) result(r)
  real(8),intent(in)::x
  type(column)::r
  integer k
  do k=1,nz
   r%t(k)=sqrt(x+k)
  end do
 end function
 real(8) function total(c)
  type(column),intent(in)::c
  total=sum(c%t)
 end function
 subroutine run(b)
  real(8)::b(n)

  integer i
  do i=1,n
   b(i)=total(profile(real(i,8)))
  end do
 end subroutine
end module
program p
 use m
 real(8)::b(n)
 big=1
 big=transpose(big)
 call run(b)
 print *,sum(b),sum(big)
end
