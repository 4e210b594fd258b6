module m
contains
 recursive function depth(k) result(r)
  integer,intent(in)::k
  real(8)::r,w(1000)
  w=k
  r=0
  if(k>0) r=depth(k-1)
  r=r+sum(w)
 end function
end module
program p
 use m
 real(8)::a(64)
 do i=1,64
  a(i)=depth(600)
 end do
 print *,sum(a)
end
