module m
implicit none
integer, parameter :: n=40
real(8) :: a(n,n), b(n,n)
type g
real(8),allocatable :: v(:,:)
end type
type(g) :: tr(2)
integer :: kt=-999999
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
a(i,j)=0.5d0*b(i,j)+0.25d0*a(i,j)+0.125d0*b(i,j)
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
allocate(tr(1)%v(n,n))
tr(1)%v=1
do it=1,5
call step()
do j=1,n
do i=1,n
a(i,j)=a(i,j)*0.9d0+b(i,j)*0.01d0
if(kt>0) a(i,j)=a(i,j)+tr(kt)%v(i,j)
end do
end do
if(it==3) kt=1
call step()
end do
print *, sum(a), sum(b), s
end program
