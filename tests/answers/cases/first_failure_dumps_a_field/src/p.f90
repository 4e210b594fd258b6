module m
 integer,parameter::n=100000
 real(8)::t(n),q(n)
contains
 subroutine die(i)
  print *,'bad point',i,' dump',sum(t)
  stop 'bad'
 end subroutine
end module
program p
 use m
 implicit none
 integer::i
 t=1; q=2; q(10)=-1
 do i=1,n
  if (q(i)<0) call die(i)
  t(i)=t(i)+sqrt(q(i))
 end do
 print *,t(n)
end
