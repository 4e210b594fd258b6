program p
real(8) :: a(4000)
integer :: j
a=[(1d0*j,j=1,4000)]
do j=1,4000
call legacy(a(j))
end do
print *, sum(a)
end
