! Subscripts that leave their column or their array, and look-alikes that do not.
module grid
  integer :: im, jm
  real(8), allocatable :: g(:,:)
  type t
    integer :: n
    real(8) :: f(500,500)
    real(8), allocatable :: h(:,:)
  end type
contains
subroutine init(s)
  type(t) :: s
  allocate(g(im,jm), s%h(s%n,s%n))
end subroutine

subroutine serial_module
  do j=1,jm-1
    do i=1,im
      g(i,j)=sqrt(g(i+1,j))+2
    end do
  end do
end subroutine

subroutine threaded_module
  do j=1,jm
    do i=1,im-1
      g(i,j)=sqrt(g(i+1,j))+2
    end do
  end do
end subroutine

subroutine serial_fixed_comp(s)
  type(t) :: s
  do j=1,499
    do i=1,500
      s%f(i,j)=sqrt(s%f(i+1,j))+2
    end do
  end do
end subroutine

subroutine serial_comp(s)
  type(t) :: s
  do j=1,s%n-1
    do i=1,s%n
      s%h(i,j)=sqrt(s%h(i+1,j))+2
    end do
  end do
end subroutine

subroutine serial_shape(u)
  real(8) :: u(:,:)
  do j=1,size(u,2)-1
    do i=1,size(u,1)
      u(i,j)=sqrt(u(i+1,j))+2
    end do
  end do
end subroutine
end module

subroutine serial_zero(u,im,jm)
  real(8) u(im,jm)
  do j=2,jm
    do i=1,im
      u(i,j)=sqrt(u(i-1,j))+2
    end do
  end do
end

subroutine serial_literal(u,im,jm)
  real(8) u(im,jm)
  do j=2,jm
    u(1,j)=u(0,j)
    do i=2,im
      u(i,j)=sqrt(u(i-1,j))+2
    end do
  end do
end

subroutine serial_down(u,im,jm)
  real(8) u(im,jm)
  do j=2,jm
    do i=im,1,-1
      u(i,j)=sqrt(u(i-1,j))+2
    end do
  end do
end

subroutine serial_stride(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm-1
    do i=2,im,2
      u(i,j)=sqrt(u(i+2,j))+2
    end do
  end do
end

subroutine serial_mask(u,m,im,jm)
  real(8) u(im,jm)
  logical m(im,jm)
  do j=1,jm-1
    do i=1,im
      if (m(i,j)) u(i,j)=sqrt(u(i+1,j))+2
    end do
  end do
end

subroutine threaded_guard(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm
    do i=1,im
      if (i<im) u(i,j)=sqrt(u(i+1,j))+2
    end do
  end do
end

subroutine threaded_wrap(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm
    do i=1,im
      ip=i+1
      if (ip>im) ip=1
      u(i,j)=sqrt(u(ip,j))+2
    end do
  end do
end

subroutine serial_flat(u,im,jm)
  real(8) u(im,jm)
  do ij=1,im*jm-im
    u(ij,1)=sqrt(u(ij,2))+2
  end do
end

subroutine threaded_flat(u,v,im,jm)
  real(8) u(im,jm), v(im,jm)
  do ij=1,im*jm-im
    u(ij,1)=sqrt(u(ij,1))+v(ij,2)
  end do
end

subroutine serial_flat_local(u,im,jm)
  real(8) u(im,jm)
  n=im*(jm-1)
  do ij=1,n
    u(ij,2)=sqrt(u(ij,1))+2
  end do
end

subroutine serial_flat_argument(u,im,jm,imjm)
  real(8) u(im,jm)
  do ij=1,imjm-im
    u(ij,2)=sqrt(u(ij,1))+2
  end do
end

subroutine threaded_lda(u,lda,n,jm)
  real(8) u(lda,jm)
  do j=1,jm
    do i=1,n
      u(i,j)=sqrt(u(i+1,j))+2
    end do
  end do
end

subroutine serial_section(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm-1
    u(1:im,j)=sqrt(u(2:im+1,j))+2
  end do
end

subroutine row(v,n)
  real(8) v(n)
  do i=1,n
    v(i)=sqrt(v(i+1))+2
  end do
end

subroutine serial_callee(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm-1
    call row(u(1,j),im)
  end do
end

subroutine serial_far(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm-1
    call far(u(1,j),im)
  end do
end

subroutine serial_far_section(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm-1
    call far(u(:,j),im)
  end do
end

subroutine serial_far2(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm-1
    call far2(u,im,jm,j)
  end do
end

subroutine serial_far2_flat(u,im,jm)
  real(8) u(im*jm)
  do j=1,jm-1
    call far2(u,im,jm,j)
  end do
end

subroutine serial_two(u,im,jm)
  real(8) u(2,jm)
  do j=1,jm-im
    call two(u(1,j),im)
  end do
end

subroutine serial_two_flat(u,im,jm)
  real(8) u(2*jm)
  do j=1,jm-im
    call two(u(2*j),im)
  end do
end

subroutine serial_two_indexed(u,k,jm)
  real(8) u(2,jm)
  do j=1,jm-9
    call twoi(u(1,j),k)
  end do
end

subroutine serial_n1(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm-1
    call n1(u(1,j),im)
  end do
end

subroutine threaded_column(u,im,jm)
  real(8) u(im,jm)
  do j=1,jm
    call two(u(1,j),im)
  end do
end

subroutine serial_common
  parameter(n=100000)
  real(8) a(n),b(n)
  common /c/ a,b
  do i=1,n-1
    b(i)=sqrt(a(n+i+1))+2
  end do
end

subroutine serial_common_last
  parameter(n=100000)
  real(8) a(n),b(n)
  common /c/ a,b
  do i=1,n
    b(i)=sqrt(a(i+1))+2
  end do
end

subroutine threaded_common
  parameter(n=100000)
  real(8) a(n),b(n)
  common /c/ a,b
  do i=1,n-1
    b(i)=sqrt(a(i+1))+2
  end do
end

subroutine serial_pool(k,n)
  real(8) w(1),b(100000)
  common /d/ w,b
  do i=1,n
    b(i)=sqrt(w(k+i))+2
  end do
end

subroutine serial_common_callee
  parameter(n=100000)
  real(8) a(n),b(n)
  common /c/ a,b
  do i=1,n-1
    call peek(a,n+i+1,b(i))
  end do
end

subroutine serial_equivalence
  parameter(n=500)
  real(8) a(n,n),b(n*n)
  equivalence (a,b)
  save
  do i=1,n*n-n
    a(i,2)=sqrt(b(i))+2
  end do
  print *,b(7)
end

subroutine serial_after_unseen(u)
  common /dims/ im,jm
  real(8) u(im,jm)
  call hidden
  do j=1,jm-1
    do i=1,im
      u(i,j)=sqrt(u(i+1,j))+2
    end do
  end do
end

subroutine serial_imp1(u,im,jm)
  real(8) u(im,jm)
  imp1=im+1
  do j=1,jm-1
    do i=2,imp1
      u(i-1,j)=sqrt(u(i,j))+2
    end do
  end do
end

subroutine serial_3d(u,im,jm,km)
  real(8) u(im,jm,km)
  do k=1,km-1
   do j=1,jm
    do i=2,im
      u(i,j,k)=sqrt(u(i,j+1,k))+u(i-1,j,k)
    end do
   end do
  end do
end

subroutine serial_private(u,im,jm)
  real(8) u(im,jm), w(10,10)
  do j=1,jm
    do i=1,10
      w(i,1)=u(i,j)
    end do
    u(1,j)=w(11,1)+exp(u(2,j))+sin(u(3,j))
    w(1,2)=u(1,j)
  end do
end

subroutine serial_alloc_elsewhere(n)
  real(8),allocatable::u(:,:)
  allocate(u(n,n))
  call hid(u,n)
  do j=1,n-1
    do i=1,n
      u(i,j)=sqrt(u(i+1,j))
    end do
  end do
  print *,u
end

subroutine serial_ptr_alloc(n)
  real(8),pointer::u(:,:)
  allocate(u(n,n))
  read *,u
  do j=1,n-1
    do i=1,n
      u(i,j)=sqrt(u(i+1,j))
    end do
  end do
  print *,u
end

subroutine serial_stmtfn(u,im,jm)
  real(8) u(im,jm)
  av(i,j)=u(i,j)+u(i+1,j)
  do j=1,jm-1
    do i=1,im
      u(i,j)=sqrt(av(i,j))
    end do
  end do
end

subroutine serial_one_one(u,im,jm)
  real(8) u(1,1)
  do j=1,jm
    do i=1,im
      u(i,j)=sqrt(u(i+1,j))
    end do
  end do
end

subroutine serial_min(u,im,jm,n)
  real(8) u(im,jm)
  do j=1,jm-1
    do i=1,min(n,im)
      u(i,j)=sqrt(u(i+1,j))
    end do
  end do
end

subroutine serial_other_array(u,v,im,jm,l)
  real(8) u(im,jm),v(l)
  do ij=1,l
    u(ij,2)=sqrt(u(ij,1))+v(ij)
  end do
end

subroutine serial_common_w2_scratch(a,n,m)
  real(8) a(n),z(2)
  common /o4/ z
  do i=1,n
    z(1)=a(i)
    z(2)=a(i)
    do k=2,m
      z(k)=log(z(k-1))
    end do
    a(i)=z(m)
  end do
end

subroutine serial_common_spill(a,n)
  real(8) a(n),z(4),y(4)
  common /o5/ z,y
  do i=1,n
    z(1)=a(i)
    do k=2,8
      z(k)=log(z(k-1))
    end do
    a(i)=z(8)
  end do
end

subroutine serial_dummy_spill(a,n,z,m)
  real(8) a(n),z(m)
  do i=1,n
    z(1)=a(i)
    do k=2,m+1
      z(k)=log(z(k-1))
    end do
    a(i)=z(m)
  end do
end

subroutine threaded_tiles(ntx, nty)
  parameter(n=100000, nsx=1, nsy=2)
  real(8) u(n,nsx,nsy), v(n,nsx,nsy)
  common /tiles/ u, v
  do i=1,n
    u(i,ntx,nty)=sqrt(v(i,ntx,nty))+u(i,1,1)
  end do
end
