      REAL*8 A(200000),B(200000)
      B=1
      A=0
      CALL SQ(A,B,200000+IARGC())
      CALL SQ(B,B(1+IARGC()),200000)
      PRINT *,SUM(A)
      END
      SUBROUTINE Sq(A,B,N)
      REAL*8 A(N),B(N)
      INTEGER*4 H
      DO 10 I=1,N-1
      H=4HA  B
      A(I)=B(I+1)*.5+H
   10 CONTINUE
      END
