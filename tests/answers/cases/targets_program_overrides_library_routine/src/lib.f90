subroutine loop(a,n)
integer :: n,j
real(8) :: a(n)
do j=1,n
call source_term(a(j))
end do
end
