"""What keeps an array off the device while some statements run, and whether directives can move it."""

from collections.abc import Callable, Iterable

from psybuild.device.arrays.association import WHOLE
from psybuild.device.arrays.local_names import LocalName
from psybuild.device.dataflow.array_flow import ArrayFlow
from psybuild.device.dataflow.usage import Cause, Usage
from psybuild.device.dataflow.usage_analysis import UsageAnalysis
from psybuild.device.dialect import Dialect
from psybuild.device.summary.model import RoutineSummary
from psybuild.program.arrays.data import Datum
from psybuild.program.scopes.storage import is_common

NameLookup = Callable[[str, Datum], LocalName | None]  # is given a routine's key


class Hazards:
    def __init__(self, usage: UsageAnalysis, flow: ArrayFlow, name_in: NameLookup, dialect: Dialect) -> None:
        self.usage = usage
        self.graph = usage.graph
        self.flow = flow
        self.name_in = name_in
        self.dialect = dialect
        self._of_callbacks = Usage()
        self._of_escaping = Usage()  # of all the routines whose callers cannot all be seen
        self._of_bound: dict[str, Usage] = {}
        for key in sorted(self.graph.escaping):
            self._of_escaping.include(usage.routines[key])
            if key in self.graph.callbacks:
                self._of_callbacks.include(usage.routines[key])

    def overlapping(self, datum: Datum, data: Iterable[Datum]) -> Datum | None:
        """The first of the data that may share storage with this one."""
        aliases = self.usage.aliases
        group = aliases.of(datum)
        return next((other for other in data if other.meets(datum) or (group and aliases.of(other) == group)), None)

    def unsafe(self, datum: Datum, usage: Usage) -> Cause | None:
        """Why statements with this usage may use the array on the host where no update can serve them."""
        if other := self.overlapping(datum, usage.unsafe):
            return usage.unsafe[other]
        is_evicted = datum in self.usage.evictable and datum not in usage.not_evicted
        unseen = None if is_evicted else usage.unseen
        if (outside := unseen or usage.indirect) and self.flow.is_exposed(datum):
            return outside
        hidden_calls = [(unseen, self._of_callbacks), (usage.indirect, self._of_escaping)]
        hidden_calls += [(cause, self._with_overriders(key)) for key, cause in usage.bound.items()]
        for cause, hidden in hidden_calls:
            if cause and (is_common(datum.root) or self.overlapping(datum, hidden.accessed)):
                return cause
        return None

    def _with_overriders(self, key: str) -> Usage:
        """What a routine uses, with all that its own polymorphic calls may reach."""
        if key not in self._of_bound:
            usage = Usage()
            seen = set[str]()
            while waiting := {key, *usage.bound} - seen:
                seen |= waiting
                for each in sorted(waiting):
                    usage.include(self.usage.routines[each])
            self._of_bound[key] = self._of_escaping if usage.indirect else usage
        return self._of_bound[key]

    def cause(self, datum: Datum, usage: Usage) -> Cause | None:
        """Why the array cannot stay on the device across statements with this usage: it is unsafe, or is freed."""
        if unsafe := self.unsafe(datum, usage):
            return unsafe
        freed = self.overlapping(datum, usage.frees)
        return usage.frees[freed] if freed else None

    def is_aliased_part(self, datum: Datum) -> bool:
        """Whether the name may stand for a part of an array that is used under other names too."""
        return bool(self.usage.aliases.of(datum)) and self.flow.mappability.parts(datum) != {WHOLE}

    def why_not_resident(self, datum: Datum) -> str:
        if self.is_aliased_part(datum):
            return "it may be a part of an array that has other names"
        return self.flow.why_not_resident(datum)

    def may_enter(self, datum: Datum, routine: RoutineSummary) -> bool:
        return may_enter(datum, self.name_in(routine.key, datum), routine, self.dialect)


def may_enter(datum: Datum, name: LocalName | None, routine: RoutineSummary, dialect: Dialect) -> bool:
    """Whether enter and exit directives can name the array."""
    if not (name and may_move(name, dialect)) or dialect.needs_alias(datum.root):
        return False
    if datum.path:
        return dialect.maps_components and name.is_dynamic
    has_fixed_address = name.is_dynamic or name.is_static or routine.is_main
    return dialect.maps_components or (has_fixed_address and not name.is_dummy)


def may_move(name: LocalName | None, dialect: Dialect) -> bool:
    """Whether a routine can take a line that puts the array on the device or takes it off."""
    if name is None:
        return False
    return not dialect.calls_library or (dialect.has_library and name.may_call)
