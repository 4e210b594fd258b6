      PROGRAM P
      PARAMETER (N=50000)
      REAL*8 A, B, C(N)
      COMMON /W/ A(N), B(N)
      A = [(I, I=1,N)]
      B = 1
      CALL SMOOTH(C)
      CALL SMOOTH(A)
      PRINT *, SUM(A), SUM(C(:N-1))
      END
      SUBROUTINE SMOOTH(U)
      PARAMETER (N=50000)
      REAL*8 U(N), WORK
      COMMON /W/ WORK(2*N)
      DO 10 I = 1, N-1
        U(I) = WORK(I+1)/2 + SQRT(WORK(I))
   10 CONTINUE
      END
