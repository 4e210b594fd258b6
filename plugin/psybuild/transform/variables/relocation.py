"""What these transformations share: finding a loop's local variable, and giving its references another form."""

from collections.abc import Callable

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Range, Ref, map_children, named, value_of
from psybuild.fortran.printer import printed
from psybuild.fortran.syntax import Syntax
from psybuild.program import intrinsics
from psybuild.program.integers.iterations import literal_step
from psybuild.program.scopes.names import Variable
from psybuild.transform.edit import Edit
from psybuild.transform.placement import check_rewritable
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source
from psybuild.transform.storage import Expanded


def counted(loop: Loop) -> s.Do:
    """The loop's statement, if it can be rewritten and has a literal step."""
    check_rewritable(loop)
    if not (isinstance(loop.statement, s.Do) and literal_step(loop.statement)):
        raise Refusal("it is not a counted loop whose step is a literal", loop.first)
    return loop.statement


def local_of(loop: Loop, name: str) -> Variable:
    """The numeric or logical local variable that the loop uses by this name."""
    variable = loop.scope.variable(name) if name in loop.names else None
    if variable is None:
        raise Refusal(f"the loop uses no variable {name}", loop.first)
    if variable.kind != "local" or variable.scope is not loop.routine.scope:
        raise Refusal(f"{name} is not a local variable that lasts for one call", loop.first)
    if variable.symbol.type in ("", "character", "type"):
        raise Refusal(f"{name} is not a number or a logical", loop.first)
    if any(isinstance(x, s.Do) and x.variable == name for x in s.walk((loop.statement,))):
        raise Refusal(f"{name} is the variable of a loop", loop.first)
    return variable


def type_text(variable: Variable) -> str:
    symbol = variable.symbol
    is_bracketed = symbol.kind and not symbol.kind.startswith("*")
    return f"{symbol.type}({symbol.kind})" if is_bracketed else symbol.type + symbol.kind


def subscripts_of(ref: Ref, variable: Variable) -> tuple[Expr, ...]:
    """A reference's subscripts, with `:` for each dimension of a whole array."""
    return ref.args or (Range(),) * len(variable.symbol.shape)


def is_inquiry_of(ref: Ref, name: str) -> bool:
    """Whether it asks about the variable as a whole, as `lbound(w, 1)` does, and so uses none of its values."""
    return ref.name in intrinsics.INQUIRY and bool(ref.args) and value_of(ref.args[0]) == named(name)


def rewrite_references(edit: Edit, loop: Loop, name: str, change: Callable[[Ref], Ref]) -> None:
    """Changes each use of the variable's values in the loop's body. Inquiries still ask about the old variable."""
    is_subject = False

    def within(expr: Expr) -> Expr:
        if isinstance(expr, Ref) and is_inquiry_of(expr, name):
            return expr
        expr = map_children(expr, within)
        return change(expr) if isinstance(expr, Ref) and expr.name == name else expr

    def outermost(ref: Ref) -> Expr:
        nonlocal is_subject
        if ref.name != name:
            is_subject = is_inquiry_of(ref, name)  # which is the next reference
        elif is_subject:
            is_subject = False
        else:
            return within(ref)
        return ref

    for line in (each for each in loop.lines[1:] if name in each.text):
        old = Syntax.of(line)
        if not old.mentions({name}):
            continue
        new = old.with_references({name, *intrinsics.BOUND_INQUIRIES, "shape", "kind"}, outermost)
        if new is not old:
            edit.rewrite(line, new)


def add_dimension(source: Source, loop: Loop, variable: Variable, own_bounds: list[str]) -> tuple[Edit, str]:
    """Puts a new array, with a copy for each iteration, in place of the variable. Returns the array's name too.

    It is allocatable, as the stack may not hold it, and the loop's bounds may have no value on entry to the routine.
    The caller deallocates it.
    """
    statement = counted(loop)
    name = source.names.fresh(loop.routine, f"{variable.name}_{statement.variable}")
    counter = named(statement.variable)
    lower, upper = (
        (statement.lower, statement.upper) if literal_step(statement) > 0 else (statement.upper, statement.lower)
    )
    bounds = [*own_bounds, f"{printed(lower)}:{printed(upper)}"]
    edit = Edit(source)
    colons = ",".join(":" for _ in bounds)
    edit.add_variables(loop.routine, f"{type_text(variable)}, allocatable", [f"{name}({colons})"])
    allocation = f"allocate ({name}({', '.join(bounds)}))"
    edit.before(loop.top, *source.code(loop.first, allocation))
    rewrite_references(edit, loop, variable.name, lambda ref: named(name, *subscripts_of(ref, variable), counter))
    edit.storage.append(Expanded(loop.routine.unit.path, variable.name, name, (counter,)))
    return edit, name
