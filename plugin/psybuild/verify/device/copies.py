"""The two copies of one array, and what each event does to them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from psybuild.program.sections import Section, contains

HELD = 9  # the holds of an array that something out of sight keeps on the device
_MAX_PIECES, _MAX_KINDS = 24, 8


class Piece(NamedTuple):
    """Some of an array. Its section has no variable, and no bounds if they are not known."""

    section: Section
    is_sure: bool = True  # all of it is meant

    @property
    def is_whole(self) -> bool:
        return self.is_sure and not any(self.section.spans)


class Fault(NamedTuple):
    check: str
    is_sure: bool
    what: str  # it follows the array's name
    line: int = 0  # of the event that it goes back to


class Copies(NamedTuple):
    holds: int = 0  # the number of constructs and directives that keep it on the device
    is_assumed: bool = False  # to be absent, though callers that are out of sight may hold it
    has_value: bool = False  # on the host
    changed: int = 0  # the line where the device wrote what the host has not seen
    fetched: frozenset[Section] = frozenset()  # what is current on the host all the same
    dirty: frozenset[Section] = frozenset()  # what the host wrote, and the device has not seen
    dirtied: int = 0  # the line
    is_unset: bool = False  # the device's was made with no values, and may still lack some
    gaps: str = ""  # if a kernel has since set some: "surely" or "perhaps" not all
    is_scratch: bool = False  # it came with no values, so that nothing need expect its results
    is_pointed_at: bool = False  # so that it may have been seen to under another name

    def _is_current(self, piece: Piece) -> bool:
        return not self.changed or any(contains(each, piece.section) for each in self.fetched)

    def read_on_host(self, piece: Piece) -> Fault | None:
        if self._is_current(piece):
            return None
        if not self.holds:
            return Fault(
                "lost-result",
                not self.is_assumed,
                "is read, but what the device wrote was never copied back",
                self.changed,
            )
        return Fault(
            "stale-on-host", not self.fetched, "is read on the host, but the device has newer values", self.changed
        )

    def written_on_host(self, piece: Piece, line: int) -> "Copies":
        made = self._replace(has_value=True)
        if self.holds or self.is_assumed:
            made = made._replace(dirty=_with(self.dirty, piece.section, blur=True), dirtied=line)
        if piece.is_whole:
            return made._replace(changed=0, fetched=frozenset())
        return made._replace(fetched=_with(self.fetched, piece.section)) if piece.is_sure and self.changed else made

    def read_on_device(self, pieces: list[Piece]) -> Fault | None:
        if self.is_unset and self.has_value and not self.gaps and pieces and not self.dirty:
            return Fault(
                "stale-on-device",
                any(x.is_sure for x in pieces),
                "is read on the device, which was never given the host's values",
            )
        return self.behind(any(each.is_sure for each in pieces)) if pieces else None

    def behind(self, is_sure: bool, what: str = "is read on the device, but the host has newer values") -> Fault | None:
        return Fault("stale-on-device", is_sure, what, self.dirtied) if self.dirty and self.holds else None

    def written_on_device(self, gaps: str, line: int) -> "Copies":
        made = self._replace(changed=line, fetched=frozenset())
        if not gaps:
            return made._replace(is_unset=False, gaps="", dirty=frozenset())
        return made._replace(gaps="perhaps" if self.gaps else gaps) if self.is_unset else made

    def pushed(self, piece: Piece) -> tuple["Copies", Fault | None]:
        fault = None
        if not self._is_current(piece) and not (self.is_unset and not self.has_value):
            what = "is copied to the device, which has newer values than the host"
            fault = Fault("stale-on-host", not self.fetched and not self.dirty, what, self.changed)
        if piece.is_whole:
            return self._replace(dirty=frozenset(), is_unset=False, gaps="", changed=0, fetched=frozenset()), fault
        left = frozenset(each for each in self.dirty if not contains(piece.section, each))
        return self._replace(
            dirty=frozenset(each._replace(exact=False) for each in left), gaps="perhaps" * self.is_unset
        ), fault

    def pulled(self, piece: Piece) -> tuple["Copies", Fault | None]:
        fault = self.behind(piece.is_whole, "is copied from the device, over newer values on the host")
        if self.is_unset and self.has_value and piece.is_whole and not fault:
            what = "is copied from the device, where it was made with no values and is only partly written"
            fault = Fault("partial-copy", self.gaps != "perhaps", what, self.changed)
        if piece.is_whole:
            return self._replace(
                changed=0, fetched=frozenset(), dirty=frozenset(), has_value=not self.is_unset or self.has_value
            ), fault
        return self._replace(fetched=_with(self.fetched, piece.section) if self.changed else frozenset()), fault

    def entered(self, copies: bool) -> "Copies":
        if self.holds:
            return self._replace(holds=self.holds if self.holds == HELD else min(self.holds + 1, HELD - 1))
        return self._replace(holds=1, dirty=frozenset(), is_unset=not copies, gaps="", is_scratch=not copies)

    def left(self, piece: Piece | None, is_final: bool = False) -> tuple["Copies", Fault | None]:
        """The `piece` is copied back if this takes it off the device."""
        if not self.holds or (self.holds > 1 and not is_final):
            return self._replace(holds=self.holds - (0 < self.holds < HELD)), None
        made, fault = self.pulled(piece) if piece else (self, None)
        return made._replace(holds=0, dirty=frozenset(), is_unset=False, gaps=""), fault

    def forgetting(self, is_void: Callable[[Section], bool]) -> "Copies":
        """Once the variables in the bounds of some sections have other values."""
        dirty = frozenset(each.blurred if is_void(each) else each for each in self.dirty)
        return self._replace(dirty=dirty, fetched=frozenset(each for each in self.fetched if not is_void(each)))


def distinct(kinds: Iterable[Copies]) -> frozenset[Copies]:
    """Of those that differ only in their lines, one stands for all. Too many lose their sections."""
    found: dict[Copies, Copies] = {}
    for each in kinds:
        key = each._replace(changed=each.changed > 0, dirtied=0)
        found[key] = min(found.get(key, each), each, key=lambda x: (x.changed, x.dirtied))
    if len(found) > _MAX_KINDS and any(each.fetched or any(x.flat for x in each.dirty) for each in found):
        return distinct(each.forgetting(lambda _: True) for each in found.values())
    return frozenset(found.values())


def _with(sections: frozenset[Section], new: Section, blur: bool = False) -> frozenset[Section]:
    if len(sections) < _MAX_PIECES:
        return sections | {new._replace(exact=True)}
    return frozenset([new.blurred]) if blur else sections
