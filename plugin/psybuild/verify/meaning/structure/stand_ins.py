"""Recognises and checks the loops, results and temporaries that stand in for a statement on whole arrays.

`results` are the added variables, each with its declared type.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, children, map_children, named, references
from psybuild.fortran.rewriting import map_expressions
from psybuild.fortran.sameness import same_statements
from psybuild.program import intrinsics
from psybuild.program.arrays.whole_arrays import may_go_first, reduction
from psybuild.program.dataflow.scratch import only_counts
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.flow import Flow
from psybuild.verify.meaning.structure.array_loops import doubt_about_elements, doubt_about_loops
from psybuild.verify.meaning.structure.copies import calls_only_intrinsics
from psybuild.verify.meaning.structure.reduction_loops import computes

Fault = tuple[int, str]  # a line and a message
_TEMPORARY_STATEMENTS = 4  # allocate it, set it, copy it to the target, deallocate it


class Group(NamedTuple):
    """The statements that stand for one of the original's."""

    statement: s.Statement  # for a temporary: its four statements, as a block that has its name
    reductions: dict[str, s.Body]  # the statements before it that set each added result
    statements: s.Body  # all of them, as they are


def grouped(results: Mapping[str, str], body: s.Body) -> list[Group]:
    groups: list[Group] = []
    reductions: dict[str, s.Body] = {}
    start = at = 0
    while at < len(body):
        statement = body[at]
        if (
            isinstance(statement, s.Action)
            and statement.keyword == "allocate"
            and statement.writes
            and statement.writes[0].name in results
        ):
            statement = s.Block(statement.line, body[at : at + _TEMPORARY_STATEMENTS], name=statement.writes[0].name)
            at += _TEMPORARY_STATEMENTS - 1
        at += 1
        name = _only_target(statement)
        if name in results and at < len(body) and (isinstance(statement, s.Assign) or name in reductions):
            reductions[name] = (*reductions.get(name, ()), statement)
        else:
            groups.append(Group(statement, reductions, body[start:at]))
            reductions = {}
            start = at
    return groups


def _only_target(statement: s.Statement) -> str:
    targets = {each.target.name for each in s.walk((statement,)) if isinstance(each, s.Assign)}
    return targets.pop() if len(targets) == 1 else ""


def with_results(
    results: Mapping[str, str], reductions: dict[str, s.Body], old: s.Statement, scope: Scope
) -> s.Statement | None:
    """The original statement with a result in place of each call that its loops are proven to compute."""
    if not may_go_first(old, scope):
        return None
    for name, statements in reductions.items():
        for call in references(*s.expressions(old)):
            made = reduction(call, scope)
            if made and made.declaration == results[name] and computes(statements, named(name), call, scope):
                old = _first_replaced(old, call, named(name))
                break
        else:
            return None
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


def updated_by(statement: s.Statement, scope: Scope) -> set[str]:
    """The variables that a statement may both read on entry and write, so that it cannot simply run twice."""
    found = Flow(scope.routine, whole=False).walk((statement,), scope)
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


def as_plain(loop: s.Do) -> s.Do:
    """The loops of one `do concurrent` as plain loops."""
    inner = loop.body[0] if loop.body else None
    return replace(
        loop, kind="do", body=(as_plain(inner),) if isinstance(inner, s.Do) and inner.line == loop.line else loop.body
    )


def _first_replaced(statement: s.Statement, call: Ref, result: Ref) -> s.Statement:
    left = [result]

    def expr(each: Expr) -> Expr:
        return left.pop() if left and each == call else map_children(each, expr)

    return map_expressions(statement, expr)


def doubt_about_branches(new: s.Do | s.If, old: s.Assign, scope: Scope) -> str:
    """Why `new` may not be the array assignment as loops, or a chain of conditions that choose between the two."""
    chain: list[s.If] = []
    branches: list[s.Body] = []
    rest: s.Body = (new,)
    while len(rest) == 1 and isinstance(link := rest[0], s.If):
        chain.append(link)
        branches.append(link.then)
        rest = link.otherwise
    branches.append(rest)
    as_loops = [at for at, branch in enumerate(branches) if not same_statements(branch, (old,))]
    if (
        len(as_loops) != 1
        or not branches[as_loops[0]]
        or any(link.where or not calls_only_intrinsics(link, scope) for link in chain)
    ):
        return "this is not the statement of the original"
    (at,) = as_loops
    failed = [link.condition for link in chain[:at]]
    passed = [link.condition for link in chain[at : at + 1]]
    return doubt_about_loops(old, branches[at], failed, passed, scope)
