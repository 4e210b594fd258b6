"""Keeps a threaded loop to the forms that its compiler gets right."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Literal, Op, Ref, children
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.error_stops import fails
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.constants import type_of_symbol
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.scopes.stack_use import THREAD_STACK, fixed_bytes
from psybuild.toolchain.compilation import Compilation
from psybuild.toolchain.faults.threads import Fault, has_fault
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


def check_body(loop: Loop, compilation: Compilation) -> None:
    """Refuses a loop that holds something which the compiler gets wrong in a parallel region."""
    if has_fault(compilation.family, Fault.BLOCK_IN_REGION):
        for line in loop.lines:
            if line.text == "block":
                raise Refusal(Fault.BLOCK_IN_REGION.value, line.number)
    if has_fault(compilation.family, Fault.STRINGS_FILL_THE_STACK):
        _check_strings((loop.statement,), loop.scope)
    if has_fault(compilation.family, Fault.EQUIVALENCE_FILLS_THE_STACK):
        effects = effects_of((loop.statement,), loop.scope)
        written = {variable for variable, _ in effects.writes}
        if any(map(_is_large_and_equivalenced, written.union(effects.reads))):
            raise Refusal(Fault.EQUIVALENCE_FILLS_THE_STACK.value, loop.first)


def _is_large_and_equivalenced(variable: Variable) -> bool:
    if not variable.has("equivalence") or variable.kind not in ("local", "saved"):
        return False
    symbols = variable.scope.declarations.symbols
    group = variable.scope.equivalent(variable.name)
    return any(fixed_bytes(symbols[name], variable.scope) > THREAD_STACK // 4 for name in group)


def _check_strings(body: s.Body, scope: Scope) -> None:
    for statement in body:
        if any(_builds_a_string(expr, scope) for expr in s.expressions(statement)):
            raise Refusal(Fault.STRINGS_FILL_THE_STACK.value, statement.line)
        inner = scope.block(statement) if isinstance(statement, s.Block) else scope
        for part in s.bodies(statement):
            if not fails(part, inner):  # that runs only once
                _check_strings(part, inner)


def _builds_a_string(expr: Expr, scope: Scope) -> bool:
    if isinstance(expr, Op) and expr.op == "//" and not all(isinstance(operand, Literal) for operand in expr.operands):
        return True
    is_call = isinstance(expr, Ref) and expr.name != "trim" and callee_of(expr, scope)
    if is_call and type_of(expr, scope).type == "character":
        return True
    return any(_builds_a_string(child, scope) for child in children(expr))


def allows_wide_simd(compilation: Compilation) -> bool:
    return not has_fault(compilation.family, Fault.SIMD_WITH_OTHER_KINDS)


def allows_simd(loop: Loop, compilation: Compilation) -> bool:
    counter = loop.scope.variable(loop.variable)
    is_usual = counter is not None and type_of_symbol(counter.symbol, counter.scope)[1] in ("", "4")
    return allows_wide_simd(compilation) or is_usual
