! Libraries and other code that cannot be seen.
subroutine serial_received(a,n)
use mpi
real(8) a(n)
call mpi_recv_init(k,1,mpi_integer,0,0,mpi_comm_world,ir,ie)
k=0
call mpi_start(ir,ie)
call mpi_wait(ir,mpi_status_ignore,ie)
do i=1,n-9
a(i)=sqrt(a(i+k))
end do
end

subroutine serial_unseen_function_sets(a,n)
real(8) a(n)
k=0
x=hiddenf(k)
do i=1,n-9
a(i)=sqrt(a(i+k))
end do
end

subroutine serial_unseen_ptr(a,n)
use lib, only: p
real(8),target:: a(n)
do i=1,n
a(i)=sqrt(a(i))+p
end do
end

subroutine serial_unseen_op(a,n)
use lib, only: p, operator(*)
real(8):: a(n)
do i=1,n
a(i)=p*sqrt(a(i))
end do
end

subroutine threaded_unseen_const(a,n)
use lib, only: p
real(8):: a(n)
do i=1,n
a(i)=p*sqrt(a(i))
end do
end

subroutine serial_bcast_common(a,n)
use mpi
real(8) a(n)
common /pars/ k1,k2
k2=0
call mpi_bcast(k1,2,mpi_integer,0,mpi_comm_world,ie)
do i=1,n-9
a(i)=sqrt(a(i+k2))
end do
end

subroutine serial_wtime(a,n)
include 'mpif.h'
real(8) a(n)
do i=1,n
a(i)=sqrt(a(i))+mpi_wtime()
end do
end

subroutine serial_etime(a,n)
real(8) a(n)
do i=1,n
a(i)=sqrt(a(i))+rand()
end do
end

subroutine serial_intrinsic_rand(a,n)
real(8) a(n)
intrinsic rand
do i=1,n
a(i)=sqrt(a(i))+rand(0)
end do
end

subroutine serial_external_gamma(a,n)
real(8) a(n)
external gamma
do i=1,n
a(i)=sqrt(a(i))+gamma(a(i))
end do
end

subroutine serial_dummy_sqrt(a,n,sqrt)
real(8) a(n)
do i=1,n
a(i)=sqrt(a(i))+exp(a(i))
end do
end

subroutine serial_wild(a,n)
use lib
real(8) a(n)
integer i
do i=1,n
a(i)=sqrt(a(i))+gamma(a(i))
end do
end

subroutine threaded_netcdf(a,n)
use netcdf
use hdf5
use mpi
real(8) a(n)
do i=1,n
a(i)=sqrt(a(i))+gamma(a(i))
end do
end

subroutine serial_pure(a,n)
real(8) a(n)
interface
pure real(8) function pf(x)
real(8),intent(in)::x
end
end interface
do i=1,n
a(i)=sqrt(a(i))+pf(a(i))
end do
end

subroutine serial_hostcb(a,n)
  real(8) a(n)
  procedure(), pointer :: p
  p=>bumpk
  k=0
  call p()
  do i=1,n-1
    a(i)=sqrt(a(i+k))
  end do
contains
  subroutine bumpk
    k=1
  end subroutine
end subroutine

subroutine serial_nf90(a,n)
  use netcdf
  real(8) a(n)
  k=0
  if (nf90_inquire_dimension(1,1,len=k)/=0) stop
  do i=1,n-1
    a(i)=sqrt(a(i+k))
  end do
end

subroutine serial_h5(a,n)
  use hdf5
  use iso_c_binding
  real(8) a(n)
  integer,target::k
  type(c_ptr) p
  p=c_loc(k)
  k=0
  call h5dread_f(i1,i2,p,ie)
  do i=1,n-1
    a(i)=sqrt(a(i+k))
  end do
end

subroutine serial_saved_cb(a,n)
  real(8) a(n)
  save k
  k=0
  call hidden
  do i=1,n-1
    a(i)=sqrt(a(i+k))
  end do
  return
  entry setit
  k=1
end

subroutine serial_loc(a,n)
  real(8) a(n)
  call remember(loc(k))
  k=0
  call hidden
  do i=1,n-1
    a(i)=sqrt(a(i+k))
  end do
end
