program p
implicit none
integer, parameter :: n=40
real(8) :: u(n,n),dt,f,x
integer :: i,j,it
common /c/ u,dt
f(x)=x*x*0.1d0+dt
u=1
dt=0.1d0
do it=1,20
do j=1,n
do i=1,n
u(i,j)=0.5d0*u(i,j)+f(u(i,j))*0.1d0+sqrt(u(i,j))/9
end do
end do
end do
print *,sum(u)
end
