"""Makes the build's plan: each routine's kernels, its data regions and the updates that its host statements need."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from psybuild.device.arrays.local_names import Spelling
from psybuild.device.dataflow.escapes import Flows, is_global
from psybuild.device.dataflow.graph import Graph, is_own
from psybuild.device.dataflow.usage import Cause, Usages
from psybuild.device.dialect import Syntax
from psybuild.device.planning.liveness import with_lifetime
from psybuild.device.planning.plan import Launch, Pass, Plan, RoutinePlan
from psybuild.device.planning.regions import Hazards, Placer, may_enter, may_move
from psybuild.device.planning.selection import Choice, Copies, aware_routines
from psybuild.device.summary.model import ALLOCATES, BRANCH, LOOP, Call, Node, RoutineOutline
from psybuild.program.data import Datum
from psybuild.toolchain.faults.devices import DeviceFault


def plan_for(graph: Graph, look_up: Callable[[str, Datum], Spelling | None], syntax: Syntax) -> Plan:
    def spelling(key: str, datum: Datum) -> Spelling | None:
        routine = graph.routines[key]
        found = None if routine.is_generated else routine.temporaries.get(datum) or look_up(key, datum)
        if found and syntax.needs_alias(datum.root) and not found.may_alias:
            return None
        return found if found and all(map(graph.may_open, found.private)) else None

    flows = Flows(graph)
    choice = Choice(graph, flows)
    planner = _planned(graph, flows, choice, spelling, syntax)
    plan = (_planned(graph, flows, choice, spelling, syntax) if choice.reconsider(planner.copies) else planner).plan
    for (key, number), why in choice.refused.items():
        plan.routines.setdefault(key, RoutinePlan()).refused[number] = why
    is_mixed = syntax.has(DeviceFault.QUEUE_BEFORE_THREADS) and any(each.has_threads for each in graph.shared)
    for key, made in plan.routines.items():
        made.why_no_queues = DeviceFault.QUEUE_BEFORE_THREADS.value if is_mixed else ""
        named = (spelling(key, datum) for datum in made.named)
        plan.opened.update(component for each in named if each for component in each.private)
    return plan


def _planned(
    graph: Graph, flows: Flows, choice: Choice, spelling: Callable[[str, Datum], Spelling | None], syntax: Syntax
) -> "_Planner":
    aliases = choice.aliases
    kernels = [
        node.candidate
        for key, x in graph.routines.items()
        for node in x.root.walk()
        if (key, node.number) in choice.chosen
    ]
    wanted = {flows.group(datum) for each in kernels if each for datum in each.arrays}
    for routine in graph.routines.values():
        wanted.update(
            map(flows.group, (*routine.kept_by_callers, *(y for x in routine.root.walk() for y in x.offloaded)))
        )

    def can_name(key: str, node: Node, datum: Datum) -> bool:
        found = spelling(key, datum) if flows.group(datum) in wanted or aliases.of(datum) else None
        is_movable = datum not in node.touches.frees or may_move(found, syntax)
        return bool(found and is_movable and found.has_end and found.name not in node.hidden)

    def can_evict(datum: Datum, key: str) -> bool:
        return may_enter(datum, spelling(key, datum), graph.routines[key], syntax)

    on_device = {datum for each in choice.usages.routines.values() for datum in each.device}
    named = (x for x in on_device if is_global(x) and flows.group(x) in wanted and not aliases.of(x))
    evictable = {datum: partial(can_evict, datum) for datum in named if flows.is_exposed(datum)}
    aware = aware_routines(graph, choice.chosen)
    usages = Usages(graph, choice.chosen, aware, aliases, flows, can_name, evictable)
    hazards = Hazards(usages, flows, spelling, syntax)
    declared = {name for each in kernels if each for name in (*each.callees.routines, *each.callees.scalars)}
    planner = _Planner(hazards, declared, set())
    if lasting := {datum for datum in planner.strays if _may_last(datum, planner.strays[datum], hazards)}:
        planner = _Planner(hazards, declared, lasting)
    return planner


def _may_last(datum: Datum, key: str, hazards: Hazards) -> bool:
    """Whether an array can stay on the device from its first use there until it is freed. Every use must be visible."""
    usages, graph, spelling = hazards.usages, hazards.usages.graph, hazards.spelling(key, datum)
    if not (spelling and spelling.is_static) or spelling.has_containers or usages.aliases.of(datum):
        return False
    if (spelling.is_exported and not graph.has_main) or not hazards.may_enter(datum, graph.routines[key]):
        return False
    for entry in graph.entries:
        usage = usages.routines[entry]
        if hazards.unsafe(datum, usage) or (entry not in usages.aware and hazards.among(datum, usage.touched)):
            return False
    return not hazards.flows.why_not_resident(datum)


class _Planner:
    def __init__(self, hazards: Hazards, declared: set[str], lasting: set[Datum]) -> None:
        self._hazards, self._usages, self._graph = hazards, hazards.usages, hazards.usages.graph
        self._lasting = lasting
        self.plan = Plan(on_device=declared)
        self.strays: dict[
            Datum, str
        ] = {}  # static arrays that are transferred repeatedly, each with a routine that names it
        self.copies: Copies = {}
        self._covered: dict[tuple[str, bool], set[Datum]] = {}  # held at all of a routine's repeated calls, or the rest
        self._within: dict[tuple[str, bool], set[Datum]] = {}  # the same, leaving aside a library's unseen callers
        self._inner: set[Datum] = set()  # that of the routine being planned
        self._causes: dict[str, dict[Datum, Cause]] = {}
        self._counts: dict[str, int] = {}
        self._copying: set[tuple[str, str]] = set()  # PSy layers' routines that copy arrays which are not their own
        for key in self._graph.order:
            if key in self._usages.aware:
                self._routine(self._graph.routines[key])
        for each in (x for made in self.plan.routines.values() for x in made.passes.values()):
            each.unplanned = tuple(sorted({*each.unplanned, *(x for _, x in self._copying & {*each.routines})}))

    def _among(self, datum: Datum | None, data: set[Datum]) -> bool:
        return bool(datum and (datum in data or self._usages.aliases.of(datum) in data))

    def _with_aliases(self, data: set[Datum]) -> set[Datum]:
        return data | set(filter(None, map(self._usages.aliases.of, data)))

    def _routine(self, routine: RoutineOutline) -> None:
        key, graph, usage = routine.key, self._graph, self._usages.nodes[routine.root]
        made = self.plan.routines[key] = RoutinePlan(
            is_repeated=key in graph.repeated, gapped=graph.gapped & routine.dummies
        )
        made.doubtful = set(filter(self._hazards.flows.doubts.may_not_exist, usage.touched))
        made.is_occasional = made.is_repeated and key not in graph.regular
        kept = {datum for datum in usage.touched if any(datum.meets(each) for each in routine.kept_by_callers)}
        made.broken = [(datum, cause) for datum in sorted(kept) if (cause := self._hazards.cause(datum, usage))]
        resident = self._with_aliases(self.plan.resident.get(key, set()) | kept | self._lasting)
        self.plan.resident[key] = {each for each in usage.touched if self._among(each, resident)}
        covered = set() if key in graph.entries else self._covered.get((key, made.is_repeated), set())
        covered = self._with_aliases(covered | kept | self._lasting)
        inner = self._inner = self._with_aliases(self._within.get((key, made.is_repeated), set()))
        free = [each for each in usage.device if not self._among(each, covered)]
        if any(x.offloaded for x in routine.root.walk()) and any(
            (not is_own(x, routine) or x.path) and not self._among(x, inner) for x in free
        ):
            self._copying.add((graph.files[key].name, routine.name))
        placer = Placer(self._hazards, routine)
        placer.place(routine.root.parts[0], {each for each in free if not self._hazards.why_not_resident(each)})
        made.stays = [
            replace(with_lifetime(x, routine, self._hazards), is_covered=self._among(x.datum, inner))
            for x in placer.stays
        ]
        made.causes = self._causes.get(key, {}) | placer.causes
        again = made.is_repeated or (key in graph.entries and not routine.is_main)
        self.strays |= {x.datum: key for x in made.stays if again or x.is_in_loop}
        for stay in (x for x in made.stays if (made.is_repeated or x.is_in_loop) and not x.is_covered):
            is_scratch = is_own(stay.datum, routine) and stay.datum.root not in routine.dummies
            count = (not stay.is_fresh) + (stay.is_written and stay.is_needed)
            self.copies.setdefault((key, stay.first), {})[stay.datum] = count * (not is_scratch)
        self._walk(routine.root, routine, resident, covered, in_loop=False)

    def _walk(
        self, node: Node, routine: RoutineOutline, resident: set[Datum], covered: set[Datum], in_loop: bool
    ) -> None:
        made, key = self.plan.routines[routine.key], routine.key
        if held := self._with_aliases({each.datum for each in made.stays if each.covers(node)}):
            resident, covered = resident | held, covered | held
        own, is_repeated = self._usages.own[node], in_loop or made.is_repeated
        absent = {datum for datum in self._usages.exposed[node] if self._hazards.unsafe(datum, own)}
        absent |= self._withdraw(node, routine, resident)
        if updates := {
            x: use for x, use in self._usages.exposed[node].items() if self._among(x, resident) and x not in absent
        }:
            made.updates[node.number] = updates
        freed = (
            x for x, how in node.touches.frees.items() if how != ALLOCATES and (x in own.reshapes or x in own.frees)
        )
        if evictions := [
            x for x in freed if self._among(x, resident) and (x in own.reshapes or self._may_be_lasting(x))
        ]:
            made.evictions[node.number] = sorted(evictions)
        named = {each.actual for call in node.touches.calls for each in call.bindings}
        if node.candidate and (key, node.number) in self._usages.chosen:
            self._launch(node, routine, resident, covered, is_repeated)
            named = set(node.candidate.arrays)
        elif not is_repeated and node.kind == LOOP and self._usages.nodes[node].launches:
            reached = self._graph.reached(call.callee for _, call in self._graph.calls(node, routine))
            names = sorted(
                (self._graph.files[x].name, self._graph.routines[x].name) for x in reached if x in self._usages.aware
            )
            others = sorted(self._graph.routines[x].name for x in reached if self._graph.is_foreign(x))
            made.passes[node.number] = Pass(self._count(node, routine), tuple(names), tuple(others))
        entering = (x for x in self._lasting if x in own.device and any(x.meets(each) for each in named))
        if entries := sorted(
            x for x in entering if node.stands_alone and may_move(self._hazards.spelling(key, x), self._hazards.syntax)
        ):
            made.entries[node.number] = entries
        if node.number in made.launches:
            return
        for call in (
            x for x in node.touches.calls if self._graph.is_direct(x, routine) and x.callee in self._usages.aware
        ):
            self._hand_on(call, made, resident, covered, is_repeated)
            theirs = self._usages.routines[call.callee]
            if (
                theirs.launches
                or any(
                    self._among(x, resident) or self._among(self._graph.in_caller(x, call), resident)
                    for x in theirs.touched
                )
                or self._is_shared(call.callee)
            ):
                made.barriers.add(node.number)
        for each in (x for part in node.parts for x in part):
            self._walk(each, routine, resident, covered, in_loop or node.kind == LOOP)

    def _withdraw(self, node: Node, routine: RoutineOutline, resident: set[Datum]) -> set[Datum]:
        """Plans what leaves the device for a node's unseen calls, and what enters again after. Returns the former."""
        made, leaving = self.plan.routines[routine.key], self._usages.evictions.get(node, set())
        if present := sorted(each for each in leaving if self._among(each, resident)):
            made.withdrawals[node.number] = present
        if node.parts or not node.stands_alone:
            return leaving
        for stay in made.stays:
            if stay.datum in self._usages.own[node].evicted and stay.covers(node) and not stay.is_paused(node, routine):
                made.returns.setdefault(node.number, []).append(stay.datum)
        return leaving

    def _is_shared(self, key: str) -> bool:
        """Whether the routine, or one that it calls, may reach a resident array through a pointer."""
        return any(
            self._usages.aliases.of(x)
            for each in self._graph.reached([key])
            for x in self._usages.routines[each].touched
        )

    def _may_be_lasting(self, datum: Datum) -> bool:
        return datum in self._lasting or any(
            self._hazards.flows.group(x) == self._hazards.flows.group(datum) for x in self._lasting
        )

    def _launch(
        self, node: Node, routine: RoutineOutline, resident: set[Datum], covered: set[Datum], is_repeated: bool
    ) -> None:
        made, candidate = self.plan.routines[routine.key], node.candidate
        assert candidate
        copied: dict[Datum, Cause | None] = {}
        for datum in (each for each in sorted(candidate.arrays) if not self._among(each, covered)):
            if not self._among(datum, self._inner):
                why = self._hazards.why_not_resident(datum)
                copied[datum] = Cause(f"cannot stay: {why}", "", 0) if why else made.causes.get(datum)
            if is_repeated and datum in copied:
                self.copies.setdefault((routine.key, node.number), {})[datum] = 1 + candidate.arrays[datum].writes
            is_entry = routine.key in self._graph.entries and not routine.is_main
            self.strays |= {datum: routine.key} if is_repeated or is_entry else {}
        made.launches[node.number] = Launch(
            frozenset(each for each in candidate.arrays if self._among(each, resident)),
            copied,
            frozenset(each for each in candidate.arrays if self._usages.aliases.of(each)),
            tuple(sorted(self.plan.on_device & {*candidate.callees.scalars, *candidate.scalars})),
            any(map(self._hazards.is_shared_part, candidate.arrays)),
        )

    def _hand_on(
        self, call: Call, made: RoutinePlan, resident: set[Datum], covered: set[Datum], is_repeated: bool
    ) -> None:
        gapped = {each.dummy for each in call.bindings if each.has_gaps}
        theirs = self._usages.routines[call.callee].touched
        outer = {datum: self._graph.in_caller(datum, call) for datum in theirs if datum.root not in gapped}
        inner = self.plan.resident.setdefault(call.callee, set())
        inner |= {x for x in outer if self._among(outer[x], resident)} | {x for x in resident if x.root[0] == "*"}
        for known, held in ((self._covered, covered), (self._within, covered | self._inner)):
            sure = {x for x in outer if self._among(outer[x], held)} | {x for x in held if x.root[0] == "*"}
            known[call.callee, is_repeated] = known.get((call.callee, is_repeated), sure) & sure
        causes = self._causes.setdefault(call.callee, {})
        causes |= {
            x: made.causes[name] for x, name in outer.items() if name and name in made.causes and x not in causes
        }

    def _count(self, node: Node, routine: RoutineOutline) -> int:
        if (routine.key, node.number) in self._usages.chosen or node.offloaded:
            return 1
        called = [each.callee for each in node.touches.calls if self._graph.is_direct(each, routine)]
        in_callees = [self._graph.bottom_up(key, self._counts, lambda x: self._count(x.root, x)) for key in called]
        parts = [sum(self._count(each, routine) for each in part) for part in node.parts]
        return sum(in_callees) + (max(parts, default=0) if node.kind == BRANCH else sum(parts))
