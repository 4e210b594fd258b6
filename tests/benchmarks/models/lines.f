C     Fixed form, externals and scratch in common: solves along lines.
      PROGRAM LINES
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      PARAMETER (N = 64)
      COMMON /FIELDS/ U(N, N, N)
      READ *, NSTEPS
      DO 10 K = 1, N
      DO 10 J = 1, N
      DO 10 I = 1, N
         U(I, J, K) = MOD(I * J + K, 11)
   10 CONTINUE
      DO 20 ISTEP = 1, 2 * NSTEPS
         CALL SWEEP
   20 CONTINUE
      PRINT *, SUM(U**2)
      END

      SUBROUTINE SWEEP
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      PARAMETER (N = 64)
      COMMON /FIELDS/ U(N, N, N)
      COMMON /WORK/ DIAG(N), RHS(N)
!$OMP PARALLEL DO PRIVATE(I, J, DIAG, RHS)
      DO 40 K = 1, N
         DO 30 J = 1, N
            DO 10 I = 1, N
               DIAG(I) = 3 + 0.001D0 * ABS(U(I, J, K))
               RHS(I) = U(I, J, K) + 0.01D0
   10       CONTINUE
            CALL SOLVE(N, DIAG, RHS)
            DO 20 I = 1, N
               U(I, J, K) = RHS(I)
   20       CONTINUE
   30    CONTINUE
   40 CONTINUE
      END

      SUBROUTINE SOLVE(N, D, X)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      DIMENSION D(N), X(N)
      DO 10 I = 2, N
         D(I) = D(I) - 1 / D(I - 1)
         X(I) = X(I) + X(I - 1) / D(I - 1)
   10 CONTINUE
      X(N) = X(N) / D(N)
      DO 20 I = N - 1, 1, -1
         X(I) = (X(I) + X(I + 1)) / D(I)
   20 CONTINUE
      END
