"""Edits put nodes where they are asked to, leave every other byte alone, and say where each old node went."""

import pytest

from psybuild.fortran.printer import Unwritable
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import print_tree
from psybuild.transform.edit import Edit, combined, nested_edits
from psybuild.transform.loops.directive import add_directive
from psybuild.transform.undo import Replacement, undo
from transform.driving import body, lines, loops, printed, routine, source_of


def around(source, before, after):
    edit, loop = Edit(source), loops(source)[0]
    edit.before(loop.top, *source.code(loop.first, before))
    edit.after(loop.end, *source.code(loop.first, after))
    return edit


def test_edits_follow_or_enclose_each_other():
    source = routine("v = 0")
    edits = around(source, "x = 1", "x = 2"), around(source, "x = 3", "x = 4")
    assert body(combined(source, edits)).split("\n")[:-1] == ["x = 1", "x = 3", "v = 0", "x = 2", "x = 4"]
    assert body(nested_edits(source, edits)).split("\n")[:-1] == ["x = 1", "x = 3", "v = 0", "x = 4", "x = 2"]


def test_uses_and_declarations_find_their_places_and_are_made_once():
    source = source_of("subroutine s\ninterface\nsubroutine t\nend\nend interface\nreal x\nx = 0\nend\n")
    edit, own = Edit(source), source.routines[0]
    edit.before(own.unit.lines[0], *source.code(7, "j = 1"))
    for name in "jij":
        edit.add_variables(own, "integer", [name])
        edit.use(own, "use kinds")
    assert printed(edit) == (
        "subroutine s\nuse kinds\ninterface\nsubroutine t\nend\nend interface\nreal x\n"
        "integer :: i, j\nj = 1\nx = 0\nend\n"
    )


def test_a_shared_row_is_set_apart_only_where_a_node_goes_into_it():
    source = routine("""
        x = 0;x = 1
        x = 2; 10 do i = 1, n; v(i) = 1 + &  !$ not a sentinel
          ! between
          & x; end do ; x = 3 ! last
    """)
    assert body(add_directive(source, loops(source), ["parallel do"], "end parallel do")) == lines("""
        x = 0;x = 1
        ! $ not a sentinel
          ! between
        ! last
        x = 2
        !$omp parallel do
        10 do i = 1, n
          v(i) = 1 + x
        end do
        !$omp end parallel do
        x = 3
    """)


def test_a_row_with_a_hollerith_constant_is_not_set_apart():
    source = routine("k = 4habcd; v = 0")
    with pytest.raises(Unwritable):
        add_directive(source, loops(source), ["parallel"])


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("fixed_form", [False, True])
def test_new_nodes_take_the_form_of_the_file(ending, fixed_form):
    rows = ["\ufeff      program p", "      real v(9)", "      v  =  0 ! café", "      end"]
    source = source_of(ending.join(rows), fixed_form)
    edit = around(source, "x = " + " + ".join(["1.0"] * 30), "x = 2")
    edit.append(*source.code(1, "subroutine t", "end"))
    text = printed(edit).split(ending)
    assert [row for row in text if row in rows] == [*rows, rows[-1]]
    assert text[-1] == "" and not any("\n" in row or "\r" in row for row in text)
    assert max(map(len, text)) <= (72 if fixed_form else 120)
    assert text[3][5] == "&" if fixed_form else text[2].endswith("&")


def test_statements_move_with_their_comments():
    source = routine("i = 0\n! above\nx  =  1 ! beside\n! between\nx = 2; j = 0")
    start, first, last, _ = source.routines[0].unit.lines
    edit = Edit(source)
    edit.before(start, *edit.take(first, last))
    assert body(edit) == "! above\nx  =  1 ! beside\n! between\nx = 2\ni = 0\nj = 0\n"
    assert [line.number for line in edit.apply().successors(last)] == [7]


def test_the_result_says_where_each_old_line_went():
    source = routine("x = 1\nx = 2\nx = 3")
    first, second, third = source.routines[0].unit.lines
    edit = Edit(source)
    edit.remove(first)
    edit.before(second, *source.code(second.number, "x = 4", "x = 5"))
    edit.rewrite(third, Syntax("x = 6"))
    result = edit.apply()
    moved = [[(x.number, x.text) for x in result.successors(line)] for line in (first, second, third)]
    assert moved == [[], [(6, "x=2")], [(7, "x=6")]]
    assert result.tree.origins == (1, 2, 3, 5, 5, 5, 6, 7)
    assert sorted(result.added) == [4, 5, 7]
    assert print_tree(source.tree).count("x = ") == 3


def test_only_an_untouched_replacement_is_undone():
    source = routine("x  = 1 ! one\nx  = 2 ! two")
    edit = Edit(source)
    for line in source.routines[0].unit.lines:
        edit.replace(line, line, *source.code(line.number, "i = 0", "j = 0"))
    result = edit.apply()
    replacements = [Replacement(source.tree.nodes_between(n, n), result.new_nodes(n, n)) for n in (4, 5)]
    lowered = result.source()
    later = Edit(lowered)
    later.before(lowered.routines[0].unit.lines[3], *lowered.code(7, "k = 0"))
    tree, left = undo(later.apply().tree, replacements)
    assert print_tree(tree).endswith("x  = 1 ! one\ni = 0\nk = 0\nj = 0\nend subroutine\n")
    assert left == replacements[1:]
