"""Copies of statements with other expressions or other bodies. The statements that are given do not change."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, map_children


def map_expressions(x: s.Statement, change: Callable[[Expr], Expr]) -> s.Statement:
    """The statement with its own expressions changed, and not those of the statements inside it."""

    def reference(ref: Ref) -> Ref:
        changed = change(ref)
        assert isinstance(changed, Ref)
        return changed

    if isinstance(x, s.Assign):
        return replace(x, target=reference(x.target), value=change(x.value))
    if isinstance(x, s.Call):
        return replace(x, callee=reference(x.callee))
    if isinstance(x, s.If):
        return replace(x, condition=change(x.condition))
    if isinstance(x, s.Action):
        reads, writes = tuple(map(change, x.reads)), tuple(map(reference, x.writes))
        unit, form = x.unit and change(x.unit), x.format and change(x.format)
        return replace(x, reads=reads, writes=writes, unit=unit, format=form)
    if isinstance(x, s.Do):
        condition = x.condition and change(x.condition)
        return replace(x, lower=change(x.lower), upper=change(x.upper), step=change(x.step), condition=condition)
    if isinstance(x, s.Block):
        return replace(x, associations=tuple((name, change(selector)) for name, selector in x.associations))
    return x


def map_bodies(x: s.Statement, change: Callable[[s.Body], s.Body]) -> s.Statement:
    """The statement with each body that it holds changed."""
    if isinstance(x, s.If):
        return replace(x, then=change(x.then), otherwise=change(x.otherwise))
    if isinstance(x, s.Do | s.Block | s.Construct):
        return replace(x, body=change(x.body))
    return x


def map_all_expressions(body: s.Body, change: Callable[[Expr], Expr]) -> s.Body:
    """The statements with their expressions changed, at every depth."""
    changed = (map_expressions(x, change) for x in body)
    return tuple(map_bodies(x, lambda inner: map_all_expressions(inner, change)) for x in changed)


def map_references(body: s.Body, change: Callable[[Ref], Ref]) -> s.Body:
    """The statements with every reference changed, each after those in its subscripts."""

    def visit(expr: Expr) -> Expr:
        expr = map_children(expr, visit)
        return change(expr) if isinstance(expr, Ref) else expr

    return map_all_expressions(body, visit)


def replace_statements(body: s.Body, replacements: Mapping[s.Statement, s.Body]) -> s.Body:
    """The statements with some of them, at any depth, replaced by any number of others."""
    result: list[s.Statement] = []
    for x in body:
        if x in replacements:
            result += replacements[x]
        else:
            result.append(map_bodies(x, lambda inner: replace_statements(inner, replacements)))
    return tuple(result)
