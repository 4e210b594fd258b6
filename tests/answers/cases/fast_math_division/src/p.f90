module m
 implicit none
 integer,parameter::n=100003
contains
 subroutine run(a,g,m)
  integer m,i
  real(4)::a(n),g(n,3)
  do i=1,m
   a(i)=g(i,1)/(g(i,2)+1)
  end do
 end subroutine
end module
program p
 use m
 real(4)::a(n),g(n,3)
 call random_init(.true.,.true.)
 call random_number(g)
 call run(a,g,n-command_argument_count())
 print '(z16)',a
end
