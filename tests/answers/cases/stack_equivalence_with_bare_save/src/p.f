      PROGRAM P
      CALL CLOB
      END
      SUBROUTINE CLOB
      SAVE
      REAL*8 W(3000000),V(10)
      EQUIVALENCE (W,V)
      W=3
      PRINT *,SUM(W),V(1)
      END
