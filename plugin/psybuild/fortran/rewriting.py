"""Copies of statements with other expressions or other bodies. The statements that are given do not change."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, map_children


def map_expressions(statement: s.Statement, change: Callable[[Expr], Expr]) -> s.Statement:
    """The statement with its own expressions changed, and not those of the statements inside it."""

    def reference(ref: Ref) -> Ref:
        changed = change(ref)
        assert isinstance(changed, Ref)
        return changed

    if isinstance(statement, s.Assign):
        return replace(statement, target=reference(statement.target), value=change(statement.value))
    if isinstance(statement, s.Call):
        return replace(statement, callee=reference(statement.callee))
    if isinstance(statement, s.If):
        return replace(statement, condition=change(statement.condition))
    if isinstance(statement, s.Action):
        reads = tuple(map(change, statement.reads))
        writes = tuple(map(reference, statement.writes))
        unit = statement.unit and change(statement.unit)
        form = statement.format and change(statement.format)
        return replace(statement, reads=reads, writes=writes, unit=unit, format=form)
    if isinstance(statement, s.Do):
        condition = statement.condition and change(statement.condition)
        return replace(
            statement,
            lower=change(statement.lower),
            upper=change(statement.upper),
            step=change(statement.step),
            condition=condition,
        )
    if isinstance(statement, s.Block):
        return replace(
            statement, associations=tuple((name, change(selector)) for name, selector in statement.associations)
        )
    return statement


def map_bodies(statement: s.Statement, change: Callable[[s.Body], s.Body]) -> s.Statement:
    """The statement with each body that it holds changed."""
    if isinstance(statement, s.If):
        return replace(statement, then=change(statement.then), otherwise=change(statement.otherwise))
    if isinstance(statement, s.Do | s.Block | s.Construct):
        return replace(statement, body=change(statement.body))
    return statement


def map_all_expressions(body: s.Body, change: Callable[[Expr], Expr]) -> s.Body:
    """The statements with their expressions changed, at every depth."""
    changed = (map_expressions(statement, change) for statement in body)
    return tuple(map_bodies(statement, lambda inner: map_all_expressions(inner, change)) for statement in changed)


def map_references(body: s.Body, change: Callable[[Ref], Ref]) -> s.Body:
    """The statements with every reference changed, each after those in its subscripts."""

    def visit(expr: Expr) -> Expr:
        expr = map_children(expr, visit)
        return change(expr) if isinstance(expr, Ref) else expr

    return map_all_expressions(body, visit)


def replace_statements(body: s.Body, replacements: Mapping[s.Statement, s.Body]) -> s.Body:
    """The statements with some of them, at any depth, replaced by any number of others."""
    result: list[s.Statement] = []
    for statement in body:
        if statement in replacements:
            result += replacements[statement]
        else:
            result.append(map_bodies(statement, lambda inner: replace_statements(inner, replacements)))
    return tuple(result)
