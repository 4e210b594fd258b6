program p
 implicit none
 integer,parameter::n=100000
 real(8)::t(n),es(n),tab(400)
 integer::i
 tab=1; t=280; t(500)=1d9
 do i=1,n-1
  if (t(i+1)>400) then
    print *,'blow-up at',i+1
    stop 'bad'
  end if
  es(i)=tab(int(t(i)))+tab(int(t(i+1)))
 end do
 print *,sum(es(:n-1))
end
