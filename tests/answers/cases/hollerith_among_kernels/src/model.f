      PROGRAM P
      IMPLICIT REAL*8 (A-H,O-Z)
      DIMENSION U(40,40)
      U=1
      DO 10 IT=1,50
      U=U*0.5D0+SQRT(ABS(SIN(U)+COS(U)+EXP(-U)))
      IF(IT.EQ.5) CALL MSG(8HSTEPFIVE,U(3,3))
      CALL MSG(
     &8HGREATEST,MAXVAL(U))
   10 CONTINUE
      PRINT *,SUM(U)
      END
      SUBROUTINE MSG(I,X)
      INTEGER*8 I
      REAL*8 X
      WRITE(6,'(A8,F8.3)') I,X
      END
