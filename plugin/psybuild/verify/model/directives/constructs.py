"""Lowers directives to regions of the graph: teams, work-sharing, private copies, mutual exclusion and transfers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from psybuild.fortran.lexing.directives import Directive
from psybuild.fortran.lexing.source import reading
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.statements import Body, Construct, Do, nested
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.scopes.names import Variable
from psybuild.verify.model.directives import clauses
from psybuild.verify.model.directives.copies import copy_out, make_copies
from psybuild.verify.model.directives.equivalents import locality_of, unfolded
from psybuild.verify.model.directives.nests import shared_nest
from psybuild.verify.model.directives.sharing import Wanted, copied_to_device, privatised, variables_in
from psybuild.verify.model.graph import Loop, Region
from psybuild.verify.model.modelled import misplacement, refusal
from psybuild.verify.model.operators import TEAM_SIZE
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.exclusion import locks_after, locks_within, protect_atomic
from psybuild.verify.symbolic.terms import Term, at_least, equal, indices_in, term

_NEEDS_TEAM = ("do", "sections", "single", "workshare", "master", "masked", "barrier")


@contextmanager
def orphaned_team(builder: Builder, body: Body) -> Iterator[None]:
    """Wrap a body that has orphaned work-sharing in an implied parallel region, as a whole team calls the routine."""
    if builder.frame.scope.unit.kind == "program" or not _has_orphans(body):
        yield
        return
    unit = builder.frame.scope.unit
    region = Region(Directive("omp", ("parallel",)), unit.line, unit.end_line, builder.context, orphaned=True)
    region.thread = builder.index("thread")
    region.team = region
    region.entry = builder.emit()
    builder.graph.regions.append(region)
    builder.regions = builder.frame.regions = (region,)
    yield
    region.exit = builder.emit(unit.end_line)
    builder.regions = ()


def _has_orphans(body: Body) -> bool:
    for statement in body:
        directive = statement.directive if isinstance(statement, Construct) else None
        if directive and directive.has("parallel"):
            continue
        if (directive and directive.api == "omp" and directive.has(*_NEEDS_TEAM)) or _has_orphans(nested(statement)):
            return True
    return False


def lower_construct(builder: Builder, construct: Construct) -> None:
    construct = unfolded(construct)
    with reading(construct.line):
        nest = shared_nest(builder, construct)
        locality = locality_of(nest[0]) if nest and nest[0].locality and construct.directive.api != "do" else ()
        directive = replace(construct.directive, clauses=construct.directive.clauses + locality)
        region = _region(builder, construct, directive, nest)
        wanted = privatised(builder, construct, region, nest)
        on_device = copied_to_device(builder, construct, wanted)
    if not on_device:
        with _inside(builder, construct, region, wanted):
            builder.lower(builder, construct.body)
        return
    device = _region(builder, construct, Directive("omp", ("target",)), [])
    device.implied = True
    with _inside(builder, construct, device, on_device):
        region.outer = builder.context
        with _inside(builder, construct, region, wanted):
            builder.lower(builder, construct.body)


def is_unchecked_concurrent(builder: Builder, loop: Do) -> bool:
    """Whether this is a `do concurrent` that still needs a construct of its own.

    One with no locality specifier inside a newly added construct needs none, as it runs just as it did before.
    """
    if loop.kind != "concurrent" or (builder.regions and loop in builder.regions[-1].nest):
        return False
    return bool(loop.locality) or not any(region.new for region in builder.regions)


def _region(builder: Builder, construct: Construct, directive: Directive, nest: list[Do]) -> Region:
    frame = builder.frame
    region = Region(directive, frame.line or construct.line, frame.line or construct.end_line, builder.context)
    region.via = frame.scope.unit.name if frame.caller else ""
    region.nest = tuple(nest)
    region.in_main_program = builder.graph.scope.unit.kind == "program"
    region.new = not frame.caller and construct.line in builder.new_directives
    region.runs = region.new and builder.new_directives[construct.line]
    if directive.has("parallel", "teams"):
        region.thread = builder.index("thread")
    region.team = _binding(builder, region, bool(nest))
    return region


@contextmanager
def _inside(builder: Builder, construct: Construct, region: Region, wanted: Wanted) -> Iterator[None]:
    directive = region.directive
    frame = builder.frame
    hidden = builder.frame.copies
    with reading(construct.line):
        clauses.evaluate_clauses(builder, region)
        copies = make_copies(builder, region, wanted)
    region.entry = builder.emit()
    region.entry.unmodelled = refusal(directive)
    region.doubted = bool(region.entry.unmodelled)
    if not region.doubted:
        region.entry.unmodelled = misplacement(directive, [each.directive for each in builder.regions], region.nest)
    builder.graph.regions.append(region)
    guards = builder.path.guards
    locks = builder.path.locks
    outer = builder.regions
    for each in outer:
        each.inner.append(region)
    builder.regions = (*outer, region)
    with reading(construct.line):
        clauses.transfer(builder, region, entering=True)
    frame.copies = {**hidden, **copies}
    region.thread_guards = _who_runs(builder, region)
    builder.path.guards += region.thread_guards
    builder.path.locks = held = locks_within(builder, region, bool(region.nest))
    builder.emit()
    yield
    builder.statement = construct
    if directive.has("atomic"):
        protect_atomic(builder, region, construct.body)
    region.loops = _loops_of(builder, region, len(region.nest))
    region.scratch = _scratch(builder, region) if directive.has("concurrent") else set()
    builder.path.guards = guards
    frame.copies = hidden
    builder.path.locks = locks_after(locks, held, builder.path.locks)
    region.joined = builder.emit(construct.end_line) if any(each.deferred for each in region.inner) else None
    clauses.transfer(builder, region, entering=False)
    copy_out(builder, region)
    region.exit = builder.emit(construct.end_line)
    builder.regions = outer
    if region.thread or directive.has("task"):
        builder.forget_written(effects_of(construct.body, frame.scope), spare=set(copies))


def _scratch(builder: Builder, region: Region) -> set[Variable]:
    """The variables that a `do concurrent` uses as scratch, with no locality specifier.

    The standard lets an iteration use what it has set itself, even if other iterations set it too.
    """
    counters = {loop.counter for loop in region.loops}
    accesses = [access for node in builder.graph.nodes[region.entry.order + 1 :] for access in node.accesses]
    writes = [access for access in accesses if access.write]
    # A variable that is only ever accumulated into is a reduction, and not scratch.
    assigned = {write.variable for write in writes if not write.update}
    used = {access.variable for access in accesses if not access.write or isinstance(access.node.statement, Do)}
    by_iteration = {write.variable for write in writes if indices_in(write.subscript_values) & counters}
    shared = {builder.view(variable).variable for variable in variables_in(builder, region.directive.items("shared"))}
    scratch = (assigned & used) - by_iteration - shared
    return {variable for variable in scratch if region not in variable.regions}


def _loops_of(builder: Builder, region: Region, count: int) -> tuple[Loop, ...]:
    depth = len(region.outer.loops)
    nests = (node.context.loops for node in builder.graph.nodes[region.entry.order :] if node.via == region.entry.via)
    return next((loops[depth : depth + count] for loops in nests if len(loops) >= depth + count), ())


def _binding(builder: Builder, region: Region, shares_loops: bool) -> Region | None:
    """The team among which the construct divides its work; None if its iterations are only declared independent."""
    directive = region.directive
    if region.thread:
        return region
    if directive.argument("bind") == "thread":
        return None
    for outer in reversed(builder.regions):
        if outer.directive.api != directive.api:
            continue
        if directive.has("loop") and outer.directive.takes_loop and outer.team and outer.nest:
            return None
        if outer.thread:
            if directive.api == "acc":
                return (
                    outer if shares_loops and (directive.all("gang") or not directive.all("worker", "vector")) else None
                )
            return outer if directive.has(*_NEEDS_TEAM, "distribute", "loop") else None
        if outer.directive.has("target", "task"):
            return None
    return None


@lru_cache(maxsize=64)
def _asks_for_threads(unit: Unit) -> bool:
    return any("_threads(" in line.text for line in unit.lines)


def _who_runs(builder: Builder, region: Region) -> tuple[Term, ...]:
    """The conditions on the numbers of the threads that run a construct."""
    directive = region.directive
    if region.team and region.team.thread and directive.has("master", "masked"):
        filters = (values[0] for clause, values in region.values.items() if clause.name == "filter" and values)
        return (equal(term(region.team.thread), next(filters, Term(0))),)
    if region.thread is None:
        return ()
    thread = term(region.thread)
    conditions = [at_least(thread)]
    if directive.has("parallel") and _asks_for_threads(builder.frame.scope.unit):
        conditions.append(at_least(TEAM_SIZE, thread + 1))
    sizes = region.arguments("num_threads")
    if sizes and not sizes[0].terms and sizes[0].constant > 1 and not directive.has("teams", "distribute", "simd"):
        conditions.append(at_least(sizes[0], thread + 1))
    return tuple(conditions)
