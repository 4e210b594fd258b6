"""Writes an array assignment as loops over its elements.

a(2:n) = b(:n-1)    ->    do idx = 2, n
                            a(idx) = b(idx - 1)
                          end do
"""

from psybuild.fortran.layout import indented, nested
from psybuild.fortran.syntax import Syntax
from psybuild.transform.arrays.elements import WIDE, allows_wide_bounds, elements_of, lowered_code
from psybuild.transform.edit import Edit
from psybuild.transform.placement import check_rewritable
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


def section_to_loops(source: Source, assignment: Loop) -> Edit:
    """For a target with ranges. The loops are as a user would write them, and hints can select them."""
    check_rewritable(assignment)
    elements = elements_of(assignment, source)
    line = assignment.head
    first, *rest = nested(elements.headers, [elements.assignment])
    edit = Edit(source)
    edit.replace(
        line, line, source.tree.new_node(first, line.number, label=line.label), *source.code(line.number, *rest)
    )
    edit.add_variables(assignment.routine, "integer", elements.counters)
    return edit


def assignment_to_loops(source: Source, assignment: Loop) -> Edit:
    """For any target. If the assignment may allocate it, the original stays for that case."""
    line = assignment.head
    if line.label:
        raise Refusal("it has a label")
    elements = elements_of(assignment, source, wide=allows_wide_bounds(source), rearranges=True)
    statements = nested(elements.headers, [elements.assignment])
    if elements.unallocated:
        original = indented([Syntax.of(line).text])
        loops = indented(statements)
        statements = [f"if ({elements.unallocated}) then", *original]
        if elements.same_shape:
            statements += [f"else if ({elements.same_shape}) then", *loops, "else", *original, "end if"]
        else:
            statements += ["else", *loops, "end if"]
    edit = Edit(source)
    edit.replace(line, line, *lowered_code(source, line.number, statements))
    edit.add_variables(assignment.routine, WIDE, elements.counters)
    return edit
