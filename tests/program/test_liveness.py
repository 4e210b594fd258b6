"""Whether a value may be read later, along every kind of path."""

import pytest

from program.routines import marked, routine
from psybuild.program.dataflow.liveness import live_after, live_before
from psybuild.program.dataflow.scratch import is_scratch, only_counts

SET = "t = 1 ! here\n"
LIVE = {
    "read": SET + "a(1) = t",
    "updated": SET + "t = t + 1",
    "set on one branch": SET + "if (flag) t = 2\na(1) = t",
    "set in a loop that may not run": SET + "do i = 1, n; t = 2; end do\na(1) = t",
    "in the next iteration": "do i = 1, n\na(i) = t\n" + SET + "end do",
    "by the test of a loop": "do while (t > 0)\n" + SET + "end do",
    "after a jump back": "10 a(1) = t\n" + SET + "if (flag) goto 10",
    "after a jump over": SET + "if (flag) goto 10\nt = 2\n10 a(1) = t",
    "after exit": "do\n" + SET + "if (flag) exit\nt = 2\nend do\na(1) = t",
    "after cycle": "outer: do i = 1, n\na(i) = t\ndo\n" + SET + "cycle outer\nend do\nt = 2\nend do outer",
    "after leaving a block": "part: block\n" + SET + "if (flag) exit part\nt = 2\nend block part\na(1) = t",
    "on the way to a stop": SET + "print *, t\nstop",
    "passed": SET + "call unseen(t)",
    "input that may fail": SET + "read (5, *, iostat=k) t\na(1) = t",
    "hidden while it is set": SET + "block; real :: t; t = 2; end block\na(1) = t",
    "under an associate name": "associate (y => t)\n" + SET + "a(1) = y\nend associate",
    "by a statement function": "f(x) = x * t\n" + SET + "a(1) = f(2.0)",
    "by a namelist": "namelist /group/ t\n" + SET + "write (6, group)",
    "by an internal procedure": SET + "call inner\ncontains\nsubroutine inner\na(1) = t\nend subroutine",
    "only a private copy is set": SET + "!$omp parallel private(t)\nt = 2\n!$omp end parallel\na(1) = t",
    "by a clause": SET + "!$omp parallel if(t > 0)\n!$omp end parallel",
    "through a pointer": "target :: t\nreal, pointer :: p\np => t\n" + SET + "a(1) = p",
    "saved": "save :: t\n" + SET,
}
DEAD = {
    "unused": SET,
    "set again": SET + "t = 2\na(1) = t",
    "set on both branches": SET + "if (flag) then; t = 2; else; t = 3; end if\na(1) = t",
    "set first in each iteration": "do i = 1, n\n" + "t = 2\na(i) = t\n" + SET + "end do",
    "read on the other branch": "if (flag) then\n" + SET + "else\na(1) = t\nend if",
    "after return": "if (flag) then\n" + SET + "return\nend if\na(1) = t",
    "set by an intrinsic": SET + "call random_number(t)\na(1) = t",
    "another of its name is read": SET + "block; real :: t; a(1) = t; end block",
    "a loop that is left only once it is set": SET + "do; t = 2; if (flag) exit; end do\na(1) = t",
}


@pytest.mark.parametrize("case", LIVE | DEAD)
def test_live_after(case):
    scope = routine((LIVE | DEAD)[case])
    assert live_after(scope.unit.body, (marked(scope),), "t", scope) == (case in LIVE)


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("t", "t = t + 1 ! here", True),
        ("t", "t = 1 ! here\na(1) = t", False),
        ("i", "do i = 1, n ! here\na(i) = 0\nend do", False),
        ("i", "do i = 1, n\nt = 0 ! here\nend do", True),
        ("k", "do i = 1, n ! here\nprint *, (a(k), k = 1, n)\nend do", False),
        ("w", "real :: w(9)\nw(1) = 0 ! here\na = w", True),
        ("w", "real :: w(9)\nt = 0 ! here\nwhere (a > 0) w = 1\na = w", True),
        ("n", "t = 0 ! here", True),
    ],
)
def test_live_before(name, body, expected):
    scope = routine(body)
    assert live_before(scope.unit.body, marked(scope), name, scope) == expected


CONCURRENT = "do concurrent (i = 1:n); a(i) = 0; end do\n"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (CONCURRENT + CONCURRENT + "do i = 1, n; b(i) = 0; end do", True),
        (CONCURRENT + "i = 2\nb(i) = 0", True),
        ("i = 2\n" + CONCURRENT + "b(i) = 0", False),
        ("i = 2\n" + CONCURRENT + CONCURRENT + "b(i) = 0", False),
        ("do i = 1, n\n" + CONCURRENT + "end do", False),
        ("do i = 1, n; if (flag) goto 10; end do\ni = 0\n10 k = i", False),
    ],
)
def test_an_index_can_be_a_plain_counter_if_it_is_dead_after_its_loops(body, expected):
    assert only_counts("i", routine(body)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("m1 = 1\na(m1) = 0", True),
        ("m1 = 1\nprint *, m1\na(m1) = 0", True),
        ("do m1 = 1, n; call other; a(m1) = 0; end do", True),
        ("a(m1) = 0", False),
        ("if (flag) m1 = 1\na(m1) = 0", False),
        ("m1 = 1\ncall other\na(m1) = 0", False),
        ("m1 = 1\ndo i = 1, n; a(m1) = 0; call other; end do", False),
        ("m1 = 1\nentry again(n, a)\na(m1) = 0", False),
    ],
)
def test_a_module_variable_is_scratch_if_no_routine_reads_anothers_value(body, expected):
    scope = routine(body, "integer, private :: m1", "subroutine other\nm1 = 2\nend subroutine")
    assert is_scratch(scope.variable("m1"), scope) == expected
