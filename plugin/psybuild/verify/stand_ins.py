"""Recognises and checks the loops, results and temporaries that stand in for a statement on whole arrays.

`results` are the added variables, each with its declared type.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, children, map_children, named, references
from psybuild.fortran.rewriting import map_expressions
from psybuild.fortran.sameness import same_statements
from psybuild.program import intrinsics
from psybuild.program.flow import Flow
from psybuild.program.names import Scope
from psybuild.program.scratch import only_counts
from psybuild.program.whole_arrays import may_go_first, reduction
from psybuild.verify.meaning.loops import computes, doubt_about_elements, doubt_about_loops

Fault = tuple[int, str]


def with_temporaries(results: Mapping[str, str], body: s.Body) -> s.Body:
    """The body with the four statements of each added temporary as one block, which has its name."""
    found, at = list[s.Statement](), 0
    while at < len(body):
        x = body[at]
        name = x.writes[0].name if isinstance(x, s.Action) and x.keyword == "allocate" and x.writes else ""
        found.append(s.Block(x.line, body[at : at + 4], name=name) if name in results else x)
        at += 4 if name in results else 1
    return tuple(found)


def with_reductions(results: Mapping[str, str], body: s.Body) -> list[tuple[dict[str, s.Body], s.Statement]]:
    """Each statement, with those before it that set an added result, by its name."""
    found, waiting = list[tuple[dict[str, s.Body], s.Statement]](), dict[str, s.Body]()
    for x in body:
        targets = {each.target.name for each in s.walk((x,)) if isinstance(each, s.Assign)}
        name = targets.pop() if len(targets) == 1 else ""
        if name in results and x is not body[-1] and (isinstance(x, s.Assign) or name in waiting):
            waiting[name] = (*waiting.get(name, ()), x)
        else:
            found.append((waiting, x))
            waiting = {}
    return found


def with_results(
    results: Mapping[str, str], reductions: dict[str, s.Body], old: s.Statement, scope: Scope
) -> s.Statement | None:
    """The original statement with a result in place of each call that its loops are proven to compute."""
    if not may_go_first(old, scope):
        return None
    for name, statements in reductions.items():
        calls = (
            ref
            for ref in references(*s.expressions(old))
            if (made := reduction(ref, scope))
            and made.declaration == results[name]
            and computes(statements, named(name), ref, scope)
        )
        if (call := next(calls, None)) is None:
            return None
        old = _first_replaced(old, call, named(name))
    return old


def doubt_about_plain_loops(new: s.Do, old: s.Do, scope: Scope) -> str:
    """Why plain loops may not stand for a `forall` or, if they have the same statements, for a `do concurrent`."""
    loops = [x for x in s.walk((old,)) if isinstance(x, s.Do) and x.kind != "do"]
    if new.kind != "do" or any(x.locality or not only_counts(x.variable, scope.routine) for x in loops):
        return "its index is needed outside it"
    if old.kind == "forall":
        return doubt_about_elements(old, (new,), scope)
    bounds = (y for x in loops if x.line == old.line for y in s.expressions(x))
    name = next(changed_by((old,), _values_in(*bounds), scope), "")
    return name and f"its bounds use '{name}', which it changes"


def changed_by(body: s.Body, refs: Iterable[Ref], scope: Scope) -> Iterator[str]:
    """The variable's name for each reference that the statements may write."""
    flow = Flow(scope.routine, whole=False)
    written = flow.walk(body, scope).written
    for section in filter(None, (flow.accesses.names.section(ref, scope) for ref in refs)):
        if any(x.path[: len(section.path)] == section.path[: len(x.path)] for x in written.get(section.variable, ())):
            yield section.variable.name


def updated_by(x: s.Statement, scope: Scope) -> set[str]:
    """The variables that a statement may both read on entry and write, so that it cannot simply run twice."""
    found = Flow(scope.routine, whole=False).walk((x,), scope)
    read = {(each.variable, each.path) for sections in found.exposed.values() for each in sections}
    written = {(each.variable, each.path) for sections in found.written.values() for each in sections}
    return {variable.name for variable, _ in read & written}


def _values_in(*exprs: Expr) -> Iterator[Ref]:
    """The references whose values the expressions use. An inquiry does not use its array's."""
    for expr in exprs:
        is_inquiry = isinstance(expr, Ref) and expr.name in intrinsics.BOUND_INQUIRIES
        yield from [expr] if isinstance(expr, Ref) else ()
        yield from _values_in(*(children(children(expr)[0]) if is_inquiry and children(expr) else ()))
        yield from _values_in(*children(expr)[is_inquiry:])


def as_plain(x: s.Do) -> s.Do:
    """The loops of one `do concurrent` as plain loops."""
    inner = x.body[0] if x.body else None
    return replace(
        x, kind="do", body=(as_plain(inner),) if isinstance(inner, s.Do) and inner.line == x.line else x.body
    )


def _first_replaced(x: s.Statement, call: Ref, result: Ref) -> s.Statement:
    left = [result]

    def expr(each: Expr) -> Expr:
        return left.pop() if left and each == call else map_children(each, expr)

    return map_expressions(x, expr)


def faults_in_loops(new: s.Do | s.If, old: s.Assign, scope: Scope) -> Iterator[Fault]:
    """Yield a fault unless `new` is the array assignment `old` written as loops.

    Where the assignment may allocate its target, `new` is an `if` that keeps the assignment in its other branches.
    """
    chain = new if isinstance(new, s.If) else s.If(new.line, old.target, (old,), (new,))
    loops, copies = chain.otherwise, [chain.then]
    if len(loops) == 1 and isinstance(inner := loops[0], s.If):
        loops, copies = inner.then, [*copies, inner.otherwise]
    if not (loops and all(same_statements(each, (old,)) for each in copies)):
        yield new.line, "this is not the statement of the original"
    elif doubt := doubt_about_loops(old, loops, chain, scope):
        yield new.line, doubt
