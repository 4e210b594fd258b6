program p
real(8), allocatable :: a(:)
allocate(a(2000000))
a=1
call loop(a,2000000)
print *, a(1), a(1000000), a(2000000)
end
subroutine source_term(x)
real(8) :: x
integer, save :: calls=0
calls=calls+1
x=x+calls
end
