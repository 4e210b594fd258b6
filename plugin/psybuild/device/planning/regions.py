"""Places data regions: the runs of a routine's statements over which each array stays on the device."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from psybuild.device.arrays.association import WHOLE
from psybuild.device.arrays.local_names import Spelling
from psybuild.device.dataflow.escapes import Flows
from psybuild.device.dataflow.usage import Cause, Usage, Usages
from psybuild.device.dialect import Syntax
from psybuild.device.summary.model import BRANCH, LOOP, Node, RoutineOutline
from psybuild.program.data import Datum
from psybuild.program.storage import is_common

Body = tuple[Node, ...]
Range = tuple[int, int]  # the numbers of a first and a last node, in one body


@dataclass(frozen=True)
class Stay:
    """A run of statements over which one array stays on the device."""

    datum: Datum
    first: int  # numbers of nodes
    last: int
    end: int  # the number of the last node inside `last`
    is_structured: bool  # it is a data construct, and not a pair of enter and exit directives
    is_in_loop: bool
    pauses: tuple[Range, ...] = ()  # statements during which the array leaves the device
    exits: tuple[int, ...] = ()  # jumps that leave early
    is_swapped: bool = False  # the array's name is pointed at other arrays meanwhile
    is_interrupted: bool = False  # something in it may take the array off, so it enters again after that
    is_covered: bool = False  # the callers in this build already keep the array on the device
    # What decides whether it is copied at either end:
    is_written: bool = True
    is_needed: bool = True  # by something outside the stay
    is_fresh: bool = False  # it can hold no value at the start
    is_private: bool = False  # only its own routine can name it
    comes_again: bool = True  # the stay is entered again, with the values that it left

    def covers(self, node: Node) -> bool:
        return self.first <= node.number <= self.end

    def is_paused(self, node: Node, routine: RoutineOutline) -> bool:
        ends = {each.number: each.end for each in routine.root.walk()} if self.pauses else {}
        return any(first <= node.number <= ends[last] for first, last in self.pauses)


@dataclass
class Hazards:
    """What keeps an array off the device, for the whole build."""

    usages: Usages
    flows: Flows
    spelling: Callable[[str, Datum], Spelling | None]
    syntax: Syntax
    called_back: Usage = field(default_factory=Usage)
    escaping: Usage = field(default_factory=Usage)
    _under: dict[str, Usage] = field(default_factory=dict)

    def __post_init__(self) -> None:
        graph = self.usages.graph
        for key in sorted(graph.escaping):
            self.escaping.include(self.usages.routines[key])
            self.called_back.include(self.usages.routines[key] if key in graph.callbacks else Usage())

    def among(self, datum: Datum, data: "dict[Datum, Cause] | set[Datum]") -> Datum | None:
        group = self.usages.aliases.of(datum)
        return next((x for x in data if x.meets(datum) or (group and self.usages.aliases.of(x) == group)), None)

    def unsafe(self, datum: Datum, usage: Usage) -> Cause | None:
        if found := self.among(datum, usage.unsafe):
            return usage.unsafe[found]
        is_taken_off = datum in self.usages.evictable and datum not in usage.stranded
        unseen = None if is_taken_off else usage.unseen
        if (outside := unseen or usage.indirect) and self.flows.is_exposed(datum):
            return outside
        bound = ((cause, self._with_overriders(key)) for key, cause in usage.bound.items())
        for cause, hidden in ((unseen, self.called_back), (usage.indirect, self.escaping), *bound):
            if cause and (is_common(datum.root) or self.among(datum, hidden.touched)):
                return cause
        return None

    def _with_overriders(self, key: str) -> Usage:
        """What a routine uses, with all that its own polymorphic calls may reach."""
        if key not in self._under:
            found, seen = Usage(), set[str]()
            while waiting := {key, *found.bound} - seen:
                seen |= waiting
                for each in sorted(waiting):
                    found.include(self.usages.routines[each])
            self._under[key] = self.escaping if found.indirect else found
        return self._under[key]

    def cause(self, datum: Datum, usage: Usage) -> Cause | None:
        freed = self.among(datum, usage.frees)
        return self.unsafe(datum, usage) or (usage.frees[freed] if freed else None)

    def is_shared_part(self, datum: Datum) -> bool:
        """Whether the name may stand for a part of an array that is used under other names too."""
        return bool(self.usages.aliases.of(datum)) and self.flows.doubts.parts(datum) != {WHOLE}

    def why_not_resident(self, datum: Datum) -> str:
        if self.is_shared_part(datum):
            return "it may be a part of an array that has other names"
        return self.flows.why_not_resident(datum)

    def may_enter(self, datum: Datum, routine: RoutineOutline) -> bool:
        """Whether enter and exit directives can name the array."""
        return may_enter(datum, self.spelling(routine.key, datum), routine, self.syntax)


def may_enter(datum: Datum, spelling: Spelling | None, routine: RoutineOutline, syntax: Syntax) -> bool:
    if not (spelling and may_move(spelling, syntax)) or syntax.needs_alias(datum.root):
        return False
    if spelling.symbols[1:]:
        return syntax.maps_components and spelling.is_held
    is_fixed = spelling.is_held or spelling.is_static or routine.is_main
    return syntax.maps_components or (is_fixed and not spelling.is_dummy)


def may_move(spelling: Spelling | None, syntax: Syntax) -> bool:
    """Whether a routine can take a line that puts the array on the device or takes it off."""
    return bool(spelling and (not syntax.calls_library or (syntax.has_library and spelling.may_call)))


class Placer:
    """Finds the stays of one routine's arrays, as far out as the hazards allow."""

    def __init__(self, hazards: Hazards, routine: RoutineOutline) -> None:
        self._hazards, self._routine, self._usages = hazards, routine, hazards.usages
        self.stays: list[Stay] = []
        self.causes: dict[Datum, Cause] = {}  # why an array's stay does not cover all its uses

    def place(self, body: Body, data: set[Datum], in_loop: bool = False) -> None:
        stays = self._nested([each for datum in sorted(data) for each in self._stays(body, datum, in_loop)], body)
        self.stays += stays
        for node in (each for each in body if (self._routine.key, each.number) not in self._usages.chosen):
            held = {each.datum for each in stays if each.covers(node)}
            groups = {self._usages.aliases.of(each) for each in held} - {None}
            left = {
                x
                for x in (data - held) & self._usages.nodes[node].device.keys()
                if self._usages.aliases.of(x) not in groups
            }
            for part in node.parts if left else ():
                self.place(part, left, in_loop or node.kind == LOOP)

    def _stays(self, body: Body, datum: Datum, in_loop: bool) -> Iterator[Stay]:
        run: list[int] = []
        for at, node in enumerate((*body, None)):
            if node and self._pauses((node,), datum, False) is not None:
                run += [at] if datum in self._usages.nodes[node].device else []
                continue
            whole = self._stay(body, run[0], run[-1], datum, in_loop) if run else None
            singles = (self._stay(body, each, each, datum, in_loop) for each in run if run[1:])
            yield from [whole] if whole else filter(None, singles)
            run = []

    def _pauses(self, body: Body, datum: Datum, is_conditional: bool) -> list[Range] | None:
        """The ranges during which the array must leave the device. None if it always would, or cannot pause there."""
        causes = {node: self._hazards.cause(datum, self._usages.nodes[node]) for node in body}
        blocking = [node for node, cause in causes.items() if cause]
        if not blocking:
            return []
        if datum not in self.causes or any(datum in self._usages.nodes[each].device for each in blocking):
            self.causes[datum] = next(filter(None, causes.values()))  # what comes between its kernels matters most
        if is_conditional and any(self._hazards.cause(datum, self._usages.own[node]) for node in blocking):
            first, last = blocking[0], blocking[-1]
            enters = any(
                first.number <= target <= last.end for _, target in self._routine.jumps if self._is_label(target)
            )
            return [(first.number, last.number)] if first.stands_alone and last.stands_alone and not enters else None
        found: list[Range] = []
        for node in blocking:
            if self._hazards.cause(datum, self._usages.own[node]):
                return None
            parts = [self._pauses(part, datum, is_conditional or node.kind == BRANCH) for part in node.parts]
            if None in parts:
                return None
            found += [each for part in parts for each in part or ()]
        return found if self._hazards.may_enter(datum, self._routine) else None

    def _is_label(self, number: int) -> bool:
        return any(node.number == number and not node.parts for node in self._routine.root.walk())

    def _stay(
        self, body: Body, first: int, last: int, datum: Datum, in_loop: bool, is_wanted: bool = False
    ) -> Stay | None:
        routine, hazards = self._routine, self._hazards
        if not (is_wanted or self._is_worth_it(body[first : last + 1], datum)):
            return None
        first, last = self._closed(body, first, last)
        nodes, usage = body[first : last + 1], Usage()
        for node in nodes:
            usage.include(self._usages.nodes[node])
        inside, spelling = range(nodes[0].number, nodes[-1].end + 1), hazards.spelling(routine.key, datum)
        exits = [source for source, target in routine.jumps if source in inside and target not in inside]
        by_number = {each.number: each for node in nodes for each in node.walk()}
        pauses = self._pauses(nodes, datum, False)
        named_at = [nodes[0], *(by_number[each] for each in (*exits, *(start for start, _ in pauses or ())))]
        if not (spelling and spelling.has_end) or any(spelling.name in each.hidden for each in named_at):
            return self._failed(datum, nodes[0], "cannot be named whole here")
        is_entered = any(target in inside and source not in inside for source, target in routine.jumps)
        if pauses is None or is_entered or not (nodes[0].stands_alone and nodes[-1].stands_alone):
            return self._failed(datum, nodes[0], "is used where no region can begin and end")
        is_repointed = any(each.meets(datum) for each in usage.repointed)
        is_swapped = (
            is_repointed and datum in usage.sources and not any(x.meets(datum) and x != datum for x in usage.repointed)
        )
        may_be_loose = self._usages.graph.model == "acc" or hazards.may_enter(datum, routine)
        is_reshaped = hazards.among(datum, usage.reshapes) and may_be_loose
        is_sure = datum in self._usages.sure_in(nodes, routine)
        if not is_sure and hazards.flows.doubts.may_not_exist(datum):
            return self._failed(datum, nodes[0], "may not exist while it is not used")
        # A data region gives these an associate name, which Fortran allows only for an array that is there.
        is_aliased = datum.path or is_swapped or "pointer" in spelling.symbols[-1].attributes
        is_simple = (
            spelling.is_surely_there
            and (is_sure or not (is_aliased and spelling.is_held))
            and (spelling.may_alias or not is_aliased)
            and not spelling.has_containers
            and "optional" not in spelling.symbols[0].attributes
        )
        made = Stay(datum, nodes[0].number, nodes[-1].number, nodes[-1].end, True, in_loop)
        made = replace(made, is_interrupted=datum in usage.evicted)
        if is_simple and not (exits or pauses or is_reshaped or made.is_interrupted) and is_swapped == is_repointed:
            return replace(made, is_swapped=is_swapped)
        can_exit = all(by_number[each].is_jump and by_number[each].stands_alone for each in exits)
        if is_repointed or not (can_exit and hazards.may_enter(datum, routine)):
            return self._failed(
                datum, nodes[0], "is pointed elsewhere" if is_repointed else "cannot enter the device by its name"
            )
        paused = {each for start, stop in pauses for each in range(start, by_number[stop].end + 1)}
        return replace(
            made, is_structured=False, pauses=tuple(pauses), exits=tuple(x for x in exits if x not in paused)
        )

    def _failed(self, datum: Datum, node: Node, why: str) -> Stay | None:
        self.causes.setdefault(datum, Cause(why, self._usages.graph.files[self._routine.key].name, node.line))
        return None

    def _is_worth_it(self, nodes: Body, datum: Datum) -> bool:
        """Whether a region helps. A lone kernel or call does its own copying, so needs one only for scratch."""
        node, is_local = nodes[0], datum.root.startswith(f"@{self._routine.key}:")
        is_kernel = (self._routine.key, node.number) in self._usages.chosen
        is_scratch = is_local and datum.root not in self._routine.dummies and (is_kernel or not node.parts)
        is_scratch = is_scratch and self._usages.nodes[node].device[datum].writes
        return bool(nodes[1:]) or is_scratch or (node.kind == LOOP and not is_kernel)

    def _closed(self, body: Body, first: int, last: int) -> tuple[int, int]:
        """Widens a range of the body until no jump within the body crosses its ends."""
        place = {number: at for at, node in enumerate(body) for number in range(node.number, node.end + 1)}
        spans = [sorted((place[a], place[b])) for a, b in self._routine.jumps if a in place and b in place]
        while crossing := [x for x in spans if (first <= x[0] <= last) != (first <= x[1] <= last)]:
            first, last = min(first, crossing[0][0]), max(last, crossing[0][1])
        return first, last

    def _nested(self, stays: list[Stay], body: Body) -> list[Stay]:
        """Makes the data constructs nest properly, by widening those that overlap to one range where possible."""
        place, done = {node.number: at for at, node in enumerate(body)}, list[Stay]()
        structured = sorted((each for each in stays if each.is_structured), key=lambda each: (each.first, -each.last))
        clusters: list[list[Stay]] = []
        for stay in structured:
            meets = clusters and stay.first <= max(each.last for each in clusters[-1])
            clusters[-1].append(stay) if meets else clusters.append([stay])
        for cluster in clusters:
            first, last, left = place[cluster[0].first], place[max(each.last for each in cluster)], []
            for stay in cluster:
                is_alone = sum(each.datum == stay.datum for each in stays) == 1
                wide = is_alone and Placer(self._hazards, self._routine)._stay(
                    body, first, last, stay.datum, stay.is_in_loop, True
                )
                done.append(wide) if wide and wide.is_structured else left.append(stay)
            for stay in sorted(left, key=lambda each: each.first - each.last):
                if not any(
                    x.first < stay.first <= x.last < stay.last or stay.first < x.first <= stay.last < x.last
                    for x in done
                ):
                    done.append(stay)
        return done + [each for each in stays if not each.is_structured]
