      subroutine fixed(k)
c$    k = k + 200
      k = k
*$   &  + 400
     !  + 1
C$OMP NONSENSE
      end
