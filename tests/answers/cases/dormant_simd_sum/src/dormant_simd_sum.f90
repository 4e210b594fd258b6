program dormant_simd_sum
  implicit none
  integer :: nw, nl, w, l, step
  real(8), allocatable :: beam(:,:), broad(:)
  real(8) :: s
  nw = 140 + command_argument_count(); nl = 137
  allocate(beam(nw,nl), broad(nl))
  do l = 1, nl
    do w = 1, nw
      beam(w,l) = 1d0/(w + 7*l)
    end do
  end do
  do step = 1, 30000
    do l = 1, nl
      s = 0
      !$omp simd reduction(+:s)
      do w = 1, nw
        s = s + beam(w,l)
      end do
      broad(l) = s
    end do
    beam(1,1) = 0.5d0*broad(nl)
  end do
  print '(a,4es25.17)', 'checksum', broad(1:4)
end program
