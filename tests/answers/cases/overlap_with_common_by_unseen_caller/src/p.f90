subroutine s(a)
 real(8)::a(100000),c(100000)
 common/cc/c
 do i=1,99999
  a(i)=c(i+1)*0.5+1
 end do
end
