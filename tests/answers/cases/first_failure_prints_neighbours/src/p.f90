program p
 implicit none
 integer,parameter::n=100000
 real(8)::t(n),q(n)
 integer::i
 t=1; q=2; q(10)=-1
 do i=1,n
  if (q(i)<0) then
    print *,'bad point',i,' t near it',t(i-1:i+1)
    stop 'bad'
  end if
  t(i)=t(i)+sqrt(q(i))
 end do
 print *,t(n)
end
