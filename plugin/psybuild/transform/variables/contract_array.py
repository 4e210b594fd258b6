"""Array contraction: an array loses the dimensions in which an iteration uses one subscript, as it can after fusion.

do i = 1, n                    do i = 1, n
  w(i) = a(i) + 1      ->        w_one = a(i) + 1
  b(i) = w(i) * 2                b(i) = w_one * 2
end do                         end do

The old array stays declared. Compilers give no memory to a local that nothing uses.
"""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, children, named, references
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Variable
from psybuild.transform.edit import Edit
from psybuild.transform.placement import check_rewritable
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source
from psybuild.transform.storage import Contracted
from psybuild.transform.variables.relocation import (
    is_inquiry_of,
    local_of,
    rewrite_references,
    subscripts_of,
    type_text,
)


def contract_array(source: Source, loop: Loop, name: str) -> Edit:
    check_rewritable(loop)
    variable = local_of(loop, name)
    dropped = _common_subscripts(loop, variable)
    if not any(loop.variable == ref.name for each in dropped if each for ref in references(each)):
        raise Refusal(
            f"{name} has no dimension in which every use has the same subscript in {loop.variable}", loop.first
        )
    kept = [at for at, subscript in enumerate(dropped) if subscript is None]
    if kept and variable.has("allocatable", "pointer"):
        raise Refusal(f"the bounds of {name} are not declared", loop.first)

    def narrowed(ref: Ref) -> Ref:
        return named(new, *(subscripts_of(ref, variable)[at] for at in kept))

    new = source.names.fresh(loop.routine, f"{name}_one")
    shape = ", ".join(variable.symbol.shape[at] for at in kept)
    edit = Edit(source)
    edit.add_variables(loop.routine, type_text(variable), [f"{new}({shape})" if kept else new])
    rewrite_references(edit, loop, name, narrowed)
    edit.storage.append(Contracted(loop.routine.unit.path, name, new, dropped))
    return edit


def _common_subscripts(loop: Loop, variable: Variable) -> tuple[Expr | None, ...]:
    """For each dimension, the subscript that all uses share, if it depends on this loop or an outer one alone."""
    uses: list[tuple[Expr, ...]] = []
    stack = [expr for x in s.walk(s.nested(loop.statement)) for expr in s.expressions(x)]
    while stack:
        expr = stack.pop()
        if isinstance(expr, Ref) and is_inquiry_of(expr, variable.name):
            continue
        if isinstance(expr, Ref) and expr.name == variable.name:
            uses.append(subscripts_of(expr, variable))
        stack += children(expr)
    if any(len(subscripts) != len(variable.symbol.shape) for subscripts in uses):
        return ()
    outer = {each.variable for each in (loop, *loop.enclosing)}
    inner = {each.variable for each in loop.walk()} - outer
    common: list[Expr | None] = []
    for first, *others in zip(*uses, strict=True):
        names = {ref.name for ref in references(first)}
        is_common = all(each == first for each in others) and type_of(first, loop.scope).rank == 0
        common.append(first if is_common and names & outer and not names & inner else None)
    return tuple(common)
