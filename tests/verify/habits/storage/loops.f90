! Storage that is reached as another type, another rank or under another name.
module pools
  real(8), target :: big(100000)
contains
subroutine serial_cf_int(n)
  use iso_c_binding
  integer n,i
  integer(8),pointer :: z(:)
  call c_f_pointer(c_loc(big(2)),z,[n])
  do i=1,n-1
    big(i)=sqrt(real(z(i)))
  end do
end subroutine

subroutine serial_movealloc(n)
  integer n,i
  real(8),allocatable,target:: x(:),y(:)
  real(8),pointer::p(:)
  allocate(x(n))
  read *, x
  p=>x
  call move_alloc(x,y)
  do i=1,n-1
    y(i)=sqrt(p(i+1))
  end do
  print *,y
end subroutine
end module

subroutine serial_common_by_element(a,n)
  real(8) a(n)
  common /k3/ k1,k2
  k2=0
  call fill(k1,2)
  do i=1,n-1
    a(i)=sqrt(a(i+k2))
  end do
end

subroutine serial_complex_as_real(z,n)
  real(8) z(n)
  do i=1,n-1
    call cplx(z(i))
  end do
end

subroutine serial_real4_as_real8(z,n)
  real(4) z(n)
  do i=1,n-1
    call bump8(z(i))
  end do
end

subroutine serial_array_as_scalar(a,n)
  real(8) a(n),w(2)
  w=0
  do i=1,n
    call set1(w,a(i))
    a(i)=exp(w(2))+w(1)
    w(2)=a(i)
  end do
end

subroutine serial_scalar_handed_on(u,m,n)
  real(8) u(n)
  do j=1,n-m
    call scal(u(j),m)
  end do
end

subroutine serial_one_handed_on(u,m,n)
  real(8) u(n)
  do j=1,n-m
    call one(u(j),m)
  end do
end

subroutine serial_char_len(a,n)
  integer n,i
  real(8) a(n)
  character(4) s
  s='aaaa'
  do i=1,n
    call sets(s)
    a(i)=log(a(i))+ichar(s(4:4))
    s(4:4)=char(mod(i,99))
  end do
end subroutine
