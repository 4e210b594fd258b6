"""Takes an array assignment through a temporary, as a compiler does if it reads other elements of its own target.

a(2:n) = a(:n-1)    ->    allocate (psy_a_new(n - 1))
                          psy_a_new(:) = a(:n - 1)
                          a(2:n) = psy_a_new
                          deallocate (psy_a_new)
"""

from psybuild.fortran import statements as s
from psybuild.fortran.printer import Unwritable, printed
from psybuild.fortran.syntax import Syntax
from psybuild.program.arrays.whole_arrays import declaration_like
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.transform.arrays.elements import general_nest, sides_of
from psybuild.transform.edit import Edit
from psybuild.transform.placement import Placed
from psybuild.transform.source import Source


def through_a_temporary(source: Source, placed: Placed) -> Edit:
    statement = placed.statement
    scope = placed.scope
    line = placed.lines[0]
    assert isinstance(statement, s.Assign)
    rank = type_of(statement.target, scope).rank or 0
    target, value = sides_of(statement, Syntax.of(line), scope)
    declaration = declaration_like(statement.target, scope)
    if not (declaration and means_intrinsic("kind", scope) and type_of(statement.value, scope).rank):
        raise Unwritable
    nest = general_nest(source, placed, rank)
    nest.cover(value)
    printed(nest.element(value))  # a temporary is of use only if the value can be written as loops
    name = source.names.fresh(placed.routine, f"psy_{target.parts[-1].name}_new")
    colons = ",".join(":" for _ in range(rank))
    whole = f"{name}({colons})"
    statements = (
        f"allocate ({name}({', '.join(map(printed, nest.shapes.lengths(value)))}))",
        f"{whole} = {printed(value)}",
        f"{printed(target)} = {name}",
        f"deallocate ({name})",
    )
    edit = Edit(source)
    edit.replace(line, line, *source.code(line.number, *statements))
    edit.add_variables(placed.routine, f"{declaration}, allocatable", [whole])
    return edit
