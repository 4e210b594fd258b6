subroutine legacy(x)
real(8) :: x, w(2000)
integer :: i
do i=1,2000
w(i)=x+i
end do
x=0
do i=2000,1,-1
x=x*0.5d0+w(i)
end do
end
