"""Lowers directives to regions of the graph: teams, work-sharing, private copies, mutual exclusion and transfers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from psybuild.errors import UsageError
from psybuild.fortran.directives import Directive
from psybuild.fortran.source import reading
from psybuild.fortran.statements import Body, Construct, Do, nested
from psybuild.fortran.units import Unit
from psybuild.program.effects import effects_of
from psybuild.program.names import Variable
from psybuild.verify.model.directives import clauses
from psybuild.verify.model.directives.copies import copy_out, make_copies
from psybuild.verify.model.directives.equivalents import locality_of, unfolded
from psybuild.verify.model.directives.sharing import Wanted, copied_to_device, privatised, variables_in
from psybuild.verify.model.graph import Loop, Region
from psybuild.verify.model.modelled import misplacement, refusal
from psybuild.verify.model.operators import TEAM_SIZE
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.exclusion import locks_after, locks_within, protect_atomic
from psybuild.verify.symbolic.terms import Term, at_least, equal, indices_in, term

_NEEDS_TEAM = ("do", "sections", "single", "workshare", "master", "masked", "barrier")


@contextmanager
def orphaned_team(b: Builder, body: Body) -> Iterator[None]:
    """Wrap a body that has orphaned work-sharing in an implied parallel region, as a whole team calls the routine."""
    if b.frame.scope.unit.kind == "program" or not _has_orphans(body):
        yield
        return
    unit = b.frame.scope.unit
    region = Region(Directive("omp", ("parallel",)), unit.line, unit.end_line, b.context, orphaned=True)
    region.thread = b.index("thread")
    region.team = region
    region.entry = b.emit()
    b.graph.regions.append(region)
    b.regions = b.frame.regions = (region,)
    yield
    region.exit = b.emit(unit.end_line)
    b.regions = ()


def _has_orphans(body: Body) -> bool:
    for statement in body:
        directive = statement.directive if isinstance(statement, Construct) else None
        if directive and directive.has("parallel"):
            continue
        if (directive and directive.api == "omp" and directive.has(*_NEEDS_TEAM)) or _has_orphans(nested(statement)):
            return True
    return False


def lower_construct(b: Builder, construct: Construct) -> None:
    construct = unfolded(construct)
    with reading(construct.line):
        nest = _shared_nest(b, construct)
        locality = locality_of(nest[0]) if nest and nest[0].locality and construct.directive.api != "do" else ()
        directive = replace(construct.directive, clauses=construct.directive.clauses + locality)
        region = _region(b, construct, directive, nest)
        wanted = privatised(b, construct, region, nest)
        on_device = copied_to_device(b, construct, wanted)
    if not on_device:
        with _inside(b, construct, region, wanted):
            b.lower(b, construct.body)
        return
    device = _region(b, construct, Directive("omp", ("target",)), [])
    device.implied = True
    with _inside(b, construct, device, on_device):
        region.outer = b.context
        with _inside(b, construct, region, wanted):
            b.lower(b, construct.body)


def is_unchecked_concurrent(b: Builder, loop: Do) -> bool:
    """Whether this is a `do concurrent` that still needs a construct of its own.

    One with no locality specifier inside a newly added construct needs none, as it runs just as it did before.
    """
    if loop.kind != "concurrent" or (b.regions and loop in b.regions[-1].nest):
        return False
    return bool(loop.locality) or not any(region.new for region in b.regions)


def _region(b: Builder, construct: Construct, directive: Directive, nest: list[Do]) -> Region:
    frame = b.frame
    region = Region(directive, frame.line or construct.line, frame.line or construct.end_line, b.context)
    region.via = frame.scope.unit.name if frame.caller else ""
    region.nest = tuple(nest)
    region.in_main_program = b.graph.scope.unit.kind == "program"
    region.new = not frame.caller and construct.line in b.new_directives
    region.runs = region.new and b.new_directives[construct.line]
    if directive.has("parallel", "teams"):
        region.thread = b.index("thread")
    region.team = _binding(b, region, bool(nest))
    return region


@contextmanager
def _inside(b: Builder, construct: Construct, region: Region, wanted: Wanted) -> Iterator[None]:
    directive = region.directive
    frame = b.frame
    hidden = b.frame.copies
    with reading(construct.line):
        clauses.evaluate_clauses(b, region)
        copies = make_copies(b, region, wanted)
    region.entry = b.emit()
    region.entry.unmodelled = refusal(directive)
    region.doubted = bool(region.entry.unmodelled)
    if not region.doubted:
        region.entry.unmodelled = misplacement(directive, [each.directive for each in b.regions], region.nest)
    b.graph.regions.append(region)
    guards = b.path.guards
    locks = b.path.locks
    outer = b.regions
    for each in outer:
        each.inner.append(region)
    b.regions = (*outer, region)
    with reading(construct.line):
        clauses.transfer(b, region, entering=True)
    frame.copies = {**hidden, **copies}
    region.thread_guards = _who_runs(b, region)
    b.path.guards += region.thread_guards
    b.path.locks = held = locks_within(b, region, bool(region.nest))
    b.emit()
    yield
    b.statement = construct
    if directive.has("atomic"):
        protect_atomic(b, region, construct.body)
    region.loops = _loops_of(b, region, len(region.nest))
    region.scratch = _scratch(b, region) if directive.has("concurrent") else set()
    b.path.guards = guards
    frame.copies = hidden
    b.path.locks = locks_after(locks, held, b.path.locks)
    region.joined = b.emit(construct.end_line) if any(each.deferred for each in region.inner) else None
    clauses.transfer(b, region, entering=False)
    copy_out(b, region)
    region.exit = b.emit(construct.end_line)
    b.regions = outer
    if region.thread or directive.has("task"):
        b.forget_written(effects_of(construct.body, frame.scope), spare=set(copies))


def _scratch(b: Builder, region: Region) -> set[Variable]:
    """The variables that a `do concurrent` uses as scratch, with no locality specifier.

    The standard lets an iteration use what it has set itself, even if other iterations set it too.
    """
    counters = {loop.counter for loop in region.loops}
    accesses = [access for node in b.graph.nodes[region.entry.order + 1 :] for access in node.accesses]
    writes = [access for access in accesses if access.write]
    # A variable that is only ever accumulated into is a reduction, and not scratch.
    assigned = {write.variable for write in writes if not write.update}
    used = {access.variable for access in accesses if not access.write or isinstance(access.node.statement, Do)}
    by_iteration = {write.variable for write in writes if indices_in(write.subscript_values) & counters}
    shared = {b.view(variable).variable for variable in variables_in(b, region.directive.items("shared"))}
    scratch = (assigned & used) - by_iteration - shared
    return {variable for variable in scratch if region not in variable.regions}


def _shared_nest(b: Builder, construct: Construct) -> list[Do]:
    """The loops whose iterations the directive declares independent."""
    directive = construct.directive
    body = construct.body
    if not (directive.takes_loop or directive.has("concurrent")):
        return []
    if directive.api == "acc" and not _is_independent(b, directive):
        return []
    depth = max(1, len(directive.items("tile")))
    for item in directive.items("collapse"):
        count = clauses.value(b, item)
        depth = count.constant if not count.terms else 0
    nest: list[Do] = []
    while (loop := _first_loop(body)) and (len(nest) < depth or not depth or (nest and loop.line == nest[-1].line)):
        nest.append(loop)
        body = loop.body
    if len(nest) < depth:
        raise UsageError(f"this directive covers {depth} loops, but only {len(nest)} follow it", line=construct.line)
    return nest


def _is_independent(b: Builder, loop: Directive) -> bool:
    """Whether an OpenACC loop is independent on some device, by a clause or by default."""
    around = [region.directive for region in b.regions]
    compute = [each for each in (*around, loop) if each.has("parallel", "kernels", "serial")]
    if compute and compute[-1].has("serial"):
        return False
    by_default = not (compute and compute[-1].has("kernels"))
    return any(not form.all("seq", "auto") and (by_default or form.all("independent")) for form in loop.by_device())


def _first_loop(body: Body) -> Do | None:
    for statement in body:
        if isinstance(statement, Do):
            return statement
        if isinstance(statement, Construct) and statement.directive.takes_loop:
            return _first_loop(statement.body)
    return None


def _loops_of(b: Builder, region: Region, count: int) -> tuple[Loop, ...]:
    depth = len(region.outer.loops)
    nests = (node.context.loops for node in b.graph.nodes[region.entry.order :] if node.via == region.entry.via)
    return next((loops[depth : depth + count] for loops in nests if len(loops) >= depth + count), ())


def _binding(b: Builder, region: Region, shares_loops: bool) -> Region | None:
    """The team among which the construct divides its work; None if its iterations are only declared independent."""
    directive = region.directive
    if region.thread:
        return region
    if directive.argument("bind") == "thread":
        return None
    for outer in reversed(b.regions):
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


def _who_runs(b: Builder, region: Region) -> tuple[Term, ...]:
    """The conditions on the numbers of the threads that run a construct."""
    directive = region.directive
    if region.team and region.team.thread and directive.has("master", "masked"):
        filters = (values[0] for clause, values in region.values.items() if clause.name == "filter" and values)
        return (equal(term(region.team.thread), next(filters, Term(0))),)
    if region.thread is None:
        return ()
    thread = term(region.thread)
    conditions = [at_least(thread)]
    if directive.has("parallel") and _asks_for_threads(b.frame.scope.unit):
        conditions.append(at_least(TEAM_SIZE, thread + 1))
    sizes = region.arguments("num_threads")
    if sizes and not sizes[0].terms and sizes[0].constant > 1 and not directive.has("teams", "distribute", "simd"):
        conditions.append(at_least(sizes[0], thread + 1))
    return tuple(conditions)
