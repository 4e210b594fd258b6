"""Whole files in the styles that people write: main programs, old Fortran, submodules and crowded lines."""

import random
from contextlib import suppress

import pytest

from psybuild.errors import UsageError
from verify.snippets import snippets
from verify.texts import verify_text

# Each is faulty with its first word in place of the `@`, and correct with the second.
FILES = {
    "a main program with no name": (
        "",
        "private(t)",
        "real a(100); integer i\n!$omp parallel do @\ndo i=1,100; t=i; a(i)=t; enddo\nprint*,a; end",
    ),
    "a host's variable": (
        "",
        "real :: t",
        """program p
        real :: a(100), t
        !$omp parallel do
        do i = 1, 100
          call put(i)
        end do
        contains
        subroutine put(j)
        @
        t = j
        a(j) = t
        end subroutine
        end program""",
    ),
    "an external function with data": (
        "DATA W /0.0/",
        "REAL W",
        """      SUBROUTINE S(A,N)
      IMPLICIT DOUBLE PRECISION (A-H,O-Z)
      DIMENSION A(N)
      CHARACTER*8 NAME
C$OMP PARALLELDO
C$OMP+SHARED(A,
C$OMP1  N)
      DO 100 I=1,N
        IF (A(I)) 100,100,50
   50   A(I)=F(A(I))
  100 CONTINUE
  200 FORMAT(1X,5HIT'S(,I3)
      RETURN
      END
      DOUBLE PRECISION FUNCTION F(X)
      DOUBLE PRECISION X
      @
      W=X
      F=W*W
      END""",
    ),
    "tab format": (
        "I-1",
        "I",
        "\tSUBROUTINE S(A,N)\n\tREAL A(0:N)\n*$OMP\tPARALLEL DO\n\tDO 1 I=1,N\n1\tA(I)=\n\t1 A(@)\n\tEND\n",
    ),
    "common under two names": (
        "COMMON /WORK/ Y",
        "REAL Y",
        """      SUBROUTINE S(A,N)
      REAL A(N)
      COMMON /WORK/ X
!$OMP PARALLEL DO
      DO I=1,N
      CALL T(A(I))
      ENDDO
      END
      SUBROUTINE T(Z)
      @
      Y=Z
      Z=Y+1
      END""",
    ),
    "a submodule": (
        "i+1",
        "i",
        """module m
        real :: g(100)
        interface
        module subroutine s()
        end subroutine
        end interface
        end module
        submodule (m) impl
        contains
        module procedure s
        integer :: i
        !$omp parallel do
        do i = 1, 99
        g(i) = g(@)
        end do
        end procedure
        end submodule""",
    ),
    "a renamed module variable": (
        "g",
        "h",
        """module m
        real :: g(100), h(100)
        end module
        subroutine s
        use m, only: x => g, y => @
        !$omp parallel do
        do i = 1, 99
        x(i) = y(i+1)
        end do
        end""",
    ),
    "keywords as names, and a directive in a string": (
        "do(if-1)",
        "do(if)",
        """subroutine s(do, end)
        integer :: if, end
        real :: do(0:end)
        print *, 'not a &
          &!$omp parallel; "directive" (', "it's"
        !$OMP PARALLEL &  ! a comment
        ! and another
        !$OMP & DO
        outer: do if = 1, end
          do(if) = @ * 1.e0
        end do outer
        end""",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file(name):
    *words, text = FILES[name]
    found = [verify_text(text.replace("@", word), fixed_form=text.isupper()) for word in words]
    assert [(each.verdict, len(each.checked)) for each in found] == [("violation", 1), ("safe", 1)], found


def damage(rng, text):
    lines = text.splitlines()
    at = rng.randrange(3, len(lines) - 1)
    cut = rng.randrange(len(lines[at]) + 1)
    edits = [
        "",
        lines[at][:cut],
        lines[at][:cut] + lines[at][cut + 1 :],
        rng.choice(lines),
        f"{lines[at]}\n{lines[at]}",
    ]
    return "\n".join([*lines[:at], rng.choice(edits), *lines[at + 1 :]])


def test_a_damaged_file_gives_a_verdict_or_a_message():
    rng, texts = random.Random(0), [each.first for topic in ("sharing", "waits", "meaning") for each in snippets(topic)]
    for text in rng.sample(texts, 120):
        with suppress(UsageError):
            verify_text(damage(rng, text), original=text)


def test_a_pointer_that_another_module_declares_may_alias():
    text = "subroutine s\nuse m, only: p, q\n!$omp parallel do shared(q)\ndo i = 1, 9\np(i) = q(i+1)\nend do\nend"
    for kind, verdict in (("pointer", "not-proven"), ("allocatable", "safe")):
        assert verify_text(text, find_module={"m": f"module m\nreal, {kind} :: p(:), q(:)\nend"}.get).verdict == verdict
