program p
use st
implicit none
integer :: i,j,s
allocate(u(n,n),v(n,n))
u=1
v=2
do s=1,5
do j=2,n-1
do i=2,n-1
u(i,j)=sqrt(abs(v(i-1,j)+v(i+1,j)))+exp(-v(i,j-1))+sin(v(i,j+1))*cos(v(i,j))
end do
end do
call libstep()
do j=2,n-1
do i=2,n-1
u(i,j)=u(i,j)+sqrt(abs(v(i-1,j)+v(i+1,j)))+exp(-v(i,j-1))+sin(v(i,j+1))*cos(v(i,j))
end do
end do
end do
print *, sum(u),sum(v)
end
