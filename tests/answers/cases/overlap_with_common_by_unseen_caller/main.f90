real(8)::c(100000)
common/cc/c
do i=1,100000
c(i)=mod(i,17)
end do
call s(c)
print *,sum(c)
end
