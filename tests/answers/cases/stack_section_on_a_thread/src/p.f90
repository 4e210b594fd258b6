module m
 integer,parameter::n=1100
 real(8)::a(0:n+1,0:n+1,8),r(8)
contains
 subroutine all
  do k=1,8
   call lev(a(1:n,1:n,k),r(k))
  end do
 end subroutine
 subroutine lev(x,s)
  real(8)::x(n,n),s
  s=0
  do j=1,n
  do i=1,n
   s=s+x(i,j)
  end do
  end do
 end subroutine
end module
program p
 use m
 a=1
 call all
 print *,r
end
