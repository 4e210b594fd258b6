module m
implicit none
integer, parameter :: n=40
real(8) :: a(n,n), b(n,n)
contains
subroutine step()
integer :: i,j
do j=2,n-1
do i=2,n-1
b(i,j)=0.2d0*(a(i,j)+a(i-1,j)+a(i+1,j)+a(i,j-1)+a(i,j+1))+0.01d0
end do
end do
do j=2,n-1
do i=2,n-1
a(i,j)=0.5d0*b(i,j)+0.25d0*a(i,j)+0.125d0*b(i,j)+1d-3*(sqrt(abs(b(i,j)+1))/(1+abs(sin(a(i,j)))+abs(cos(b(i,j))))+&
sqrt(abs(b(i,j)+2))/(2+abs(sin(a(i,j)))+abs(cos(b(i,j))))+&
sqrt(abs(b(i,j)+3))/(3+abs(sin(a(i,j)))+abs(cos(b(i,j))))+&
sqrt(abs(b(i,j)+4))/(4+abs(sin(a(i,j)))+abs(cos(b(i,j))))+&
sqrt(abs(b(i,j)+5))/(5+abs(sin(a(i,j)))+abs(cos(b(i,j))))+&
sqrt(abs(b(i,j)+6))/(6+abs(sin(a(i,j)))+abs(cos(b(i,j)))))
end do
end do
end subroutine
end module
program p
use m
implicit none
integer :: i,j,k,it
real(8) :: s
do j=1,n
do i=1,n
a(i,j)=mod(i*7+j*3,11)
b(i,j)=1
end do
end do
s=0
do it=1,5+command_argument_count()
call step()
call dscal(3*n,0.5d0,a(:,11),1)
call step()
end do
print *, sum(a), sum(b), s
end program
