program p
use k
use ieee_arithmetic
implicit none
integer, parameter :: n=400000
real(8), allocatable :: a(:),b(:)
integer :: i
allocate(a(n),b(n))
b=[(1d0*i,i=1,n)]
call work(a,b,n)
call ieee_set_rounding_mode(ieee_up)
call work(a,b,n)
call ieee_set_rounding_mode(ieee_nearest)
print *, sum(mod(transfer(a,1_8,n),1000_8))
end
