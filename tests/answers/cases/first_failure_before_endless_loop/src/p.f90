program p
 implicit none
 integer,parameter::n=100000
 real(8)::t(n),q(n),x
 integer::i
 t=1; q=2; q(10)=-1; q(11)=-1; q(500)=0
 do i=1,n
  if (q(i)<0) then
    print *,'bad point',i
    stop 'bad'
  end if
  x=q(i)
  do while (x<1)
    x=x*2
  end do
  t(i)=t(i)+sqrt(x)
 end do
 print *,t(n)
end
