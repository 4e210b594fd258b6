"""Tiling: each loop of a nest becomes a loop over blocks and a loop within a block. With one size, it is splitting.

do i = 1, n    ->    do i_out_var = 1, n, 8
                     do i = i_out_var, min(i_out_var + 7, n)

The loop over blocks takes over the hints of the loop that it replaces.
"""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Literal
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.syntax import LoopControl, Syntax
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.transform.edit import Edit
from psybuild.transform.placement import perfect_nest
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source


def tile(source: Source, loop: Loop, sizes: tuple[int, ...]) -> Edit:
    nest = perfect_nest(loop, len(sizes))
    if not means_intrinsic("min", loop.scope):
        raise Unwritable
    edit = Edit(source)
    within_blocks = Edit(source)
    for each, size in zip(nest, sizes, strict=True):
        span = size * _step_of(each)
        header = Syntax.of(each.head)
        control = header.control
        block = source.names.fresh(loop.routine, f"{each.variable}_out_var")
        edit.add_variables(loop.routine, _type_of_counter(each), [block])

        over_blocks = LoopControl(block, control.lower, control.upper, str(span))
        edit.before(loop.head, source.tree.new_node(f"do {over_blocks}", each.first).succeeding(each.head))
        in_block = control._replace(lower=block, upper=f"min({block} + {span - 1}, {control.upper})")
        node = source.tree.new_node(header.with_control(in_block).text, each.first, label=each.head.label)
        within_blocks.replace(each.head, each.head, node)
    for each in reversed(nest):
        edit.after(loop.end, *source.code(each.first, "end do", stands_for=loop.last))
    edit.nest(within_blocks)
    return edit


def _step_of(loop: Loop) -> int:
    statement = loop.statement
    if not (isinstance(statement, s.Do) and isinstance(statement.step, Literal) and statement.step.text.isdigit()):
        raise Refusal(f"the step of the loop over {loop.variable} is not a positive constant")
    return int(statement.step.text)


def _type_of_counter(loop: Loop) -> str:
    counter = loop.scope.variable(loop.variable)
    if counter is None or (counter.symbol.kind and counter.scope.block_line):
        raise Unwritable
    return f"integer(kind({loop.variable}))" if counter.symbol.kind else "integer"
