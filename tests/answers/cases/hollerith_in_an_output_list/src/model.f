      PROGRAM P
      WRITE(6,'(A8)') 8HBLOW, UP
      WRITE(6,'(2A4)')
     &4HIT'S,4H (!;
      END
