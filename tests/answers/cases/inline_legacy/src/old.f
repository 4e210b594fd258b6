      SUBROUTINE SCALE(N, A, X, INC)
      IMPLICIT DOUBLE PRECISION (A-H, O-Z)
      PARAMETER (ZERO = 0.0D0, LIMIT = 1 000 000)
      DIMENSION X(*)
      COMMON /STATS/ TOTAL, NCALLS, MARKS(2)
      NCALLS = NCALLS + 1
      IF (N) 30, 30, 5
    5 GO TO (10, 20), INC
   10 DO15I=1,N
         IF (I . GT . LIMIT) GO TO 30
   15 X(I) = A * X(I)
      RETURN
   20 DO 25 I = 1, N, 2
         LONG NAME = I
         X(LONG
     &NAME) = ZERO + WEIGHT(I)
   25 CONTINUE
   30 END

      DOUBLE PRECISION FUNCTION WEIGHT(K)
      INTEGER K
      WEIGHT = 1.0D0 / DBLE(K + 1)
      END

      SUBROUTINE SWEEP(N, M, U)
      INTEGER N, M, I, J
      DOUBLE PRECISION U(N, M), WEIGHT
      EXTERNAL WEIGHT
      DO 10 J = 1, M
      DO 10 I = 1, N
   10 U(I, J) = U(I, J) + SQRT(WEIGHT(I + J))
      END

      SUBROUTINE SHOW(TEXT, X)
      CHARACTER*(*) TEXT
      CHARACTER*12 LINE
      REAL*8 X
      WRITE (LINE, FMT=100, ERR=90) X
      PRINT 200, TEXT, LINE
      RETURN
   90 STOP 3
  100 FORMAT (E12.5)
  200 FORMAT (1X, A, ' is ', A)
      END

      INTEGER FUNCTION NEXT()
      INTEGER K
      SAVE K
      DATA K /0/
      K = K + 1
      NEXT = K
      END

      SUBROUTINE FLAT(X, N)
      DOUBLE PRECISION X(N)
      X(N) = MAX(X(1), X(N / 2)) + 1
      END

      SUBROUTINE DRIVE(U, N, M)
      DOUBLE PRECISION U(N, M)
      DO 10 J = 1, M
   10 CALL SCALE(N, 0.5D0, U(1, M), 1)
      IF (M .GT. 1) GO TO 20
      U(1, 1) = 0
   20 CALL MODERN(U(2, 1))
      END
