use m
real(8),pointer::c(:)
c=>view()
do i=1,100000
c(i)=mod(i,17)
end do
call s(c)
print *,sum(c)
end
