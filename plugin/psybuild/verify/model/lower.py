"""Builds a routine's graph: the walk over its body, which lowers each statement by its kind."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from psybuild.fortran import statements as s
from psybuild.program.dataflow.call_sites import resolve_call
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.error_stops import is_error_stop
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.intrinsics import ACC_TRANSFERS
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summary import Overlap
from psybuild.verify.model.calls.evaluate import evaluate, lower_call
from psybuild.verify.model.control import lower_block, lower_branch, lower_jump, lower_label
from psybuild.verify.model.directives.constructs import is_unchecked_concurrent, lower_construct, orphaned_team
from psybuild.verify.model.directives.equivalents import of_concurrent, of_runtime_call
from psybuild.verify.model.directives.sharing import variables_in
from psybuild.verify.model.graph import Graph
from psybuild.verify.model.loops import lower_loop
from psybuild.verify.model.simple_statements import lower_action, lower_assignment, lower_pointer_assignment
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.extents import Extents
from psybuild.verify.model.state.index_arrays import dofmaps
from psybuild.verify.model.state.joins import merge
from psybuild.verify.model.state.paths import Path, View
from psybuild.verify.model.state.sizes import restatements
from psybuild.verify.symbolic.terms import Term, at_least


def build_graph(
    scope: Scope, asynchronous: bool, new_directives: Mapping[int, bool], overlaps: Sequence[Overlap]
) -> Graph:
    builder = Builder(scope, lower_body, evaluate)
    builder.asynchronous = asynchronous
    builder.new_directives = new_directives
    body = scope.unit.body
    effects_of(body, scope)  # so that every member of a common block that is used is known from the start
    for construct in (statement for statement in s.walk(body) if isinstance(statement, s.Construct)):
        names = construct.directive.items("private", "firstprivate", "lastprivate")
        names += [inner.variable for inner in s.walk(construct.body) if isinstance(inner, s.Do)]
        builder.privatised.update(variables_in(builder, names))
    constructs = [statement for statement in s.walk(body) if isinstance(statement, s.Construct)]
    if not asynchronous and constructs and all(each.line in new_directives for each in constructs) and not overlaps:
        reduced = [name for each in constructs for name in each.directive.items("reduction")]
        builder.named = (
            builder.privatised | set(variables_in(builder, reduced)) if _is_threads_only(scope, constructs) else None
        )
    for overlap in overlaps:
        _share_storage(builder, overlap)
    builder.path.guards = () if new_directives else _sizes(builder)
    builder.graph.dofmaps = dofmaps(builder)
    builder.graph.bounds = Extents(builder).bounds
    builder.graph.restatements = partial(restatements, builder)
    builder.emit()
    with orphaned_team(builder, body):
        lower_body(builder, body)
        builder.statement = None
        merge(builder, [builder.path, *builder.frame.jumps.get("return", [])])
    builder.emit(scope.unit.end_line)
    return builder.graph


def _is_threads_only(scope: Scope, constructs: list[s.Construct]) -> bool:
    """Whether the constructs are only OpenMP `parallel` and `do` with `default(shared)`, and there are no halos.

    Every variable is then shared unless a clause or a loop makes it private, and nothing else needs checking.
    """
    directives = [each.directive for each in constructs]
    plain = all(each.name in ("omp parallel", "omp do", "omp parallel do") for each in directives)
    shared = all(each.argument("default") == "shared" for each in directives if each.has("parallel"))
    has_team = any(each.has("parallel") for each in directives)
    return (
        plain and shared and has_team and not any("%" in line.text and "halo" in line.text for line in scope.unit.lines)
    )


def _share_storage(builder: Builder, overlap: Overlap) -> None:
    """Model two names that some caller gives the same storage, as one variable if they match element for element."""
    first, second = (builder.frame.scope.variable(name) for name in overlap[:2])
    if not (first and second):
        return
    first, second = sorted(
        (builder.view(first).variable, builder.view(second).variable), key=lambda each: each.has("intent(in)")
    )
    same_type = first.symbol.type == second.symbol.type and first.symbol.kind == second.symbol.kind
    alike = same_type and first.symbol.shape == second.symbol.shape
    if first is second:
        return
    if overlap.same and alike and second.kind == "dummy" and first.symbol.shape and not second.overlaps:
        builder.frame.views.update(
            {name: View(first) for name, view in builder.frame.views.items() if view.variable is second}
        )
    else:
        first.overlaps = first.overlaps | {second}
        second.overlaps = second.overlaps | {first}


def _sizes(builder: Builder) -> tuple[Term, ...]:
    """The assumptions that each `n` in a bound such as `a(0:n+1)` is not negative, so that the two ends differ."""
    scope = builder.frame.scope
    shapes = (text for symbol in scope.declarations.symbols.values() for text in symbol.shape)
    names = {found[1] for text in shapes if (found := re.fullmatch(r"-?\d+:(\w+)\+\d+", text))}
    sizes = (scope.lookup(name) for name in sorted(names) if name in scope.unit.arguments)
    return tuple(at_least(builder.value(size)) for size in sizes if isinstance(size, Variable))


def lower_body(builder: Builder, body: s.Body) -> None:
    for written in body:
        builder.statement = statement = with_explicit_calls(written, builder.frame.scope)
        if isinstance(statement, s.Label):
            lower_label(builder, statement)
        elif isinstance(statement, s.Action) and statement.keyword == s.ENTRY:
            merge(builder, [builder.path, Path([builder.graph.nodes[0]])])
        elif not builder.path.ends and not any(isinstance(inner, s.Label) for inner in s.walk((statement,))):
            continue
        elif isinstance(statement, s.Assign) and statement.pointer:
            lower_pointer_assignment(builder, statement)
        elif isinstance(statement, s.Assign):
            lower_assignment(builder, statement)
        elif isinstance(statement, s.Call):
            _call(builder, statement)
        elif isinstance(statement, s.Action):
            lower_action(builder, statement)
        elif isinstance(statement, s.Jump):
            lower_jump(builder, statement)
        elif isinstance(statement, s.If):
            lower_branch(builder, statement)
        elif isinstance(statement, s.Do) and not is_unchecked_concurrent(builder, statement):
            lower_loop(builder, statement)
        elif isinstance(statement, s.Block):
            lower_block(builder, statement)
        else:
            if all(region.orphaned for region in builder.regions):
                builder.state_outside = dict(builder.path.values)
            if builder.named is not None and not builder.regions:
                builder.changing = {variable for variable, _ in effects_of((statement,), builder.frame.scope).writes}
            lower_construct(builder, of_concurrent(statement) if isinstance(statement, s.Do) else statement)


def _call(builder: Builder, statement: s.Call) -> None:
    call = resolve_call(statement.callee, builder.frame.scope, is_statement=True)
    if call and call.callee.library and call.callee.name in ACC_TRANSFERS:
        unread = s.Action(statement.line, s.UNMODELLED)
        lower_body(builder, (of_runtime_call(statement) or unread,))
    elif call:
        lower_call(builder, call)
    if is_error_stop(statement, builder.frame.scope):
        lower_jump(builder, s.Jump(statement.line, "stop"))
