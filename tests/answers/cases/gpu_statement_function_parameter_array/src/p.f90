program p
implicit none
integer, parameter :: n=40
real(8),parameter :: w(2)=[1,2]
real(8) :: a(n,n),f,x
integer :: i,j,it
f(x)=x*w(1+mod(int(x*100),2))

a=1
do it=1,20
do j=1,n
do i=1,n
a(i,j)=0.5d0*a(i,j)+f(a(i,j))*0.1d0+sqrt(a(i,j))/9
end do
end do
end do
print *,sum(a)
end
