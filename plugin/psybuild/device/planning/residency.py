"""What callers hand down to their callees as the plan is made: which arrays may be resident, and which surely are."""

from collections.abc import Mapping
from typing import NamedTuple

from psybuild.device.dataflow.aliases import AliasClasses, is_class
from psybuild.device.dataflow.usage import Cause
from psybuild.device.planning.cost_model import Copies
from psybuild.device.planning.plan import Plan
from psybuild.program.arrays.data import Datum

Context = tuple[str, bool]  # a routine's key, and whether its calls are repeated ones


class ArraySet(NamedTuple):
    """Some arrays, under all their names."""

    aliases: AliasClasses
    members: frozenset[Datum] = frozenset()  # with their alias classes

    def has(self, datum: Datum | None) -> bool:
        return bool(datum and (datum in self.members or self.aliases.of(datum) in self.members))

    def plus(self, data: set[Datum] | frozenset[Datum]) -> "ArraySet":
        if not data:
            return self
        return ArraySet(self.aliases, self.members.union(data, filter(None, map(self.aliases.of, data))))

    def in_callee(self, outer_names: Mapping[Datum, Datum | None]) -> set[Datum]:
        """The same arrays by a callee's names, given the caller's name for each of those."""
        named = {datum for datum, outer in outer_names.items() if self.has(outer)}
        return named.union(filter(is_class, self.members))


class Residency:
    """The state of one pass over the build's routines."""

    def __init__(self, aliases: AliasClasses, persistent: set[Datum]) -> None:
        self.plan = Plan()
        self.persistent = persistent  # arrays that stay from their first use on the device until they are freed
        self._nothing = ArraySet(aliases)
        # Handed down to callees:
        self.covered: dict[Context, set[Datum]] = {}  # resident at all the calls
        self.covered_by_build: dict[Context, set[Datum]] = {}  # the same, leaving aside a library's unseen callers
        self.causes: dict[str, dict[Datum, Cause]] = {}
        # Found on the way:
        self.recopied: dict[Datum, str] = {}  # arrays that are copied repeatedly, each with a routine that names it
        self.copies: Copies = {}
        self.launch_counts: dict[str, int] = {}
        self.copying_layers: set[tuple[str, str]] = set()  # PSy layers' routines that copy arrays not their own

    def arrays(self, data: set[Datum]) -> ArraySet:
        return self._nothing.plus(data)

    def note_unplanned_copies(self) -> None:
        """Tells each pass of a loop which of its routines make copies that the record does not list."""
        for routine_plan in self.plan.routines.values():
            for loop_pass in routine_plan.passes.values():
                copying = {name for _, name in self.copying_layers.intersection(loop_pass.routines)}
                loop_pass.unplanned = tuple(sorted(copying.union(loop_pass.unplanned)))


def intersect(known: dict[Context, set[Datum]], context: Context, at_one_call: set[Datum]) -> None:
    """Keeps only what holds at this call too."""
    known[context] = known.get(context, at_one_call) & at_one_call
