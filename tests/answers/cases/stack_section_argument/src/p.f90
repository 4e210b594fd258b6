module m
 integer,parameter::n=1500
 real(8)::a(0:n+1,0:n+1)
contains
 subroutine w2
  call out(a(1:n,1:n))
 end subroutine
 subroutine out(x)
  real(8),intent(in)::x(n,n)
  print *,sum(x)
 end subroutine
end module
program p
 use m
 a=1
 call w2
end
