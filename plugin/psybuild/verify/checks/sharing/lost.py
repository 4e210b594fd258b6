"""Finds lost values: those set in a private copy, or by only one thread, that are needed afterwards."""

from collections.abc import Iterable, Iterator

from psybuild.fortran.expressions import named
from psybuild.fortran.statements import Do
from psybuild.program.callbacks import escaping_locals
from psybuild.program.kept import Keeping, keeping, uses_kept
from psybuild.program.names import Variable
from psybuild.program.scratch import is_scratch
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, cite, verdict_of
from psybuild.verify.checks.sharing.privates import PATIENCE, Uses, accumulates
from psybuild.verify.checks.waits.barriers import same_shares
from psybuild.verify.dependence.coverage import exposed
from psybuild.verify.dependence.overlap import collide, distinct, other_side
from psybuild.verify.model.dataflow import solve
from psybuild.verify.model.graph import UNSEEN, Access, Copy, Graph, Loop, Node, Region
from psybuild.verify.model.operators import in_range
from psybuild.verify.symbolic.solver import Answer, possible, strongest
from psybuild.verify.symbolic.terms import Term, any_of, at_least, index, negate, substitute, term, unknowns

Live = frozenset[Access]
_KEPT = "a library has kept its address"


def check_lost_values(graph: Graph, uses: Uses, results: Results) -> None:
    copies = [(r, c) for r in graph.regions if not r.via for c in r.copies if _leaves_a_value(uses, c)]
    copies += _through_outer_copies(graph, uses, copies)
    divided = {region.team for region in graph.regions if region.team is not region}
    watched = {copy.original for _, copy in copies} | {copy.variable for region, copy in copies if region in divided}
    locals_ = teams.shared_out_locals(graph)
    if not (copies or locals_):
        return
    live = _liveness(graph, watched | {variable for _, _, variable in locals_})
    for team, unit, variable in locals_:
        _check_unit(uses, results, team, unit, variable, live)
    for region, copy in copies:
        if not uses.writes(copy.variable):
            _check_unset(results, region, copy, live)
        elif "lastprivate" in copy.clauses and not accumulates(uses.writes(copy.variable)):
            _check_last(graph, uses, results, region, copy, live)
        elif not copy.clauses & {"reduction", "linear"}:
            _check_copy(graph, uses, results, region, copy, live)
        if region.thread and region in divided and not copy.operator:
            for unit in dict.fromkeys(x for write in uses.writes(copy.variable) for x in write.node.context.regions):
                if unit is not region and unit.team is region:
                    _check_unit(uses, results, region, unit, copy.variable, live)


def _leaves_a_value(uses: Uses, copy: Copy) -> bool:
    """Whether a copy has a value to check: it is written, or is `lastprivate`, which is stored even if never set."""
    return bool(uses.writes(copy.variable)) or (copy.clauses == {"lastprivate"} and not copy.implicit)


def _through_outer_copies(graph: Graph, uses: Uses, copies: list[tuple[Region, Copy]]) -> Iterator[tuple[Region, Copy]]:
    """Yield copies that link a nested private copy to each outer original, to which its value is lost too.

    An example is `acc parallel` around `acc loop private`.
    """
    owners = {c.variable: (r, c) for r in graph.regions if not r.via for c in r.copies if not uses.writes(c.variable)}
    for _, inner in list(copies):
        copy = inner
        while copy.original in owners and inner.clauses <= {"private", "firstprivate"}:
            region, copy = owners[copy.original]
            yield region, Copy(copy.original, inner.variable, inner.clauses)


def _read_at(node: Node, variable: Variable, doubt: str = "") -> Access:
    access = Access(variable, False, named(variable.name), doubt=doubt)
    access.node = node
    return access


def _given_to_unseen(graph: Graph) -> set[Variable]:
    """The arrays whose address unseen code may have kept, if a tool added a directive: old code has no `target`."""
    if not any(region.new for region in graph.regions):
        return set()
    given = (access for node in graph.nodes if node.unseen for access in node.accesses)
    return {access.variable for access in given if access.variable.symbol.shape and access.doubt}


def _liveness(graph: Graph, watched: set[Variable]) -> dict[Node, Live]:
    """For each node, the reads that may see what the watched variables hold after it."""

    kept = [v for v in watched if Keeping.READS in keeping(v)]
    scratch = {v for v in watched if v.scope.unit is not graph.scope.unit and is_scratch(v, graph.scope)} - {*kept}
    escaped = {*kept, *escaping_locals(graph.scope), *_given_to_unseen(graph)}
    reachable = [v for v in watched - scratch if (v.static and v.kind != "saved") or v.has("target") or v in escaped]
    hidden: dict[Node, list[Access]] = {}
    for node in graph.nodes:
        if any(not (each.maybe_data or each.described) for each in node.unseen):
            hidden[node] = [_read_at(node, v, UNSEEN) for v in reachable]
        elif uses_kept(node.library_calls):
            hidden[node] = [_read_at(node, v, _KEPT) for v in reachable if v in kept or v.has("target")]

    def transfer(node: Node, live: Live) -> Live:
        # A transfer needs no value for itself: what uses the copy has reads of its own.
        ours = [x for x in node.accesses if x.variable in watched and not (x.indirect or (x.side and not x.write))]
        ours += hidden.get(node, ())
        if not ours:
            return live
        whole = {
            a.variable
            for a in ours
            if a.write and not (a.subscripts or a.path) and (a.defines or (a.reshapes and not a.doubt))
        }
        return frozenset([*(read for read in live if read.variable not in whole), *(a for a in ours if not a.write)])

    hosts = {v for v in watched if v.scope.unit is not graph.scope.unit and not v.regions}
    outliving = [v for v in watched if v in hosts or v.kind in ("dummy", "module", "imported", "unknown") or v.overlaps]
    outliving += [v for v in kept if v.static]
    outliving = [
        v for v in outliving if not (v.has("intent(in)") or v in scratch) and graph.scope.unit.kind != "program"
    ]
    live = solve(
        graph.nodes, frozenset(_read_at(graph.nodes[-1], v) for v in outliving), transfer, Live.union, backward=True
    )
    # A saved variable that is live on entry is also live on exit, for the next call.
    again = [read for read in live.get(graph.nodes[0], ()) if read.variable.kind == "saved"]
    return (
        solve(graph.nodes, live[graph.nodes[-1]].union(again), transfer, Live.union, backward=True) if again else live
    )


def _need(uses: Uses, region: Region, writes: list[Access], reads: Iterable[Access]) -> tuple[Answer, Access] | None:
    """The read that most certainly needs a value set in the construct, because no later write covers it."""

    def needs(read: Access) -> Answer:
        after = read.node.order > region.exit.order
        common = [a for a, b in zip(region.outer.loops, read.node.context.loops, strict=False) if a is b]
        later = [
            w for w in uses.writes(read.variable) if region not in w.node.context.regions and (w.defines or w.doubt)
        ]
        if after:
            later = [w for w in later if w.node.order > region.exit.order]
        elif common:  # the value reaches the read in a later iteration of that loop
            later = [w for w in later if common[-1] in w.node.context.loops]
        given = region.outer.conditions if after and not common else ()
        answer = exposed(read, later, len(common), initialised=True, given=given)
        return answer and min(answer, uses.matters(read))

    ours = (read for read in reads if any(_same_part(write, read) for write in writes))
    return strongest(((needs(read), read) for read in sorted(ours, key=lambda r: (r.node.order, r.text))), PATIENCE)


def _same_part(write: Access, read: Access) -> bool:
    return (write.reshapes or not read.status) and write.path[: len(read.path)] == read.path[: len(write.path)]


def _check_copy(graph: Graph, uses: Uses, results: Results, region: Region, copy: Copy, live: dict[Node, Live]) -> None:
    writes, name = [w for w in uses.writes(copy.variable) if w.defines or w.doubt], copy.original.name
    if need := _need(uses, region, writes, (r for r in live.get(region.exit, ()) if r.variable is copy.original)):
        answer, read = need
        by_caller = read.node is graph.nodes[-1]
        scratch = any(not other.update for other in uses.reads(copy.variable))
        declared_result = copy.original.has("intent(out)", "intent(inout)") or name == graph.scope.unit.result
        if all(w.doubt for w in writes) or (by_caller and scratch and not (declared_result and copy.original.scalar)):
            answer = Answer.PERHAPS
        counts = by_caller and all(isinstance(w.node.statement, Do) for w in writes)
        if counts and not declared_result:
            answer = Answer.PERHAPS
        check, fix = "lost-value", f"use lastprivate({name}) or share it, or set it again afterwards"
        if accumulates(writes):
            check, fix = "missing-reduction", f"add reduction({writes[0].update}:{name})"
        if copy.implicit and region.directive.leaves == ("target",):
            check, fix = "lost-value", f"add map(tofrom:{name}): a scalar is firstprivate on a device by default"
        who = "the caller may use it" if by_caller else "it is read afterwards"
        message = f"'{name}' is set in a private copy that is thrown away, but {who}"
        related = [Related(region.line, f"'{name}' is {'implicitly ' * copy.implicit}private here")]
        related += [] if by_caller else cite(read, ", and sees the value from before the construct")
        results.add(check, verdict_of(answer), writes[-1].node.line, name, message, fix, region.anchor, related)


def _check_unset(results: Results, region: Region, copy: Copy, live: dict[Node, Live]) -> None:
    name = copy.original.name
    conditional = any(clause.modifier for clause in region.directive.all("lastprivate"))
    if not conditional and any(read.variable is copy.original for read in live.get(region.exit, ())):
        message = f"nothing here sets '{name}', so lastprivate replaces its value with none"
        results.add("lost-value", VIOLATION, region.line, name, message, f"share '{name}'", region.anchor)


def _check_last(graph: Graph, uses: Uses, results: Results, region: Region, copy: Copy, live: dict[Node, Live]) -> None:
    """Check that the last iteration sets all of a `lastprivate` variable, as only its copy is kept."""
    conditional = any(clause.modifier == "conditional" for clause in region.directive.all("lastprivate"))
    latch = next((node for node in graph.inside(region) if region.loops and node.repeats is region.loops[-1]), None)
    writes, name = uses.writes(copy.variable), copy.original.name
    if (copy.implicit and not region.directive.has("simd")) or conditional or latch is None:
        return
    if not any(read.variable is copy.original for read in live.get(region.exit, ())):
        return
    last = [negate(in_range(term(loop.counter) + 1, loop.lower, loop.upper, loop.step)) for loop in region.loops]
    depth = len(region.outer.loops) + len(region.loops)
    given = [*last, at_least(term(region.loops[0].counter), 1)]
    if "firstprivate" in copy.clauses:  # elements that no iteration sets keep their original values
        sure = uses.defining(copy.variable)
        needed = (_same_elements(latch, write, region) for write in distinct(sure) if not _is_repeated(write, region))
        found = strongest(((exposed(read, sure, depth, True, given), read) for read in needed), PATIENCE)
        answer = found[0] if found else Answer.NEVER
    elif (
        region.new
        and not region.runs
        and possible(*region.outer.conditions, any_of(negate(_runs(loop)) for loop in region.loops))
    ):
        answer = Answer.PERHAPS  # with no iteration, there is no last value
    elif any(loop.variable == name for loop in region.loops):
        return
    else:
        answer = exposed(_read_at(latch, copy.variable), writes, depth, True, given)
    if answer and any(possible(*write.node.context.conditions) for write in writes):
        message = f"the last iteration may not set all of '{name}', so lastprivate loses what earlier ones set"
        fix = f"use lastprivate(conditional:{name}) or a reduction, or run this loop serially"
        results.add("lost-value", verdict_of(answer), writes[-1].node.line, name, message, fix, region.anchor)


def _runs(loop: Loop) -> Term:
    return in_range(Term(0), loop.lower, loop.upper, loop.step)


def _is_repeated(write: Access, region: Region) -> bool:
    """Whether every iteration surely sets the same elements."""
    context, own = write.node.context, {loop.counter for loop in region.loops}
    inner = context.loops[len(region.outer.loops) + len(region.loops) :]
    terms = [
        *(value for _, value in write.subscripts),
        *write.elements,
        *(loop.domain for loop in inner),
        *context.guards,
    ]
    return (
        write.defines and not any(loop.left_early for loop in inner) and all(own.isdisjoint(x.indices) for x in terms)
    )


def _same_elements(node: Node, write: Access, region: Region) -> Access:
    """A read, at the node, of what the write sets in some other iteration."""
    terms = [*write.elements, *write.node.context.conditions]
    indices = frozenset().union(*(x.indices for x in (*terms, *(value for _, value in write.subscripts))))
    others = {atom: term(index(f"{atom} before")) for atom in indices - region.outer.indices - {region.thread}}
    read = _read_at(node, write.variable, write.doubt)
    read.path, read.elements = write.path, tuple(substitute(x, others) for x in terms)
    read.subscripts = tuple((slot, substitute(value, others)) for slot, value in write.subscripts)
    return read


def _reads_its_own_share(unit: Region, reader: Region, writes: list[Access], read: Access) -> bool:
    """Whether a later loop reads only what its thread wrote: in the same iteration, under an equal static schedule."""
    if unit.outer.loops != reader.outer.loops or read.node.order < unit.exit.order or not same_shares(unit, reader):
        return False
    same = unit.outer.indices
    apart = [
        (other_side(term(a.counter), same), term(b.counter)) for a, b in zip(unit.loops, reader.loops, strict=True)
    ]
    return reader.loops[-1] in read.node.context.loops and not any(collide(x, read, same, (), apart) for x in writes)


def _check_unit(
    uses: Uses, results: Results, team: Region, unit: Region, variable: Variable, live: dict[Node, Live]
) -> None:
    """Report a private variable that is set in a work-sharing construct and read after it.

    Each thread's copy then holds only the part of the work that the thread happened to do.
    """
    name = variable.name
    writes = [w for w in uses.writes(variable, unit) if (w.defines or w.doubt) and not w.copy]
    if name in unit.directive.items("copyprivate"):
        return

    def elsewhere(read: Access) -> bool:
        reader = teams.unit_of(read.node, team)
        if reader and _reads_its_own_share(unit, reader, writes, read):
            return False
        if reader is unit or (reader and reader.directive.has("master") and unit.directive.has("master")):
            return False
        return bool(reader or not unit.loops or not accumulates(writes))  # else threads combine partial results

    if need := _need(
        uses, unit, writes, (r for r in live.get(unit.exit, ()) if r.variable is variable and elsewhere(r))
    ):
        answer, read = need
        reader = teams.unit_of(read.node, team)
        everyone = reader is None and bool(unit.loops)
        # As in `n = n + 1; list(n) = i`: each thread keeps a list of its own.
        listed = any(unknowns(value for _, value in write.subscripts) for write in writes) and everyone
        set_up = any(teams.unit_of(w.node, team) is None for w in uses.writes(variable))
        same_threads = bool(reader and reader.loops and unit.loops and read.subscripts)
        same_threads = same_threads and reader is not None and any(teams.in_step(unit, w, reader, read) for w in writes)
        unsure = (everyone and set_up and bool(read.locks)) or listed or same_threads or all(w.doubt for w in writes)
        fix = (
            f"add copyprivate({name}), or share it"
            if unit.directive.has("single")
            else f"share '{name}', or set it again"
        )
        message = f"'{name}' is private, so only the thread that ran this sees the value when it is read afterwards"
        verdict = NOT_PROVEN if unsure else verdict_of(answer)
        results.add("lost-value", verdict, writes[-1].node.line, name, message, fix, unit.anchor, cite(read))
