"""Directives to regions of the graph: teams, shared-out loops, private copies, mutual exclusion and transfers."""

from collections.abc import Iterator
from contextlib import contextmanager

from psybuild.errors import UsageError
from psybuild.fortran.directives import Directive
from psybuild.fortran.source import reading
from psybuild.fortran.statements import Assign, Body, Construct, Do, nested
from psybuild.program.effects import effects_of
from psybuild.verify.dependence.terms import Term, at_least, equal, term
from psybuild.verify.model import clauses
from psybuild.verify.model.builder import Builder
from psybuild.verify.model.copies import copy_out, make_copies
from psybuild.verify.model.graph import Lock, Loop, Region
from psybuild.verify.model.operators import TEAM_SIZE
from psybuild.verify.model.sharing import privatised

_NEEDS_TEAM = ("do", "sections", "single", "workshare", "master", "masked", "barrier")


@contextmanager
def orphaned_team(b: Builder, body: Body) -> Iterator[None]:
    """Work-sharing with no `parallel` around it means that a whole team calls the routine."""
    if not _has_orphans(body):
        yield
        return
    unit = b.frame.scope.unit
    region = Region(Directive("omp", ("parallel",)), unit.line, unit.end_line, b.context, orphaned=True)
    region.thread, region.team, region.entry = b.index("thread"), region, b.emit()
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
    directive, frame = construct.directive, b.frame
    region = Region(directive, frame.line or construct.line, frame.line or construct.end_line, b.context)
    region.via = frame.scope.unit.name if frame.caller else ""
    region.new = not frame.caller and construct.line in b.new_directives
    region.runs = region.new and b.new_directives[construct.line]
    if directive.has("parallel", "teams"):
        region.thread = b.index("thread")
    with reading(construct.line):
        clauses.evaluate_clauses(b, region)
        nest = _shared_nest(b, construct)
        region.team = _binding(b, region, bool(nest))
        hidden = frame.copies
        copies = make_copies(b, region, privatised(b, construct, region, nest))
    region.entry = b.emit()
    region.entry.unmodelled = clauses.unmodelled(directive)
    b.graph.regions.append(region)
    guards, locks, outer = b.path.guards, b.path.locks, b.regions
    b.regions = (*outer, region)
    with reading(construct.line):
        clauses.transfer(b, region, entering=True)
    frame.copies = {**hidden, **copies}
    b.path.guards += _who_runs(b, region)
    b.path.locks |= _exclusion(b, region)
    b.emit()
    b.lower(b, construct.body)
    b.statement = construct
    if directive.has("atomic"):
        _protect_atomic(b, region, construct.body)
    region.loops = _loops_of(b, region, len(nest))
    b.path.guards, frame.copies = guards, hidden
    b.path.locks = b.path.locks - _exclusion(b, region) | (locks & _exclusion(b, region))
    clauses.transfer(b, region, entering=False)
    copy_out(b, region)
    region.exit = b.emit(construct.end_line)
    b.regions = outer
    if region.thread or directive.has("task"):
        b.forget_written(effects_of(construct.body, frame.scope), spare=set(copies))


def _shared_nest(b: Builder, construct: Construct) -> list[Do]:
    """The loops whose iterations the directive declares independent."""
    directive, body = construct.directive, construct.body
    if not directive.takes_loop:
        return []
    if directive.api == "acc":
        compute = [d for d in (*(r.directive for r in b.regions), directive) if d.has("parallel", "kernels", "serial")]
        asserted = directive.all("independent") or not (compute and compute[-1].has("kernels"))
        if directive.all("seq", "auto") or not asserted or (compute and compute[-1].has("serial")):
            return []
    depth = max(1, len(directive.items("tile")))
    for item in directive.items("collapse"):
        count = clauses.value(b, item)
        depth = count.constant if not count.parts else 0
    nest: list[Do] = []
    while (loop := _first_loop(body)) and (len(nest) < depth or not depth or (nest and loop.line == nest[-1].line)):
        nest.append(loop)
        body = loop.body
    if len(nest) < depth:
        raise UsageError(f"this directive covers {depth} loops, but only {len(nest)} follow it", line=construct.line)
    return nest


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
    """The team among which the construct divides its work; None if its iterations are just declared independent."""
    directive = region.directive
    if region.thread:
        return region
    for outer in reversed(b.regions):
        if outer.directive.api != directive.api:
            continue
        if directive.has("loop") and outer.directive.takes_loop and outer.team and not outer.directive.all("seq"):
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


def _who_runs(b: Builder, region: Region) -> tuple[Term, ...]:
    thread = region.team and region.team.thread
    if thread and region.directive.has("master", "masked"):
        chosen = [values[0] for clause, values in region.values.items() if clause.name == "filter" and values]
        return (equal(term(thread), chosen[0] if chosen else Term(0)),)
    if region.thread is None:
        return ()
    sized = region.directive.has("parallel") and any("_threads(" in line.text for line in b.frame.scope.unit.lines)
    return (at_least(term(region.thread)), *([at_least(TEAM_SIZE, term(region.thread) + 1)] if sized else []))


def _exclusion(b: Builder, region: Region) -> frozenset[Lock]:
    directive = region.directive
    # Neither reaches across the teams of a device.
    if any(outer.directive.has("teams") for outer in b.regions):
        return frozenset()
    if directive.has("critical"):
        return frozenset([Lock(f"critical {directive.argument('') or ''}")])
    if directive.has("ordered") and directive.takes_block:
        loop = next((outer for outer in reversed(b.regions) if outer.directive.takes_loop), region)
        return frozenset([Lock(f"ordered {loop.line}")])
    return frozenset()


def _protect_atomic(b: Builder, region: Region, body: Body) -> None:
    assignments = (
        [statement for statement in (*body, *nested(body[0])) if isinstance(statement, Assign)] if body else []
    )
    if region.directive.all("read"):
        places = [statement.value for statement in assignments]
    else:
        # In a capture, one statement only copies the atomic variable.
        copied = [statement.value for statement in assignments if region.directive.all("capture")]
        places = [x.target for x in assignments if x.target in copied] or [x.target for x in assignments]
    for node in b.graph.nodes[region.entry.order :]:
        for access in node.accesses:
            if access.expr in places:
                access.lock = Lock("atomic")
