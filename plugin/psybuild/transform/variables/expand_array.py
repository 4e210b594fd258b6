"""Array expansion: a scratch array gets a last dimension, with a section for each iteration.

do j = 1, n                    allocate (w_j(lbound(w, 1):ubound(w, 1), 1:n))
  w(:) = a(:, j)               do j = 1, n
  b(j) = sum(w)        ->        w_j(:,j) = a(:, j)
end do                           b(j) = sum(w_j(:,j))
                               end do
                               deallocate (w_j)
"""

from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.transform.edit import Edit
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source
from psybuild.transform.variables.relocation import add_dimension, local_of


def expand_array(source: Source, loop: Loop, name: str) -> Edit:
    variable = local_of(loop, name)
    if not variable.symbol.shape or variable.has("allocatable", "pointer"):
        raise Refusal(f"{name} is not an array whose bounds are declared", loop.first)
    # The variables in the declared bounds may have changed since, so the array itself is asked.
    for inquiry in ("lbound", "ubound"):
        if not means_intrinsic(inquiry, loop.scope):
            raise Refusal(f"the name {inquiry} may not mean the intrinsic here", loop.first)
    dimensions = range(1, len(variable.symbol.shape) + 1)
    edit, array = add_dimension(
        source, loop, variable, [f"lbound({name}, {n}):ubound({name}, {n})" for n in dimensions]
    )
    edit.after(loop.end, *source.code(loop.first, f"deallocate ({array})"))
    return edit
