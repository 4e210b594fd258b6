module m
 real(8),private,target::c(100000)
contains
 function view() result(p)
  real(8),pointer::p(:)
  p=>c
 end function
 subroutine s(a)
  real(8)::a(100000)
  do i=1,99999
   a(i)=c(i+1)*0.5+1
  end do
 end subroutine
end module
