"""Takes calls such as `maxval(abs(u))` out of their statement, and writes them as loops just before it.

s = 2*sum(u)    ->    psy_sum = 0
                      do idx = 1, n
                        psy_sum = psy_sum + u(idx)
                      end do
                      s = 2*psy_sum
"""

from collections.abc import Callable

from psybuild.fortran.expressions import Expr, Ref, named
from psybuild.fortran.layout import nested
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.printer import Unwritable, operand, printed
from psybuild.fortran.syntax import Syntax
from psybuild.program.arrays.whole_arrays import Reduction, may_go_first, reduction
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.transform.arrays.element_nest import ElementNest
from psybuild.transform.arrays.elements import WIDE, general_nest, lowered_code
from psybuild.transform.edit import Edit
from psybuild.transform.placement import Placed
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Source

# The first value, and the statement that takes in one element.
_STEPS = {
    "sum": ("0", "{result} = {result} + {element}"),
    "product": ("1", "{result} = {result}*{element}"),
    "count": ("0", "if ({element}) {result} = {result} + 1"),
    "any": (".false.", "if ({element}) {result} = .true."),
    "all": (".true.", "if (.not. {element}) {result} = .false."),
    "maxval": ("-huge({result})", "if ({element} > {result}) {result} = {element}"),
    "minval": ("huge({result})", "if ({element} < {result}) {result} = {element}"),
}
# Whether to take out a call, given what it does and the extents of its loops, where those are constant.
Choice = Callable[[Ref, Reduction, list[int | None]], bool]


def reductions_to_loops(source: Source, placed: Placed, is_wanted: Choice) -> Edit:
    """Raises Unwritable if no call can be taken out."""
    line = placed.lines[0]
    if not any(f"{name}(" in line.text for name in _STEPS):
        raise Unwritable
    old = Syntax.of(line)
    if old.kind not in ("assignment", "call", "transfer", "if-then") or not line.source.trails:
        raise Unwritable
    if not may_go_first(placed.statement, placed.scope):
        raise Unwritable
    edit = Edit(source)

    def taken_out(call: Ref) -> Expr:
        try:
            return named(_add_loops(call, placed, is_wanted, edit))
        except (Refusal, Unwritable, Malformed):
            return call

    new = old.with_references(_STEPS, taken_out)
    if new is old:
        raise Unwritable
    edit.rewrite(line, new)
    return edit


def _add_loops(call: Ref, placed: Placed, is_wanted: Choice, edit: Edit) -> str:
    """Returns the new variable, which has the value of the call."""
    source = edit.source
    scope = placed.scope
    line = placed.lines[0]
    made = reduction(call, scope, keeps_brackets=True)
    if made is None or not all(means_intrinsic(each, scope) for each in ("huge", "kind", "real", "int")):
        raise Unwritable
    nest = general_nest(source, placed, type_of(made.values, scope).rank or 0)
    nest.cover(made.values, *filter(None, [made.mask]))
    counters, _, extents = nest.loops()
    if not is_wanted(call, made, [size for size, _ in extents]):
        raise Unwritable
    name = source.names.fresh(placed.routine, f"psy_{made.name}")
    nodes = lowered_code(source, line.number, _statements(made, nest, name, call))
    edit.add_variables(placed.routine, WIDE, counters)
    edit.add_variables(placed.routine, made.declaration, [name])
    edit.before(line, *nodes)
    return name


def _statements(made: Reduction, nest: ElementNest, name: str, call: Ref) -> list[str]:
    """If no element passes the first value of an extreme, the call itself decides, as for an empty array or NaNs."""
    openers = nest.loops()[1]
    element = printed(operand(nest.element(made.values)))
    start, update = (each.format(result=name, element=element) for each in _STEPS[made.name])
    if made.mask:
        openers.append(f"if ({printed(nest.element(made.mask))}) then")
    statements = [f"{name} = {start}", *nested(openers, [update])]
    if made.name in ("maxval", "minval"):
        statements += nested([f"if ({name} == {start}) then"], [f"{name} = {printed(call)}"])
    return statements
