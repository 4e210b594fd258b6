! In a file of their own, so that their callers see only summaries.
subroutine fill(k,n)
  integer k(n)
  k=1
end

subroutine cplx(z)
  complex(8) z
  z=exp(z)
end

subroutine bump8(x)
  real(8) x
  x=exp(x)
end

subroutine set1(x,y)
  real(8) x,y
  x=y
end

subroutine scal(v,m)
  real(8) v
  call deeper(v,m)
end

subroutine one(v,m)
  real(8) v(2)
  call deeper(v,m)
end

subroutine deeper(v,m)
  real(8) v(m)
  do i=1,m
   v(i)=exp(v(i))
  end do
end

subroutine sets(s)
  character(2) s
  s='bb'
end subroutine
