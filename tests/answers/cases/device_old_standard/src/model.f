      MODULE STATE
        TYPE GRID
          REAL, POINTER :: T(:,:)
        END TYPE
        REAL, PARAMETER :: W(2) = (/ 1., 2. /)
      CONTAINS
        SUBROUTINE SHAPED(A, F)
          REAL A(:,:)
          REAL, OPTIONAL :: F
          A = A/2 + 1
          DO 10 J = 1, 20
          DO 10 I = 1, 20
   10     IF (PRESENT(F)) A(I,J) = A(I,J)*F + W(MOD(I,2) + 1)
        END SUBROUTINE
        SUBROUTINE SHADOWS(A, N)
          REAL A(N,N)
          MAX = N - 1
          LBOUND = 2
          SIZE = 3
          DO 20 J = LBOUND, MAX
            DO 10 I = LBOUND, MAX
              A(I,J) = A(I,J) + SIZE
   10       CONTINUE
   20     CONTINUE
          PRINT *, A(2,2)
        END SUBROUTINE
      END MODULE
      PROGRAM MODEL
      USE STATE
      TYPE(GRID) G
      REAL, ALLOCATABLE :: U(:,:), V(:,:)
      COMMON /FIELDS/ P(20,20), N
      N = 20
      M = N - 1
      ALLOCATE (U(N,N), V(N,N), G%T(N,N))
      U = 1
      V = 1
      P = 2
      G%T = 3
      DO 50 IT = 1, 4
        CALL SHAPED(V(:,N:1:-1), 2.)
        CALL SHADOWS(U, N)
        TOP = 0
        DO 20 J = 2, M
          DO 10 I = 2, M
            U(I,J) = U(I,J)/2 + J
   10     CONTINUE
   20   CONTINUE
        DO 30 J = 1, N
        DO 30 I = 1, N
          P(I,J) = P(I,J) + U(I,J)
   30   CONTINUE
        DO 40 J = 1, N
        DO 40 I = 1, N
          G%T(I,J) = G%T(I,J) + P(I,J)
   40   TOP = MAX(TOP, U(I,J))
        PRINT *, TOP, MAXVAL(U), U(3,3)
   50 CONTINUE
      PRINT *, U(4,:), V(5,:), P(6,:), G%T(7,:)
      END
