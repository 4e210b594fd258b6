program p
real(8) :: a(20000)
integer :: j
a=[(1d0*j,j=1,20000)]
do j=1,20000
call legacy(a(j))
end do
print *, sum(a)
end
