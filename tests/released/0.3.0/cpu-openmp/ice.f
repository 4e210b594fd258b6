      SUBROUTINE FREEZE(N, T)
      INTEGER N, I, J
      REAL T(N, N)
!$omp parallel do default(shared) private(i,j) schedule(static)
!$omp& if(3d0*n*n >= 40000)
      DO J = 1, N
         DO I = 1, N
            T(I, J) = MIN(T(I, J), 273.0)
         END DO
      END DO
!$omp end parallel do
      END
