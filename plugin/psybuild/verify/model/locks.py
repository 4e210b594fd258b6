"""A lock that an access is made under: a critical or ordered block, an atomic, or one of the runtime's."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from psybuild.program.names import Variable
from psybuild.verify.dependence.terms import Atom, Term

if TYPE_CHECKING:
    from psybuild.verify.model.graph import Region


@dataclass(frozen=True)
class Lock:
    name: str
    subscripts: tuple[Term, ...] = ()
    groups: tuple[Term, ...] = ()  # where these differ, so does the contention group, and it keeps nobody out
    league: "Region | None" = None  # whose private data belongs to one group
    around: "Region | None" = None  # a parallel construct that was started with it held

    def excludes(self, other: "Lock", same: frozenset[Atom]) -> bool:
        """Those who work for one holder are not kept from each other."""
        one_holder = self.around and self.around is other.around and self.around.outer.indices <= same
        return self.name == other.name and not one_holder

    def guarding(self, variable: Variable) -> "Lock":
        if not self.groups or self.league in variable.regions:
            return self
        return replace(self, subscripts=(*self.groups, *self.subscripts))
