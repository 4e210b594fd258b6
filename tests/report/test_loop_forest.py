"""Finding loops in any text, and the fingerprints of them that stored baselines hold."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from psybuild.errors import UsageError
from psybuild.report.code.loop_forest import LoopForest
from psybuild.report.formats.migration import mended_directive
from psybuild.report.join import identity
from report.driving import ZOO

ODD_LINES = [
    "#if A",
    "#if B(",
    "#elif C",
    "#else",
    "#endif",
    "10 continue",
    "do 10 i=1,2 &",
    "do 10 i=1,n",
    "do i=1,*",
    "do concurrent(i)",
    "'",
    ")",
    "10 end",
    "contains",
    "interface",
    "end interface",
    "type t",
    "end type",
    "module m",
    "module procedure p",
    "function f(x)",
    "entry e(",
    "real :: 3",
    "block",
    "use m",
    "!$omp parallel",
    "!$omp do",
    "!$omp end do nowait",
    "!$omp end parallel",
    "!$acc kernels",
    "!$acc end kernels",
    "!$omp atomic capture",
    "!$omp do private(",
    "!$omp",
    "!$acc routine",
    "a(:) = 1",
    "a(:,,) = 1",
    "where (m) a = ",
    "x = sum(",
    "submodule (m) m",
    "real :: a(9)",
    "a = 0",
]


def loops(text):
    """Each loop's first and last lines, its routine and its depth. A `|` stands for a new line."""
    forest = LoopForest(text.split("|"))
    numbers = [line.number for line in forest.statements]
    return [(numbers[x.start], numbers[x.stop], x.routine, len(x.ancestors())) for x in forest.loops.values()]


@given(st.lists(st.sampled_from(ZOO.split("\n")) | st.sampled_from(ODD_LINES)), st.booleans())
def test_loops_are_found_in_any_text(lines, fixed):
    forest = LoopForest(lines, fixed)
    for loop in forest.loops.values():
        assert 0 <= loop.start <= loop.stop < len(forest.statements)
        assert identity.of_loop(forest, loop).body
    identity.of_latent_loops(forest, forest.loops)


@given(st.lists(st.sampled_from(["do k = 1, 7", *(line for line in ODD_LINES if "&" not in line)])))
def test_no_do_statement_is_ever_missed(lines):
    forest = LoopForest(lines)
    found = [forest.statements[loop.start].number for loop in forest.loops.values() if loop.variable == "k"]
    assert found == [number for number, line in enumerate(lines, 1) if line == "do k = 1, 7"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "subroutine s|#if A|do i=1,2|#elif B|do i=1,3|#else|do i=1,4|#endif|do j=1,2|enddo|enddo|do k=1,2|enddo",
            [(3, 11, "s", 0), (5, 11, "s", 0), (7, 11, "s", 0), (9, 10, "s", 1), (12, 13, "s", 0)],
        ),
        ("#if A|subroutine s(a)|#else|subroutine s|#endif|do i=1,2|enddo|end", [(6, 7, "s", 0)]),
        ("subroutine s|do i=1,2|IF_MACRO(x)|endif|enddo|end", [(2, 5, "s", 0)]),
        ("subroutine s|do i=1,2|if (x) then|END_MACRO|enddo|enddo|do j=1,2|end", [(2, 5, "s", 0), (7, 8, "s", 0)]),
        ("subroutine s|do i=1,2|enddo|END_MACRO|subroutine t|do i=1,@N@|enddo", [(2, 3, "s", 0), (6, 7, "t", 0)]),
        (
            "module m|contains|subroutine N|do i=1,2|enddo|end|subroutine N|do i=1,2|enddo|end|end",
            [(4, 5, "n", 0), (8, 9, "n", 0)],
        ),
        (
            "do 1 i=1,2|!$omp parallel|do 1 j=1,2|1 continue|do k=1,2|enddo",
            [(1, 4, "", 0), (3, 4, "", 1), (5, 6, "", 0)],
        ),
        ("do concurrent (i=1:2, j=1:2, i>j)|do k=1,2|enddo|enddo", [(1, 4, "", 0), (2, 3, "", 1)]),
        ("type t|real :: a(9)|end type|real :: a, b(9), function_of(2)|a = 0|b = 0|b(1) = 0", [(6, 6, "", 0)]),
        ("module m|real :: a(9)|contains|subroutine s|a = 0|end|subroutine t|use n, only: a|a = 0", [(5, 5, "s", 0)]),
    ],
)
def test_loops_of_a_text_that_is_not_preprocessed(text, expected):
    assert loops(text) == expected


def test_loops_that_are_never_closed_do_not_exhaust_the_stack():
    unclosed = "!$omp parallel|do i=1,2|"
    assert len(loops(unclosed * 40)) == 40
    with pytest.raises(UsageError, match="at most 40 nested loops"):
        loops(unclosed * 1000)


@pytest.mark.parametrize(
    ("text", "state"),
    [
        ("#ifdef A|!$omp parallel do|#else|#endif|do i=1,2|enddo", "threaded"),
        ("#ifdef A|!$omp parallel|#else|x = 1|#endif|!$omp do|do i=1,2|enddo", "threaded"),
        ("!$omp parallel|!$omp single|!$omp end parallel|!$omp do|do i=1,2|enddo", "orphaned"),
        ("!$acc parallel loop|!$omp simd|do i=1,2|enddo|!$acc end parallel", "offloaded"),
        ("!$omp parallel do|!$ do i=1,2|!$ enddo|!$omp end parallel do|!$ else|a(:) = 0", "threaded"),
    ],
)
def test_what_directives_make_of_a_loop(text, state):
    (loop,) = LoopForest(text.split("|")).loops.values()
    assert loop.parallel == state


@pytest.mark.parametrize(
    ("text", "fixed", "digested"),
    [
        ("10 Rows: DO i = 1, n ! why\n!$ x = 1\n!dir$ ivdep", False, "rows:doi=1,n"),
        ("do\nprint *, 'it''s', \"a &\n &b\"; x = 1", False, "do\nprint*,'''',''\nx=1"),
        ("do\ncall f(a, &\n#if A\n b, &\n#endif\n c)", False, "do\ncallf(a,b,c)"),
        ("      DO\n      CALL F(4HABCD,\nC\n     +X)", True, "do\ncallf(4habcd,x)"),
    ],
)
def test_what_a_baseline_holds_the_digest_of(text, fixed, digested):
    forest = LoopForest(text.split("\n"), fixed)
    assert identity.of_loop(forest, forest.loops[0]).body == hashlib.sha256(digested.encode()).hexdigest()[:12]


def test_what_a_baseline_says_that_a_loop_writes():
    forest = LoopForest(["do i = 1, n", "if (a) t(i)%x(:) = 1", "where (m) a = 0", "p => q", "call f(i)", "end do"])
    assert identity.of_loop(forest, forest.loops[0]).writes == ("f", "t%x", "wherea")


@pytest.mark.parametrize(
    ("text", "released", "now"),
    [
        (
            "!$OMP PARALLEL DO SHARED(b,a), ORDERED &\n!$OMP& IF(n>1)",
            "!$omp parallel do if(n>1) ordered shared(a,b)",
            "!$omp parallel do if(n>1) ordered shared(a,b)",
        ),
        (
            "!$acc loop gang vector reduction(+: t, s)",
            "!$acc loop gang reduction(+:s,t) vector",
            "!$acc loop gang reduction(+:s,t) vector",
        ),
        (
            "!$omp do simd simdlen(4) aligned(a)",
            "!$omp do simd simd aligned(a) len(4)",
            "!$omp do simd aligned(a) simdlen(4)",
        ),
        (
            "!$omp taskloop mergeable private(b, a)",
            "!$omp taskloop mergeableprivate(b,a)",
            "!$omp taskloop mergeable private(a,b)",
        ),
        ("!$omp do private(a, &\n!$omp & b)", "!$omp do private(&b,a)", "!$omp do private(a,b)"),
        (
            "!$omp parallel sections private(b, a) default(none)",
            "!$omp parallel default(none) sectionsprivate(b,a)",
            "!$omp parallel sections default(none) private(a,b)",
        ),
    ],
)
def test_a_directive_in_a_released_baseline_is_brought_to_todays_spelling(text, released, now):
    (loop,) = LoopForest([*text.split("\n"), "do i = 1, 2", "end do"]).loops.values()
    assert str(loop.own or loop.regions[0]) == now
    assert mended_directive(released) == now
