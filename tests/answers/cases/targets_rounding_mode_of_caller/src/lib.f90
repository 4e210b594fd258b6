module k
implicit none
contains
subroutine work(a,b,n)
integer :: n,i
real(8) :: a(n),b(n)
do i=1,n
a(i)=b(i)/3d0+sqrt(b(i))
end do
end subroutine
end module
