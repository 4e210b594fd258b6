module m
 implicit none
 integer,parameter::n=100000
contains
 subroutine step(a,b)
  real(8)::a(n),b(n)
  integer i
  associate(x=>a,y=>b)
  do i=1,n-1
   x(i)=y(i+1)*0.5+1
  end do
  end associate
 end subroutine
end module
program p
 use m
 implicit none
 real(8),target::w(n,2)
 integer i,new,old
 new=1; old=1+command_argument_count()
 w(:,1)=[(mod(i,17),i=1,n)]
 call step(w(:,new),w(:,old))
 print *,sum(w(:,1))
end
