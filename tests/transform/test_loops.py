"""Each transformation of loops, before and after."""

import pytest

from psybuild.fortran import statements as s
from psybuild.fortran.printer import Unwritable
from psybuild.program.scopes.constants import constant
from psybuild.transform.copies import Copier
from psybuild.transform.loops.clamp import clamp
from psybuild.transform.loops.concurrent import concurrent_to_loops
from psybuild.transform.loops.directive import add_directive
from psybuild.transform.loops.fuse import fuse
from psybuild.transform.loops.guard import Version, guard
from psybuild.transform.loops.interchange import interchange
from psybuild.transform.loops.reverse import reverse
from psybuild.transform.loops.tile import tile
from psybuild.transform.refusal import Refusal
from transform.driving import DECLARATIONS, body, lines, loops, printed, routine, source_of, statements

NEST = """
    Rows: DO i = 1, N-1
      do 10 j = 2, m, 2
        a(i, j) = 0 ! kept
    10 continue
    end do rows
"""


def test_fusion_renames_only_the_second_counter():
    source = routine("""
        do i = 1, n
          v(i) = 0
        end do
        do j = 1, n
          W(j)=f(j=J, y=c%j) + 1.e0 ! goes
          print *, 'j', jj ! stays
        end do
    """)
    assert body(fuse(source, *loops(source))) == lines("""
        do i = 1, n
          v(i) = 0
          W(i)=f(j=i, y=c%j) + 1.e0
          print *, 'j', jj ! stays
        end do
    """)


def test_fusion_takes_loops_that_share_a_row():
    source = routine("do i = 1, n; v(i) = 0; end do; do i = 1, n; w(i) = 1; end do")
    assert body(fuse(source, *loops(source))) == "do i = 1, n\n  v(i) = 0\n  w(i) = 1\nend do\n"


def test_fusion_does_not_capture_a_name():
    source = routine("do i = 1, n; v(i) = 0; end do; do j = 1, n; w(j) = i; end do")
    with pytest.raises(Refusal, match="the second loop uses i"):
        fuse(source, *loops(source))
    source = routine("do i = 1, n; v(i) = 0; end do; do j = 1, n; associate (j => x); w(1) = j; end associate; end do")
    with pytest.raises(Unwritable):
        fuse(source, *loops(source))


def test_interchange_leaves_names_and_labels_where_they_are():
    source = routine(NEST)
    swapped = lines(NEST).replace("DO i = 1, N-1", "DO j = 2, m, 2").replace("10 j = 2, m, 2", "10 i = 1, N-1")
    assert body(interchange(source, loops(source)[0])) == swapped


def test_interchange_needs_a_perfect_nest():
    source = routine("do i = 1, n; x = 0; do j = 1, m; end do; end do")
    with pytest.raises(Refusal, match="does not hold just one loop"):
        interchange(source, loops(source)[0])


def test_the_loops_over_tiles_succeed_the_old_ones():
    source = routine(NEST)
    edit = tile(source, loops(source)[0], (8, 4))
    assert body(edit) == lines("""
        integer :: i_out_var, j_out_var
        do i_out_var = 1, N-1, 8
          do j_out_var = 2, m, 8
        Rows: DO i = i_out_var, min(i_out_var + 7, N-1)
          do 10 j = j_out_var, min(j_out_var + 7, m), 2
            a(i, j) = 0 ! kept
        10 continue
        end do rows
          end do
        end do
    """)
    assert [line.text for line in edit.apply().successors(loops(source)[1].head)] == ["doj_out_var=2,m,8"]


def test_tiling_uses_min_only_where_it_is_the_intrinsic():
    source = routine("do i = 1, n; end do", "integer :: n, i, min")
    with pytest.raises(Unwritable):
        tile(source, loops(source)[0], (8,))


@pytest.mark.parametrize("lower, upper, step", [(1, 7, 1), (1, 8, 3), (9, 2, -2), (3, 2, 1), (5, 1, 3)])
def test_reversal_visits_the_same_values(lower, upper, step):
    source = routine(f"do i = {lower}, {upper}, {step}\nend do")
    turned = loops(reverse(source, loops(source)[0]).apply().source())[0]
    first, last, stride = (constant(each, turned.scope) for each in s.expressions(turned.statement))
    assert values(first, last, stride) == values(lower, upper, step)[::-1]


def values(first, last, step):
    return list(range(first, last + (1 if step > 0 else -1), step))


def test_a_directive_goes_above_the_compilers_own():
    source = routine("!dir$ ivdep\ndo i = 1, n\nend do")
    edit = add_directive(source, loops(source), ["parallel do", "", "private(i)"], "end parallel do")
    assert body(edit) == "!$omp parallel do private(i)\n!dir$ ivdep\ndo i = 1, n\nend do\n!$omp end parallel do\n"


def test_a_guarded_copy_has_labels_and_names_of_its_own():
    source = routine("""
        outer: do i = 1, n
          do 10 j = 1, m
            if (outer_x > 0) cycle Outer
            if (x > 0) go to 10
        10 continue
        end do outer
    """)
    copy = Copier(source, source.routines[0], "!$").copy(loops(source)[:1])
    assert body(guard(source, loops(source)[:1], [Version("n < 9", copy)], "!$")).startswith(
        lines("""
        !$ if (n < 9) then
        !$ serial_outer: do i = 1, n
          !$ do 999 j = 1, m
            !$ if (outer_x > 0) cycle serial_outer
            !$ if (x > 0) go to 999
        !$ 999 continue
        !$ end do serial_outer
        !$ else
        outer: do i = 1, n
        """)
    )


def test_a_copy_in_fixed_form_finds_a_name_that_runs_into_its_keyword():
    rows = ["program p", "ab:doi=1,9", "if(i>3)exit a b", "enddoab", "end"]
    source = source_of("".join(f"      {row}\n" for row in rows), fixed_form=True)
    copy = Copier(source, source.routines[0]).copy(loops(source))
    text = printed(guard(source, loops(source), [Version("x", copy)]))
    assert text.split()[5:8] == ["serial_ab:doi=1,9", "if(i>3)exitserial_ab", "enddoserial_ab"]


@pytest.mark.parametrize("jump", ["go to (10, 10), i", "if (x) 10, 10, 10", "read (5, *, end=10) x", "call t(*10)"])
def test_a_jump_whose_label_would_be_left_is_not_copied(jump):
    source = routine(f"do 10 i = 1, n\n{jump}\n10 continue")
    with pytest.raises(Unwritable):
        Copier(source, source.routines[0]).copy(loops(source))


def test_concurrent_loops_become_plain_ones():
    source = routine("""
        do concurrent (j = 1:m, i = 2:n:2, v(i) > 0)
          forall (k = 1:n) w(k) = 0
        end do
    """)
    assert body(concurrent_to_loops(source, statements(source)[0])) == lines("""
        do j = 1, m
          do i = 2, n, 2
            if (v(i) > 0) then
          do k = 1, n
            w(k) = 0
          end do
            end if
          end do
        end do
    """)


def test_a_concurrent_index_stays_local_if_its_name_holds_a_value():
    source = routine("i = 3\ndo concurrent (i = 1:n)\nv(i) = 0\nend do\nx = i")
    with pytest.raises(Unwritable):
        concurrent_to_loops(source, statements(source)[1])


@pytest.mark.parametrize(
    ("control", "clamped"),
    [
        ("i = 2, n - 1", "i = 2, max(n - 1, 1)"),
        ("i = k, n, 2", "i = k, max(n, k - 1), 2"),
        ("i = n, m, -1", "i = n, min(m, n + 1), -1"),
        ("i = 1, big", "i = 1, max(big, int(0, kind(big)))"),
    ],
)
def test_clamping_keeps_the_upper_bound_within_a_step_of_the_lower(control, clamped):
    source = routine(f"do {control}\n  v(i) = 0\nend do", f"{DECLARATIONS}\ninteger(8) :: big")
    assert body(clamp(source, *loops(source))) == f"do {clamped}\n  v(i) = 0\nend do\n"


@pytest.mark.parametrize(("control", "declared"), [("i = 1, n, k", "logical :: flag"), ("i = 1, n", "integer :: max")])
def test_clamping_needs_a_known_direction_and_the_intrinsics(control, declared):
    source = routine(f"do {control}\n  v(i) = 0\nend do", f"{DECLARATIONS}\n{declared}")
    with pytest.raises(Refusal, match="cannot be clamped"):
        clamp(source, *loops(source))
