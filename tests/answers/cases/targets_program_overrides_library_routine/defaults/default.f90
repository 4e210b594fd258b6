subroutine source_term(x)
real(8) :: x
x=sqrt(x)+exp(-x)
end
