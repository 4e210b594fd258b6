module m
 integer,parameter::n=2000000
 real(8)::a(n)
 integer::ix(n)
contains
 subroutine w2
  call out(a(ix))
 end subroutine
 subroutine out(x)
  real(8),intent(in)::x(n)
  print *,sum(x)
 end subroutine
end module
program p
 use m
 a=1;ix=2
 call w2
end
