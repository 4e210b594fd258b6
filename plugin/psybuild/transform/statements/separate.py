"""Gives each statement rows of its own, so that lines can go before and after any of them.

10 if (x) a = 1; b = 2    ->    10 continue
                                if (x) then
                                  a = 1
                                end if
                                b = 2
"""

from psybuild.fortran.layout import indented
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import bracketed
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node
from psybuild.program.summaries.flow import jump_targets
from psybuild.transform.edit import Edit
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source


def can_be_separated(routine: Routine, lines: tuple[Line, ...]) -> bool:
    """Whether the executable statements of one node hold more than one statement, or a label that is jumped to."""
    if any(not line.text or line.conditional or line.label in routine.unit.loop_end_labels for line in lines):
        return False
    return len(lines) > 1 or _holds_an_action(lines[0]) or _needs_its_label_apart(lines[0], routine)


def separate(source: Source, routine: Routine, lines: tuple[Line, ...]) -> Edit:
    if not can_be_separated(routine, lines):
        raise Unwritable
    nodes = [node for line in lines for node in _parts(line, lines[0].number, source, routine)]
    edit = Edit(source)
    edit.replace(lines[0], lines[-1], *nodes)
    return edit


def _holds_an_action(line: Line) -> bool:
    return kind_of(line.text) == "if" and not bracketed(line.text)[1][0].isdigit()  # unlike an arithmetic `if`


def _needs_its_label_apart(line: Line, routine: Routine) -> bool:
    continues_a_construct = kind_of(line.text).startswith(("end", "else", "case"))
    return line.label in jump_targets(routine.scope) and line.text != "continue" and not continues_a_construct


def _parts(line: Line, beside: int, source: Source, routine: Routine) -> list[Node]:
    statement = Syntax.of(line)
    label = line.label
    parts = []
    if _needs_its_label_apart(line, routine):
        parts.append(source.tree.new_node("continue", beside, label=label))
        label = ""
    if _holds_an_action(line):
        parts.append(source.tree.new_node(f"if ({statement.header}) then", beside, label=label))
        parts += source.code(beside, *indented([statement.action.text]), "end if")
    else:
        parts.append(source.tree.new_node(statement.text, beside, label=label))
    return [node.succeeding(line) for node in parts]
