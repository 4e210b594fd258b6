"""Whether a function may be evaluated just before the statement that refers to it."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Ref, children, named, references, replace_names
from psybuild.fortran.rewriting import map_expressions
from psybuild.program import intrinsics
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.steadiness import is_unchanged
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.storage.routine import Unproven
from psybuild.verify.meaning.version import Version

_SKIPPING = (".and.", ".or.", "implied do", "merge", "present")


def with_call_for_result(x: s.Statement, call: Ref, result: str, scope: Scope) -> s.Statement:
    """The statement with the call in place of the variable that holds its result."""
    uses = [ref for ref in references(*s.expressions(x)) if ref.name == result]
    if uses != [named(result)]:
        raise Unproven("the next statement does not use its result just once")
    is_repeated = isinstance(x, s.Do) and (x.condition or x.kind != "do")
    if is_repeated or (isinstance(x, s.If) and x.where):
        raise Unproven("the statement may evaluate it many times")
    if isinstance(x, s.Action) and (x.keyword not in ("write", "print") or x.counters):
        raise Unproven(f"its arguments may change during the '{x.keyword}'")
    if skipper := next(filter(None, (_skipped_by(expr, result, scope) for expr in s.expressions(x))), ""):
        raise Unproven(f"a compiler need not evaluate it under '{skipper}'")
    folded = map_expressions(x, lambda expr: replace_names(expr, {result: call}))
    _check_order(folded, call, scope)
    return folded


def _skipped_by(expr: Expr, result: str, scope: Scope) -> str:
    """An operator or an intrinsic around the result, if that may leave it unevaluated or evaluate it again."""
    if not any(ref.name == result for ref in references(expr)):
        return ""
    if isinstance(expr, Op) and expr.op in _SKIPPING:
        return expr.op
    if isinstance(expr, Ref) and expr.name in (*_SKIPPING, *intrinsics.INQUIRY) and callee_of(expr, scope):
        return expr.name
    return next(filter(None, (_skipped_by(child, result, scope) for child in children(expr))), "")


def _check_order(x: s.Statement, call: Ref, scope: Scope) -> None:
    """Checks that it does not matter that the function now runs before the rest of the statement."""
    operands = children(x.callee) if isinstance(x, s.Call) else s.expressions(x)
    impure = [callee for expr in operands for callee in Version(set()).impure(expr, scope)]
    if not impure:
        return
    if len(impure) == 1 and isinstance(x, s.Assign) and x.value == call and not x.pointer:
        effects = effects_of((s.If(x.line, call, ()),), scope)
        if all(is_unchanged(subscript, effects, scope) for subscript in children(x.target)):
            return
    raise Unproven(f"'{impure[0].name}' may have side effects, on which the rest of the statement may depend")
