"""Fortran of every age, each sample beside the plain free-form text that means the same."""

# Each has its suffix, its text, and its plain twin.
TWINS = {
    "blanks inside tokens": (
        ".f",
        """\
      SUB ROUT INE S (A,N)
      DOUBLEPRECISIONA(N)
      D O 1 0 I = 1 , N
      A (I) = 1 . 5 D 0
  1 0 CON TIN UE
      DO 20 J = 1.5
      IF (N .G T. 1) GO TO 1 1
   11 E N D
""",
        "subroutine s(a,n); double precision a(n); do 10 i=1,n; a(i)=1.5d0\n"
        "10 continue; do20j=1.5; if (n.gt.1) goto 11\n11 end",
    ),
    "cards": (
        ".f",
        f"""\
{"      PROGRAM P":72}MAIN  10
C     IT'S A COMMENT
*     AND ANOTHER
{"     0X = 1 +":72}00000020

c     between the lines
     !2 ! the first mark continues, and the second does not
{"      Y = X +":72}&
     &3; Z = 4
      END
""",
        "program p; x=1+2; y=x+3; z=4; end",
    ),
    "tab format": (
        ".f",
        "\tSUBROUTINE S(A)\n\tREAL A(9)\n\tDO 1 I=1,9\n1\tA(I)=\n\t1 2*\n\t2I\n\tEND\n",
        "subroutine s(a); real a(9); do 1 i=1,9\n1 a(i)=2*i; end",
    ),
    "a string and a name over two cards": (
        ".f",
        "      CHARACTER*80 TE\n     +XT\n      TEXT = 'A!\n     +B;' ! IT'S\n     +//'C'\n      END\n",
        f"character*80 text; text='A!{' ' * 56}B;'//'C'; end",
    ),
    "Hollerith constants": (
        ".f",
        """\
      REAL*8H
      CHARACTER*4 K(2)
      DATA K /2*4HA!;'/
      CALL PUT(5HIT'S(,
     &  2H,))
   10 FORMAT(1X,5HIT'S(,I3)
      END
""",
        "real*8 h; character*4 k(2); data k/2*'A!;'''/; call put('IT''S(',',)')\n10 format(1x,'IT''S(',i3)\nend",
    ),
    "Hollerith constants in free form": (
        ".f90",
        "call put(4hA b!); end",
        "call put('A b!'); end",
    ),
    "continuation in free form": (
        ".f90",
        """\
module &
  ! its name is to come
  m
  character(20) :: te&
  &xt = 'one &

  ! it's no part of the string
  &! two&
  &' // &  ! nor is this
  "; 'three'"
end mod&
&ule
""",
        "module m; character(20) :: text = 'one ! two' // '; ''three'''; end module",
    ),
    "semicolons": (
        ".f90",
        "x = 1;; y = 2 ; ! z = 3\n10 x = &\n 2; 20 print *, ';'; end;",
        "x=1\ny=2\n10 x=2\n20 print *, ';'\nend",
    ),
    "a byte order mark, CRLF and Latin-1": (
        ".f90",
        b"\xef\xbb\xbfprogram p ! caf\xe9\r\n\x0c\r\nx = & ! \xb5m\r\n 1\r\nend\r\n",
        "program p; x=1; end",
    ),
    "directives on cards": (
        ".f",
        """\
C$    INTEGER OMP_GET_MAX_THREADS
C$ 10 N = OMP_GET_
*$   &MAX_THREADS()
C$ 20&THIS IS A COMMENT
C$OMP PARALLELDO ! A COMMENT
C$OMP+SHARED(A,
*$OMP1  N)
      DO I = 1, N
      END DO
!$OMP END PARALLEL DO
      END
""",
        "!$ integer omp_get_max_threads\n!$ 10 n = omp_get_max_threads()\n"
        "!$omp parallel do shared(a,n)\ndo i=1,n; enddo\n!$omp end parallel do\nend",
    ),
    "continued directives": (
        ".f90",
        """\
!$ompish comment
!$omp para&
!$omp&llel & ! a comment
!$omp & private(a, &
!$omp b) first&
!$ompprivate(c)
!$ a = &
!$1
!$omp endparallel
end
""",
        "!$omp parallel private(a,b) firstprivate(c)\n!$ a = 1\n!$omp end parallel\nend",
    ),
}

OLD = """\
      BLOCK DATA START
      COMMON /STATE/ X, N(3) // SPARE
      DATA X /1.0/, (N(I), I=1,3) /3*0/
      END
      CHARACTER*(*) FUNCTION TITLE(K)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      CHARACTER NAME*8, OTHER*(*)
      INTEGER*2 PAIR(2) /1, 2/, LAST /3/
      BYTE FLAG
      POINTER (IP, WORK(100))
      EQUIVALENCE (A, B), (B, C)
      SQUARE(X) = X*X
      ENTRY OTHER(K)
      CALL RELEASE(%VAL(IP))
      CALL TRY(%REF(A), *20)
      ASSIGN 30 TO NEXT
      IF (K) 10, 20, 20
   10 GO TO (20, 30), K
   20 GO TO NEXT
   30 DO 40 I = 1, 2
      DO 40 J = 1, 2
   40 WORK(I) = SQUARE(A) * -2
      PRINT ('(') // 'A)', NAME
      TITLE = NAME(1:4)
      END
"""

NEW = """\
module shapes
  use, intrinsic :: iso_c_binding, only: c_int
  enum, bind(c)
    enumerator :: red = 2, green
  end enum
  type :: grid(k, n)
    integer, kind :: k = 4
    integer, len :: n
    real(k) :: cells(n)
  end type
  type(grid(8, 3)) :: small
  real :: total[*]
  interface
    module subroutine gather(a)
      real, intent(inout) :: a(..)
    end subroutine
  end interface
end module
submodule (shapes) bodies
contains
  module procedure gather
    interface_loop: do concurrent (i = 1:2, j = 1:2, i /= j)
      small%cells(i) = j
    end do interface_loop
    select rank (a)
    rank (0)
      a = total[1]
    rank default
      error stop
    end select
    sync all
    critical
      total[1] = 0
    end critical
    !$omp parallel
    block
      real :: own
      own = 1
    end block
    total = 2
  end procedure
end submodule
use shapes
call inner()
contains
  subroutine inner()
  end subroutine
end
subroutine outer()
entry again()
end
"""
