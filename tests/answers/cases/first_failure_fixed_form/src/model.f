      PROGRAM P
      REAL*8 H(300,300), T
      DO 5 J = 1, 300
        DO 5 I = 1, 300
    5     H(I,J) = 2 + I
      DO 40 IT = 1, 2
        DO 20 J = 300, 1, -1
          DO 10 I = 1, 300
            T = H(I,J) - 1
            IF (T .GT. 1D5) CALL FATAL('too deep', I, J)
            IF (T .LT. 0) THEN
              WRITE (*, 100) I, J, T
  100         FORMAT (' negative depth at', 2I5, F8.2)
              STOP 3
            END IF
            H(I,J) = SQRT(T) + 1
   10     CONTINUE
   20   CONTINUE
        PRINT *, SUM(H)
        H(7,190:199) = -1
        H(9,199) = -2
        H(3,1:150) = 1D6
   40 CONTINUE
      END
      SUBROUTINE FATAL(WHY, I, J)
      CHARACTER*(*) WHY
      PRINT *, WHY, I, J
      STOP 4
      END
