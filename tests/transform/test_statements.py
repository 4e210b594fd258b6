"""Each transformation of array statements, single statements and declarations, before and after."""

import pytest

from psybuild.fortran.printer import Unwritable
from psybuild.fortran.syntax import Syntax
from psybuild.transform.arrays.assignment_loops import assignment_to_loops, section_to_loops
from psybuild.transform.arrays.reduction_loops import reductions_to_loops
from psybuild.transform.arrays.temporary import through_a_temporary
from psybuild.transform.arrays.where_loops import where_to_loops
from psybuild.transform.refusal import Refusal
from psybuild.transform.statements.make_public import make_public
from psybuild.transform.statements.remove_directives import remove_directives
from psybuild.transform.statements.rename import Renamer
from psybuild.transform.statements.separate import can_be_separated, separate
from transform.driving import body, lines, loops, printed, routine, source_of, statements

FIXED = "real :: p(9), q(0:8), x\nreal, allocatable :: r(:)"


def test_a_section_becomes_loops_and_keeps_its_brackets():
    source = routine("10 p(2:) = (q(:7) + x) + 1", FIXED)
    assert body(section_to_loops(source, loops(source)[0])) == lines("""
        integer :: idx
        10 do idx = 2, 9
          p(idx) = (q(idx - 2) + x) + 1
        end do
    """)


def test_a_counter_does_not_take_a_name_that_is_in_use():
    source = routine("p(:) = idx", FIXED)
    assert "p(idx_1) = idx\n" in body(section_to_loops(source, loops(source)[0]))


def test_a_vector_subscript_is_refused():
    source = routine("p(:) = q(k)", FIXED + "\ninteger :: k(9)")
    with pytest.raises(Refusal, match="has an array for a subscript"):
        section_to_loops(source, loops(source)[0])


def test_an_assignment_that_may_allocate_stays_for_that_case():
    source = routine("r = p", FIXED)
    edit = assignment_to_loops(source, loops(source)[0])
    assert body(edit).startswith("integer(selected_int_kind(18)) :: idx\nif (.not. allocated(r)) then\n  r = p\n")
    assert body(edit).endswith("  end do\nelse\n  r = p\nend if\n")
    assert not any(loop.is_written for loop in loops(edit.apply().source()))


def test_masks_become_branches():
    source = routine("where (p > 0)\np = 1\nelsewhere (q > 0)\np = q\nelsewhere\np = 2\nend where", FIXED)
    assert body(where_to_loops(source, statements(source)[0])) == lines("""
        integer(selected_int_kind(18)) :: idx
        do idx = 1, 9
          if (p(idx) > 0) then
            p(idx) = 1
          else if (q(idx - 1) > 0) then
            p(idx) = q(idx - 1)
          else
            p(idx) = 2
          end if
        end do
    """)


def test_only_the_wanted_reductions_leave_their_statement():
    source = routine("print *, 'count(p)', COUNT (p > 0), sum(q)", FIXED)
    edit = reductions_to_loops(source, statements(source)[0], lambda call, *_: call.name == "count")
    assert body(edit).endswith(
        lines("""
        psy_count = 0
        do idx = 1, 9
          if ((p(idx) > 0)) psy_count = psy_count + 1
        end do
        print *, 'count(p)', psy_count, sum(q)
        """)
    )


def test_an_array_called_sum_is_no_reduction():
    source = routine("x = sum(2)", FIXED + "\nreal :: sum(3)")
    with pytest.raises(Unwritable):
        reductions_to_loops(source, statements(source)[0], lambda *_: True)


def test_a_temporary_has_the_kind_and_shape_of_the_value():
    source = routine("p(2:) = p(:8)", FIXED)
    assert body(through_a_temporary(source, statements(source)[0])) == lines("""
        real(kind(p)), allocatable :: psy_p_new(:)
        allocate (psy_p_new(8))
        psy_p_new(:) = p(:8)
        p(2:) = psy_p_new
        deallocate (psy_p_new)
    """)


def test_separated_statements_have_room_between_them():
    source = routine("go to 10\n10 if (x > 0) print *, 'a;  b'; x = 2\nif (x) 10, 10, 10")
    own = source.routines[0]
    plain, shared, arithmetic = (source.tree.node_at(row).lines for row in (4, 5, 6))
    assert not can_be_separated(own, plain) and not can_be_separated(own, arithmetic)
    assert body(separate(source, own, shared)) == lines("""
        go to 10
        10 continue
        if (x > 0) then
          print *, 'a;  b'
        end if
        x = 2
        if (x) 10, 10, 10
    """)


def test_removing_directives_keeps_the_comments():
    source = routine("!$omp parallel &\n!$omp private(i)\n! why\n!$omp do\ndo i = 1, n\nend do\n!$omp end parallel")
    assert body(remove_directives(source, statements(source)[0])) == "! why\ndo i = 1, n\nend do\n"


def test_only_the_attribute_private_gives_way():
    source = source_of("module m\ntype t\n  Real(private_kind), PRIVATE, dimension(2, 3) :: private\nend type\nend\n")
    edit = make_public(source, source.units[0].types["t"][1])
    assert "\n  Real(private_kind), dimension(2, 3), public :: private\n" in printed(edit)


def test_renaming_replaces_the_longest_designator_and_keeps_subscripts():
    renamer = Renamer({"t(k)%u": "u", "t(k)%n": "n", "present(w)": "has_w"}, hidden={"t"})
    renamed = renamer.statement(Syntax("if (present(w)) T(k)%U(i, t(k)%n) = other%t + 1"))
    assert renamed.text == "if (has_w) u(i,n) = other%t + 1"


def test_renaming_refuses_to_leave_a_hidden_variable():
    with pytest.raises(Unwritable):
        Renamer({"t%u": "u"}, hidden={"t"}).statement(Syntax("t%u(i) = t%v(i)"))
