! Loops beside messages in flight, which other routines may have started.
module messages
  use mpi_f08
  real(8) :: mw(4), hw(4), pw(4)
  type(MPI_Request) :: rq
  type bufs
    real(8) :: w(4)
  end type
  type(bufs) :: bb
  type, abstract :: base
  contains
    procedure(pi), deferred :: post
  end type
  type, extends(base) :: ext
  contains
    procedure :: post => ext_post
  end type
  abstract interface
    subroutine pi(s,x)
      import
      class(base) s
      real(8) x(2)
    end subroutine
  end interface
  interface gpost
    module procedure gp
  end interface
contains
subroutine ext_post(s,x)
  class(ext) s
  real(8) x(2)
  call MPI_Irecv(x,2,MPI_REAL8,0,0,MPI_COMM_WORLD,rq)
end subroutine

subroutine gp(x)
  real(8) x(:)
  call MPI_Irecv(count=2,buf=x,datatype=MPI_REAL8,source=0,tag=0,comm=MPI_COMM_WORLD,request=rq)
end subroutine

subroutine st(o)
  class(base) o
  call gpost(mw(3:4))
  associate(q=>bb%w)
  call gpost(q(3:4))
  end associate
  call o%post(hw(3))
end subroutine

subroutine serial_mod(a,n)
  real(8) a(n)
  do i=1,n
    mw(1)=sqrt(a(i)); mw(2)=mw(1)+1; a(i)=mw(1)*mw(2)
  end do
end subroutine

subroutine serial_type(a,n)
  real(8) a(n)
  do i=1,n
    bb%w(1)=sqrt(a(i)); a(i)=bb%w(1)*2
  end do
end subroutine

subroutine serial_class(a,n)
  real(8) a(n)
  do i=1,n
    hw(1)=sqrt(a(i)); a(i)=hw(1)*2
  end do
end subroutine

subroutine threaded_other(a,n)
  real(8) a(n)
  do i=1,n
    pw(1)=sqrt(a(i)); a(i)=pw(1)*2
  end do
end subroutine

subroutine threaded_interior(u,v,m,n)
  real(8) u(m,0:n+1),v(m,n)
  call MPI_Irecv(u(1,0),m,MPI_REAL8,0,0,MPI_COMM_WORLD,rq)
  do j=2,n-1
    do i=1,m
      v(i,j)=sqrt(u(i,j-1)+u(i,j+1))
    end do
  end do
  call MPI_Wait(rq,MPI_STATUS_IGNORE)
end subroutine

subroutine threaded_interior_type(u,v,m,n,t)
  real(8) u(0:m+1,0:n+1),v(m,n)
  type(MPI_Datatype) t
  call MPI_Irecv(u(0,1),1,t,0,0,MPI_COMM_WORLD,rq)
  do j=2,n-1
    do i=2,m-1
      v(i,j)=sqrt(u(i,j-1)+u(i,j+1))
    end do
  end do
  call MPI_Wait(rq,MPI_STATUS_IGNORE)
end subroutine

subroutine threaded_interior_arguments(u,v,m,n,t)
  real(8) u(0:m+1,0:n+1),v(m,n)
  integer t
  call MPI_Isend(u(1,1),m,t,0,0,MPI_COMM_WORLD,rq)
  do j=2,n-1
    do i=2,m-1
      u(i,j)=sqrt(v(i,j))
    end do
  end do
  call MPI_Wait(rq,MPI_STATUS_IGNORE)
end subroutine

subroutine serial_deep(a,n)
  real(8) a(n)
  do i=1,n
    a(i)=sqrt(a(i))+rankof()
  end do
end subroutine

integer function rankof()
  call MPI_Comm_rank(MPI_COMM_WORLD,rankof)
end function
end module
