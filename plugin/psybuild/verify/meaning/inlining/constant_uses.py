"""Which statements may be given a new constant. `new_constants.py` follows them through expressions."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, named
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.verify.meaning.inlining.new_constants import New, NewConstants, refuse_any
from psybuild.verify.meaning.inlining.subscripts import is_wide_integer


def check_new_constants(body: s.Body, translated: s.Body, constants: NewConstants) -> None:
    """`translated` has the same statements as `body`, in the caller's terms."""
    for x, inlined in zip(body, translated, strict=True):
        _check_statement(x, constants)
        inner = constants.inside(x, inlined) if isinstance(x, s.Block) and isinstance(inlined, s.Block) else constants
        check_new_constants(s.nested(x), s.nested(inlined), inner)


def _check_statement(x: s.Statement, constants: NewConstants) -> None:
    if isinstance(x, s.Call):
        constants.of_call(x.callee, callee_of(x.callee, constants.was, statement=True))
        return
    new = constants.of_all(s.expressions(x))
    if isinstance(x, s.Assign) and x.pointer:
        _check_pointer_assignment(x, new, constants)
    elif isinstance(x, s.Assign):
        _check_conversion(x.value, x.target, constants)
    elif isinstance(x, s.Do) and x.variable:
        for control in (x.lower, x.upper, x.step):
            _check_conversion(control, named(x.variable), constants)
        constants.check_is_not_zero(x.step, "a step")
    elif isinstance(x, s.Action):
        _check_action(x, new, constants)
    elif isinstance(x, s.Block) and s.SELECTOR not in dict(x.associations):
        refuse_any(new & New.VALUE, "an 'associate'")


def _check_pointer_assignment(x: s.Assign, new: New, constants: NewConstants) -> None:
    pointer = constants.was.variable(x.target.name)
    is_contiguous = not pointer or "contiguous" in declarations_along(x.target, pointer)[-1][0].attributes
    refuse_any(new if x.target.args or is_contiguous else new & New.LENGTH, "a pointer assignment")
    if is_contiguous:
        constants.check_contiguity(x.value)


def _check_conversion(value: Expr, target: Ref, constants: NewConstants) -> None:
    scope = constants.was
    if New.VALUE not in constants.of(value) or type_of(target, scope).type in ("real", "logical", "character"):
        return
    if not (is_wide_integer(value, scope) and is_wide_integer(target, scope)):
        refuse_any(New.VALUE, f"a conversion to the type of '{target.name}'")


def _check_action(x: s.Action, new: New, constants: NewConstants) -> None:
    where = f"'{x.keyword}'"
    if x.keyword == "allocate":
        refuse_any(constants.of_all(x.sources) & New.LENGTH, where)
        bounds = [bound for each in x.writes for bound in each.args]
        if bounds and any(type_of(source, constants.was).rank != 0 for source in x.sources):
            refuse_any(new | constants.of_all(bounds), where)
    elif x.keyword in ("print", "write", "read"):
        refuse_any(constants.of_all(filter(None, (x.unit, x.format))) & New.VALUE, where)
        for control in x.reads if x.keyword == "read" else ():  # the steps of its implied do loops are among them
            constants.check_is_not_zero(control, where)
    else:
        refuse_any(new & ~New.LENGTH, where)
