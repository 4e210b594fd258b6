"""What some statements and their callees do with arrays, on the host and on the device."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.device.summary.model import Uses, add_use
from psybuild.program.arrays.data import Datum

Rename = Callable[[Datum], Datum | None]  # None for a datum that has no name outside


class Cause(NamedTuple):
    """Why an array cannot be on the device at some line."""

    why: str  # worded to follow the array's name
    file: str
    line: int


@dataclass
class Usage:
    device: Uses = field(default_factory=dict)
    host: Uses = field(default_factory=dict)
    unsafe: dict[Datum, Cause] = field(default_factory=dict)
    frees: dict[Datum, Cause] = field(default_factory=dict)  # where an added line can take the array off first
    reshapes: set[Datum] = field(default_factory=set)  # as `frees`, but reallocated only if the shape differs
    repointed: set[Datum] = field(default_factory=set)
    targets: set[Datum] = field(default_factory=set)  # what pointers are pointed at
    unseen: Cause | None = None  # a call of what cannot be seen
    indirect: Cause | None = None  # a call that may be of any routine whose callers cannot all be seen
    evicted: set[Datum] = field(default_factory=set)  # global arrays that are taken off for such calls, on branches
    not_evicted: set[Datum] = field(default_factory=set)  # those that could be, and at some such call are not
    bound: dict[str, Cause] = field(default_factory=dict)  # the routines that its polymorphic calls may reach
    launches: bool = False
    surely_used: set[Datum] = field(default_factory=set)  # by its kernels, whatever the switches, so they must exist

    @property
    def accessed(self) -> set[Datum]:
        return {*self.device, *self.host, *self.unsafe, *self.frees, *self.evicted}

    def include(self, other: "Usage", rename: Rename = lambda datum: datum) -> None:
        """Adds what other statements do. Of two causes for one array, the earlier is kept."""
        include_uses(self.device, other.device, rename)
        include_uses(self.host, other.host, rename)
        _include_causes(self.unsafe, other.unsafe, rename)
        _include_causes(self.frees, other.frees, rename)
        self.reshapes.update(filter(None, map(rename, other.reshapes)))
        self.repointed.update(filter(None, map(rename, other.repointed)))
        self.targets.update(filter(None, map(rename, other.targets)))
        self.surely_used.update(filter(None, map(rename, other.surely_used)))
        self.unseen = self.unseen or other.unseen
        self.indirect = self.indirect or other.indirect
        self.evicted |= other.evicted
        self.not_evicted |= other.not_evicted
        self.bound = other.bound | self.bound
        self.launches |= other.launches


def include_uses(uses: Uses, more: Uses, rename: Rename = lambda datum: datum) -> None:
    for datum, use in more.items():
        if renamed := rename(datum):
            add_use(uses, renamed, use)


def _include_causes(causes: dict[Datum, Cause], more: dict[Datum, Cause], rename: Rename) -> None:
    causes |= {renamed: causes.get(renamed, cause) for datum, cause in more.items() if (renamed := rename(datum))}
