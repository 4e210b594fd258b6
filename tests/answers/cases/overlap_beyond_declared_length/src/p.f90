subroutine s(a,b,m,n)
 real(8)::a(m),b(m)
 do i=1,n-1
  a(i)=b(i+1)*0.5+1
 end do
end
program p
 real(8)::w(100001)
 w=[(mod(i,17),i=1,100001)]
 call s(w(1),w(2+command_argument_count()),1,100000)
 print *,sum(w)
end
