      SUBROUTINE FREEZE(N, T)
      INTEGER N, I, J
      REAL T(N, N)
      DO J = 1, N
         DO I = 1, N
            T(I, J) = MIN(T(I, J), 273.0)
         END DO
      END DO
      END
