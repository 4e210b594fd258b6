"""Finds the contiguous array sections to copy to the host before some host statements, and back after them."""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from psybuild.device.codegen.bounds import ALWAYS, BoundWriter
from psybuild.device.codegen.emitter import Emitter
from psybuild.device.codegen.list_items import ListItem
from psybuild.device.summary.model import Use, Uses
from psybuild.program.arrays.data import ARRAY, Datum, locate
from psybuild.program.arrays.sections import WHOLE, Section, Span, contains
from psybuild.program.scopes.names import GLOBAL, Scope
from psybuild.program.summaries.footprint import Footprint, Sections
from psybuild.toolchain.faults.devices import DeviceFault

_MAX_PIECES = 8
Items = dict[Datum, list[ListItem]]


@dataclass
class Updates:
    """The sections of each array to copy."""

    to_host: Items = field(default_factory=dict)
    to_device: Items = field(default_factory=dict)


class _Piece(NamedTuple):
    section: Section
    at: int  # the index of its part that is the array; -1 if that is not known
    is_exact: bool = False  # all of it is accessed, so it lies within the array


class SectionFinder:
    """Turns a footprint into the array sections that update directives name."""

    def __init__(self, emitter: Emitter, scope: Scope, footprint: Footprint | None, is_unconditional: bool) -> None:
        """`is_unconditional` says that the statements reference their arrays every time that they run."""
        self._emitter = emitter
        self._scope = scope
        self._footprint = footprint or Footprint()
        self._is_unconditional = is_unconditional
        self._bounds = BoundWriter(scope, self._footprint.written)
        self._read = self._by_datum(self._footprint.exposed)
        self._written = self._by_datum(self._footprint.written)

    def updates(self, uses: Uses) -> Updates:
        updates = Updates()
        for datum, use in sorted(uses.items()):
            if datum in self._read or datum in self._written:
                self._add_sections(datum, updates)
                self._cover_overruns(datum, updates)
            else:
                self._add_whole(datum, use, updates)
        return updates

    def _by_datum(self, sections: Sections) -> dict[Datum, list[_Piece]]:
        pieces: dict[Datum, list[_Piece]] = {}
        for section in chain(*sections.values()):
            variable = section.variable
            name = variable.name if self._scope.find(variable.name) is variable else variable.identity
            is_in_sight = name[0] != GLOBAL or self._scope.find(name)
            located = locate(section.reference(name), self._scope) if is_in_sight else None
            if located and located.kind == ARRAY:
                is_direct = located.variable is variable or not any(symbol.shape for symbol in located.symbols[:-1])
                pieces.setdefault(located.datum, []).append(_Piece(section, located.at if is_direct else -1))
        return pieces

    def _add_whole(self, datum: Datum, use: Use, updates: Updates) -> None:
        updates.to_host[datum] = [self._emitter.item(datum, self._scope)]
        if use.writes:
            updates.to_device[datum] = updates.to_host[datum]

    def _add_sections(self, datum: Datum, updates: Updates) -> None:
        certain = self._footprint.certain
        needed = [self._contiguous(piece, piece.section.exact, also_after=False) for piece in self._read.get(datum, ())]
        changed = []
        for piece in self._written.get(datum, ()):
            overwritten = certain.get(piece.section.variable, ())
            copied_back = self._contiguous(piece, piece.section in overwritten, also_after=True)
            changed.append(copied_back)
            if not any(contains(section, copied_back.section) for section in overwritten):
                needed.append(copied_back)  # what the host leaves of it must be current there too
        if needed:
            updates.to_host[datum] = self._items(datum, needed)
        if changed:
            updates.to_device[datum] = self._items(datum, changed)
        if len(changed) > _MAX_PIECES:
            updates.to_host[datum] = updates.to_device[datum]

    def _cover_overruns(self, datum: Datum, updates: Updates) -> None:
        """Moves all of an array if a subscript runs on into the next column, as in `a(i, 1)` for a whole plane."""
        if all(item.is_entire for item in updates.to_host.get(datum, []) + updates.to_device.get(datum, [])):
            return
        pieces = [piece for piece in self._read.get(datum, []) + self._written.get(datum, []) if piece.at >= 0]
        if not any(len(piece.section.spans[piece.at]) > 1 for piece in pieces):
            return
        whole = self._emitter.item(datum, self._scope, inquires=True)
        tests = set[str]()
        for piece in pieces:
            tests.update(self._bounds.overrun_tests(piece.section, piece.at, whole.whole))
        if not tests:
            return
        guarded = replace(whole, tests=(f"({' .or. '.join(sorted(tests))})",), is_rare=True)
        directions = [updates.to_host, updates.to_device] if datum in updates.to_device else [updates.to_host]
        for moved in directions:
            items = moved.get(datum, [])
            if ALWAYS in tests:
                moved[datum] = [whole]
            elif not any(item.is_entire for item in items):
                moved[datum] = [guarded, *items]

    def _contiguous(self, piece: _Piece, is_exact: bool, also_after: bool) -> _Piece:
        """The smallest contiguous section that contains this one, and whose bounds can be written here."""
        section, at, _ = piece
        if at < 0:
            return _Piece(Section(section.variable), at)
        parts = []
        for spans in section.spans[:at]:
            writable = self._writable(spans, also_after)
            is_one_element = all(map(_is_single, writable)) and (is_exact or self._is_unconditional)
            parts.append(writable if is_one_element else ())
        parts.append(_without_gaps(self._writable(section.spans[at], also_after)))
        return _Piece(Section(section.variable, section.path[:at], tuple(parts)), at, is_exact)

    def _writable(self, spans: tuple[Span, ...], also_after: bool) -> tuple[Span, ...]:
        """With the array's own bound in place of each that cannot be written."""
        text = self._bounds.text
        return tuple(
            (low if text(low, also_after) else None, high if text(high, also_after) else None) for low, high in spans
        )

    def _items(self, datum: Datum, pieces: list[_Piece]) -> list[ListItem]:
        kept = list(dict.fromkeys(piece for piece in pieces if not _lies_within_another(piece.section, pieces)))
        if len(kept) > _MAX_PIECES or any(piece.at < 0 for piece in kept):
            return [self._emitter.item(datum, self._scope)]
        return list(dict.fromkeys(self._item(datum, piece) for piece in kept))

    def _item(self, datum: Datum, piece: _Piece) -> ListItem:
        picked = {}
        for at, element in enumerate(piece.section.spans[: piece.at]):
            picked[at] = [self._bounds.text(subscript) for subscript, _ in element]
        spans = piece.section.spans[piece.at]
        item = self._emitter.item(datum, self._scope, picked, exists=self._is_unconditional, inquires=bool(spans))
        if not spans:
            return item
        subscripts = []
        tests: list[str] = []
        for dimension, span in enumerate(spans, 1):
            subscripts.append(self._subscript(item.whole, dimension, span, piece.is_exact, tests))
        return replace(item, section=f"({','.join(subscripts)})", tests=tuple(tests))

    def _subscript(self, array: str, dimension: int, span: Span, is_exact: bool, tests: list[str]) -> str:
        """One subscript of a section. `tests` gains what must hold for it to lie within the array, and not be empty."""
        low, high = span
        first, last = map(self._bounds.text, span)
        lbound = f"lbound({array},{dimension})"
        ubound = f"ubound({array},{dimension})"
        if _is_single(span) and (is_exact or dimension > 1):
            if not is_exact:
                tests += [f"{lbound} <= {first}", f"{first} <= {ubound}"]
            # flang does not accept a single element as a section.
            may_be_scalar = dimension > 1 and not self._emitter.dialect.has(DeviceFault.SCALAR_SUBSCRIPT)
            return first if may_be_scalar else f"{first}:{last}"
        if first and not is_exact:
            first = f"max({first},{lbound})"
        if last and not is_exact:
            last = f"min({last},{ubound})"
        gap = high.above(low) if low and high and is_exact else None
        if (first or last) and (gap is None or gap < 0):
            tests.append(f"{first or lbound} <= {last or ubound}")
        return f"{first}:{last}"


def _is_single(span: Span) -> bool:
    low, high = span
    return low is not None and low == high


def _without_gaps(spans: tuple[Span, ...]) -> tuple[Span, ...]:
    """With every dimension whole that comes before the last range. Empty if that is the whole array."""
    last_range = max((n for n, span in enumerate(spans) if not _is_single(span)), default=0)
    widened = tuple(WHOLE if n < last_range else span for n, span in enumerate(spans))
    return () if all(span == WHOLE for span in widened) else widened


def _lies_within_another(section: Section, pieces: list[_Piece]) -> bool:
    return any(other.section != section and contains(other.section, section) for other in pieces)
