! In a file of their own, so that their callers see only summaries.
subroutine far(v,n)
  real(8) v(n)
  do i=1,n
    v(i)=sqrt(v(i+1))+2
  end do
end

subroutine far2(v,n,m,j)
  real(8) v(n,m)
  do i=1,n
    v(i,j)=sqrt(v(i+1,j))+2
  end do
end

subroutine two(v,n)
  real(8) v(2)
  do i=1,n
    v(i)=sqrt(v(i))+2
  end do
end

subroutine twoi(v,k)
  real(8) v(2)
  v(k)=sqrt(v(1))+exp(v(2))+sin(v(k))
end

subroutine n1(v,n)
  real(8) v(n,1)
  do i=1,n
    v(i,1)=sqrt(v(i,2))+2
  end do
end

subroutine peek(v,k,x)
  real(8) v(*),x
  x=sqrt(v(k))+exp(v(k))
end
