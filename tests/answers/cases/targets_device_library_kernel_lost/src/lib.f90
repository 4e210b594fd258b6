module st
implicit none
integer, parameter :: n=300
real(8), allocatable :: u(:,:),v(:,:)
contains
subroutine libstep()
integer :: i,j
do j=2,n-1
do i=2,n-1
v(i,j)=sqrt(abs(u(i-1,j)+u(i+1,j)))+exp(-u(i,j-1))+sin(u(i,j+1))*cos(u(i,j))
end do
end do
end subroutine
end module
