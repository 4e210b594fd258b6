"""Checks `reduction` and `linear` clauses.

A reduction variable may only be accumulated, and only with its clause's operator. A `linear` variable must advance by
its step.
"""

from psybuild.fortran.expressions import Expr, Op, references
from psybuild.fortran.statements import Action, Assign
from psybuild.program import intrinsics
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import scoped
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results
from psybuild.verify.model.graph import Access, Copy, Graph, Region
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Term, differ

_OPERATORS = {"+", "*", ".and.", ".or.", ".eqv.", ".neqv.", *map(intrinsics.generic_name, intrinsics.ASSOCIATIVE)}
# Assigning an operator's absorbing value is equivalent to applying the operator with it.
_ABSORBING = {".or.": ".true.", ".and.": ".false."}


def check_reductions(graph: Graph, results: Results) -> None:
    for region in graph.regions:
        for copy in region.copies if not region.via else ():
            if "reduction" in copy.clauses:
                _check(graph, results, region, copy)
        for variable, given, made in region.loops[0].strides if region.loops and not region.via else ():
            if possible(differ(given, made), *region.outer.conditions):
                sure = not (given - made).terms and made != Term()
                name = variable.name
                verdict = VIOLATION if sure else NOT_PROVEN
                how = f"advances by {made.constant}, and not" if sure and not made.terms else "may not advance"
                message = f"in each iteration '{name}' {how} by the step of its 'linear' clause"
                fix = "give the clause the step that the loop makes, or run this loop serially"
                results.add("carried-private", verdict, region.anchor, name, message, fix, region.anchor)


def _check(graph: Graph, results: Results, region: Region, copy: Copy) -> None:
    name = copy.original.name
    operator = "+" if copy.operator == "-" else copy.operator
    clause = [Related(region.line, f"the clause is reduction({copy.operator}:{name})")]
    if operator not in _OPERATORS:
        message = f"the user-defined reduction '{operator}' is not modelled"
        results.add("unmodelled", NOT_PROVEN, region.line, name, message, "check it by hand", region.anchor)
        return
    uses = [access for access in graph.accesses(region) if access.variable is copy.variable]
    # Outside work-sharing, a thread may use its own partial result freely.
    if region.thread and not region.loops:
        uses = [use for use in uses if teams.unit_of(use.node, region)]
    absorbing = _ABSORBING.get(operator, "?")
    wrong = [use for use in uses if use.update != operator and not use.constant.startswith(absorbing)]
    if not wrong:
        _check_truncation(graph, results, region, uses)
        return
    access = next((access for access in wrong if access.write), wrong[0])
    message, fix = _explain(access, name, operator)
    is_unsure = _is_flag(uses, operator) or all(map(_is_printed, wrong))
    is_unsure = is_unsure or any(other.doubt or _through_temporary(graph, other, uses) for other in wrong)
    verdict = NOT_PROVEN if is_unsure else VIOLATION
    results.add("wrong-reduction", verdict, access.node.line, name, message, fix, region.anchor, clause)


def _explain(access: Access, name: str, operator: str) -> tuple[str, str]:
    """The message and the fix for an access that does not fit the reduction."""
    if access.update:
        message = (
            f"'{name}' is accumulated with '{access.update}', but the threads' shares are combined with '{operator}'"
        )
        fix = f"use reduction({access.update}:{name})"
    elif access.write:
        message = f"this assignment to '{name}' is not a '{operator}' accumulation, so its result depends on the order"
        fix = "run this loop serially"
    else:
        message = f"'{name}' is read while it holds only one thread's share of the reduction"
        fix = "use the result after the loop, or run this loop serially"
    return message, fix


def _is_flag(uses: list[Access], operator: str) -> bool:
    """Whether every use stores one constant, which gives the right result for a suitable initial value."""
    return operator in ("max", "min", "ior", "+") and all(
        use.constant and use.constant == uses[0].constant for use in uses
    )


def _is_printed(access: Access) -> bool:
    return not access.write and isinstance(access.node.statement, Action) and bool(access.node.ordered)


def _check_truncation(graph: Graph, results: Results, region: Region, uses: list[Access]) -> None:
    """Report an integer reduction with real terms or a division: it truncates at every step, so the order matters."""

    def truncates(x: Assign, name: str) -> bool:
        expr = x.value
        inside = scoped(graph.scope.unit.body, graph.scope)
        scope = next((inner for each, inner in inside if each.line == x.line), graph.scope)
        divided = (each.operands[0] for each in _operations(expr) if each.op == "/")
        return type_of(expr, scope).type == "real" or any(ref.name == name for ref in references(*divided))

    for write in (use for use in uses if use.write and use.update in ("+", "*")):
        name = write.variable.name
        statement = write.node.statement
        if write.variable.symbol.type == "integer" and isinstance(statement, Assign) and truncates(statement, name):
            message = f"the integer '{name}' is truncated at every step, so its result may depend on the order"
            fix = "convert each term with int or nint first, or run this loop serially"
            results.add("wrong-reduction", NOT_PROVEN, write.node.line, name, message, fix, region.anchor)


def _operations(expr: Expr) -> list[Op]:
    return (
        [expr, *(inner for operand in expr.operands for inner in _operations(operand))] if isinstance(expr, Op) else []
    )


def _through_temporary(graph: Graph, read: Access, uses: list[Access]) -> bool:
    """Whether a read may be part of an accumulation over several statements: `t = s + x; s = t`, or in a callee."""
    if read.write or not isinstance(read.node.statement, Assign):
        return False
    temporaries = {
        access.variable for access in read.node.accesses if access.write and access.variable is not read.variable
    }
    stores = (use.node for use in uses if use.write and not use.update and use.node.order > read.node.order)
    stored = (access.variable for store in stores for access in store.accesses)
    return any(read.via or variable in temporaries for variable in stored)
