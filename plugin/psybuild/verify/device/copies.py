"""The state of one array's host and device copies, and how each event changes it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from psybuild.program.arrays.sections import Section, contains

HELD = 9  # the `holds` count of an array that unseen code keeps on the device
_MAX_PIECES = 24
_MAX_KINDS = 8


class Piece(NamedTuple):
    """Part of an array. Its section has a placeholder variable, and no bounds if they are not known."""

    section: Section
    is_sure: bool = True  # the whole section is certainly accessed

    @property
    def is_whole(self) -> bool:
        return self.is_sure and not any(self.section.spans)


class Fault(NamedTuple):
    check: str
    is_sure: bool
    what: str  # the rest of the message, after the array's name
    line: int = 0  # of the write that caused it


class Copies(NamedTuple):
    """The state of one array's host and device copies on one path."""

    holds: int = 0  # the number of constructs and directives that keep it on the device
    is_assumed: bool = False  # it is only assumed absent: unseen callers may have it on the device
    has_value: bool = False  # the host's copy is defined
    changed: int = 0  # the line of a device write that the host has not seen; zero if none
    fetched: frozenset[Section] = frozenset()  # the sections that are current on the host despite that write
    is_partly_pulled: bool = False  # some section has been fetched since, whose bounds are no longer known
    dirty: frozenset[Section] = frozenset()  # what the host wrote, and the device has not seen
    dirtied: int = 0  # the line of the latest such write
    is_partly_pushed: bool = False  # a section has been sent since, which may be all that the host really wrote
    is_guessed: bool = False  # the host may have written less than `dirty`
    is_unset: bool = False  # the device's copy was created undefined, and may still be partly so
    gaps: str = ""  # "surely" or "perhaps", if a kernel has since set some of it and left the rest
    is_scratch: bool = False  # it was created without a copy in, so its results may not be wanted
    is_pointed_at: bool = False  # it has a pointer alias, so it may have been updated under another name

    @property
    def has_bounds(self) -> bool:
        """Whether it keeps track of any section."""
        return bool(self.fetched) or any(section.flat for section in self.dirty)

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
        what = "is read on the host, but the device has newer values"
        return Fault("stale-on-host", not (self.fetched or self.is_partly_pulled), what, self.changed)

    def written_on_host(self, piece: Piece, line: int) -> "Copies":
        made = self._replace(has_value=True)
        if self.holds or self.is_assumed:
            made = made._replace(dirty=_with(self.dirty, piece.section, blur=True), dirtied=line)
            made = made._replace(is_partly_pushed=False, is_guessed=not piece.is_sure)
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
        """A fault if the array is on the device and the host has newer values."""
        is_sure &= not (self.is_partly_pushed and self.is_guessed)
        return Fault("stale-on-device", is_sure, what, self.dirtied) if self.dirty and self.holds else None

    def written_on_device(self, gaps: str, line: int) -> "Copies":
        made = self._replace(changed=line, fetched=frozenset(), is_partly_pulled=False)
        if not gaps:
            return made._replace(is_unset=False, gaps="", dirty=frozenset())
        return made._replace(gaps="perhaps" if self.gaps else gaps) if self.is_unset else made

    def pushed(self, piece: Piece) -> tuple["Copies", Fault | None]:
        """The state, and any fault, after copying a piece from the host to the device."""
        fault = None
        if not self._is_current(piece) and not (self.is_unset and not self.has_value):
            what = "is copied to the device, which has newer values than the host"
            fault = Fault(
                "stale-on-host", not (self.fetched or self.is_partly_pulled or self.dirty), what, self.changed
            )
        if piece.is_whole:
            return self._replace(dirty=frozenset(), is_unset=False, gaps="", changed=0, fetched=frozenset()), fault
        left = frozenset(each for each in self.dirty if not contains(piece.section, each))
        return self._replace(
            dirty=frozenset(each._replace(exact=False) for each in left),
            gaps="perhaps" if self.is_unset else "",
            is_partly_pushed=bool(left),
        ), fault

    def pulled(self, piece: Piece) -> tuple["Copies", Fault | None]:
        """The state, and any fault, after copying a piece from the device to the host."""
        fault = self.behind(
            piece.is_whole and not self.is_partly_pushed, "is copied from the device, over newer values on the host"
        )
        if self.is_unset and self.has_value and piece.is_whole and not fault:
            what = "is copied from the device, where it was made with no values and is only partly written"
            fault = Fault("partial-copy", self.gaps != "perhaps", what, self.changed)
        if piece.is_whole:
            return self._replace(
                changed=0, fetched=frozenset(), dirty=frozenset(), has_value=not self.is_unset or self.has_value
            ), fault
        return self._replace(fetched=_with(self.fetched, piece.section) if self.changed else frozenset()), fault

    def entered(self, copies: bool) -> "Copies":
        """The state after one more mapping, which copies the array in if it was absent and `copies` is set."""
        if self.holds:
            return self._replace(holds=self.holds if self.holds == HELD else min(self.holds + 1, HELD - 1))
        return self._replace(holds=1, dirty=frozenset(), is_unset=not copies, gaps="", is_scratch=not copies)

    def left(self, piece: Piece | None, is_final: bool = False) -> tuple["Copies", Fault | None]:
        """The state, and any fault, after one mapping ends. `piece` is copied back if the array leaves the device."""
        if not self.holds or (self.holds > 1 and not is_final):
            is_counted = 0 < self.holds < HELD
            return self._replace(holds=self.holds - 1) if is_counted else self, None
        made, fault = self.pulled(piece) if piece else (self, None)
        return made._replace(holds=0, dirty=frozenset(), is_unset=False, gaps=""), fault

    def forgetting(self, is_void: Callable[[Section], bool]) -> "Copies":
        """The state without the bounds of the sections that `is_void` picks, as variables in them have changed."""
        dirty = frozenset(each.blurred if is_void(each) else each for each in self.dirty)
        fetched = frozenset(each for each in self.fetched if not is_void(each))
        made = self._replace(dirty=dirty, is_guessed=self.is_guessed or dirty != self.dirty)
        return made._replace(fetched=fetched, is_partly_pulled=self.is_partly_pulled or fetched != self.fetched)


def distinct(kinds: Iterable[Copies]) -> frozenset[Copies]:
    """Merge the states that differ only in line numbers. If too many remain, their section bounds are dropped."""
    found: dict[Copies, Copies] = {}
    for copies in kinds:
        key = copies._replace(changed=copies.changed > 0, dirtied=0)
        found[key] = min(found.get(key, copies), copies, key=lambda each: (each.changed, each.dirtied))
    if len(found) > _MAX_KINDS and any(copies.has_bounds for copies in found):
        return distinct(each.forgetting(lambda _: True) for each in found.values())
    return frozenset(found.values())


def _with(sections: frozenset[Section], new: Section, blur: bool = False) -> frozenset[Section]:
    if len(sections) < _MAX_PIECES:
        return sections | {new._replace(exact=True)}
    return frozenset([new.blurred]) if blur else sections
