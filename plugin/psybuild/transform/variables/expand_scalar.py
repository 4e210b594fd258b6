"""Scalar expansion: each iteration gets its own element in place of a scalar, so that the loop can be distributed.

do i = 1, n                    allocate (t_i(1:n))
  t = a(i) + 1                 do i = 1, n
  b(i) = t * t         ->        t_i(i) = a(i) + 1
end do                           b(i) = t_i(i) * t_i(i)
                               end do
                               if (n >= 1) t = t_i(n)      ! only if t is read afterwards
                               deallocate (t_i)
"""

from psybuild.fortran.printer import printed
from psybuild.program.dataflow.liveness import live_after
from psybuild.program.integers.iterations import last_iteration
from psybuild.transform.edit import Edit
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source
from psybuild.transform.variables.relocation import add_dimension, counted, local_of


def expand_scalar(source: Source, loop: Loop, name: str) -> Edit:
    statement = counted(loop)
    variable = local_of(loop, name)
    if variable.symbol.shape:
        raise Refusal(f"{name} is not a scalar", loop.first)
    edit, array = add_dimension(source, loop, variable, [])
    if live_after(loop.routine.unit.body, (statement,), name, loop.routine.scope):
        last = last_iteration(statement)
        assert last
        copy_out = f"if ({printed(last.exists)}) {name} = {array}({printed(last.value)})"
        edit.after(loop.end, *source.code(loop.first, copy_out))
    edit.after(loop.end, *source.code(loop.first, f"deallocate ({array})"))
    return edit
