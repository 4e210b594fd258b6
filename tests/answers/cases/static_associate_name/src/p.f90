program p
 implicit none
 integer,parameter::n=2000000
 real(8)::a(n),b(n)
 integer i
 do i=1,n
  a(i)=mod(i,17)
 end do
 do i=1,n
  associate(v=>a(i))
   b(i)=sqrt(v)+v*v
  end associate
 end do
 print *,sum(b)
end
