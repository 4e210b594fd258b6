"""Finds the contiguous array sections to copy to the host before some host statements, and back after them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from psybuild.device.arrays.local_names import spelling_of
from psybuild.device.codegen.emitter import Emitter, Item
from psybuild.device.dataflow.usage import Uses
from psybuild.device.summary.model import Use
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Part, Ref, map_children, named
from psybuild.fortran.printer import Unwritable, printed, with_brackets
from psybuild.program.data import ARRAY, Datum, locate
from psybuild.program.flow import Flow
from psybuild.program.footprint import Footprint
from psybuild.program.linear import Linear
from psybuild.program.names import GLOBAL, Scope
from psybuild.program.sections import WHOLE, Section, Span, contains
from psybuild.program.values import Values
from psybuild.toolchain.faults.devices import DeviceFault

_MAX_PIECES = 8


@dataclass
class Extents:
    """The sections of each array to copy to the host (`pulled`) and back to the device (`pushed`)."""

    pulled: dict[Datum, list[Item]] = field(default_factory=dict)
    pushed: dict[Datum, list[Item]] = field(default_factory=dict)


def footprint_of(statements: s.Body, scope: Scope, has_calls: bool) -> Footprint | None:
    """The footprint of the statements, or None if an unseen or recursive callee may use more than it shows."""
    flow = Flow(scope.routine, whole=False)
    found = flow.walk(statements, scope)
    return None if has_calls and (flow.side_effects.unseen or flow.side_effects.recursive) else found


def footprint_of_references(refs: Iterable[tuple[Ref, Scope, Use]], changing: s.Body, scope: Scope) -> Footprint:
    """The footprint of these references, with no access taken as certain.

    The variables in its bounds count as written if the `changing` statements write them.
    """
    found, names = Footprint(), Flow(scope.routine, whole=False).accesses.names
    written = Flow(scope.routine, whole=False).walk(changing, scope).written
    for ref, inner, use in refs:
        whole = Ref((*ref.parts[:-1], Part(ref.parts[-1].name)))
        if section := names.section(whole if use.bulk and use.writes else ref, inner):
            found.may_do(
                Footprint({section.variable: (section,)}, {section.variable: (section,)} if use.writes else {})
            )
    found.written |= {each: sections for each, sections in written.items() if each.scalar}
    return found


class SectionFinder:
    """Turns a footprint into the array sections that update directives name."""

    def __init__(self, emitter: Emitter, scope: Scope, footprint: Footprint | None, is_sure: bool) -> None:
        """`is_sure` says that the statements reference their arrays every time that they run."""
        self._emitter, self._scope, self._footprint, self._is_sure = emitter, scope, footprint, is_sure

    def extents(self, uses: Uses) -> Extents:
        found, footprint = Extents(), self._footprint or Footprint()
        read, written = (
            self._by_datum(x for each in part.values() for x in each) for part in (footprint.exposed, footprint.written)
        )
        for datum, use in sorted(uses.items()):
            if datum not in read and datum not in written:
                found.pulled[datum] = [self._emitter.item(datum, self._scope)]
                found.pushed |= {datum: found.pulled[datum]} if use.writes else {}
                continue
            changed = [
                self._piece(x, at, x in footprint.certain.get(x.variable, ()), True) for x, at in written.get(datum, ())
            ]
            needed = [self._piece(x, at, x.exact, False) for x, at in read.get(datum, ())]
            kept = (
                x for x in changed if not any(contains(sure, x[0]) for sure in footprint.certain.get(x[0].variable, ()))
            )
            for pieces, items in (([*needed, *kept], found.pulled), (changed, found.pushed)):
                items |= {datum: self._items(datum, pieces)} if pieces else {}
            if len(changed) > _MAX_PIECES:
                found.pulled[datum] = found.pushed[datum]
            self._cover_overruns(datum, [*read.get(datum, ()), *written.get(datum, ())], found)
        return found

    def _cover_overruns(self, datum: Datum, sections: list[tuple[Section, int]], found: Extents) -> None:
        """Moves all of an array if a subscript runs on into the next column, as in `a(i, 1)` for a whole plane."""
        if all(each.is_entire for moved in (found.pulled, found.pushed) for each in moved.get(datum, ())):
            return
        if not any(len(section.spans[at]) > 1 for section, at in sections if at >= 0):
            return
        whole = self._emitter.item(datum, self._scope, asks=True)
        tests = {test for section, at in sections if at >= 0 for test in self._overruns(section, at, whole.whole)}
        if not tests:
            return
        is_sure = "" in tests
        for moved in (found.pulled, found.pushed) if datum in found.pushed else (found.pulled,):
            if is_sure:
                moved[datum] = [whole]
            elif not any(each.is_entire for each in moved.get(datum, ())):
                guarded = replace(whole, tests=(f"({' .or. '.join(sorted(tests))})",), is_rare=True)
                moved[datum] = [guarded, *moved.get(datum, ())]

    def _overruns(self, section: Section, at: int, array: str) -> Iterator[str]:
        """A test for each dimension that the section may overrun, which is empty if it evidently does."""
        spans, values = section.spans[at], Values(self._scope.routine, whole=False)
        declared = Ref(tuple(Part(name) for name in (section.variable.name, *section.path[:at])))
        for dimension, ((low, high), (after, last)) in enumerate(pairwise(spans)):
            lower, upper = values.bounds(declared, dimension, self._scope)
            rooms = low.above(lower) if low and lower else None, upper.above(high) if high and upper else None
            is_flattened = high and low != high and after and after == last and not after.terms
            if section.exact and any(room is not None and room < 0 for room in rooms):
                yield ""
                continue
            is_one_constant = high and low == high and not high.terms
            if high and not is_one_constant and rooms[1] is None and (section.exact or is_flattened):
                if end := self._text(high, must_last=True):
                    yield f"{end} > ubound({array},{dimension + 1})"
                elif is_flattened:
                    yield ""
            may_start_early = low and low.constant < (0 if low.terms else 1) and rooms[0] is None
            if low and may_start_early and section.exact and (start := self._text(low, must_last=True)):
                yield f"{start} < lbound({array},{dimension + 1})"

    def _by_datum(self, sections: Iterable[Section]) -> dict[Datum, list[tuple[Section, int]]]:
        """Groups sections by datum, each with the index of its part that is the array, or -1."""
        found: dict[Datum, list[tuple[Section, int]]] = {}
        for section in sections:
            variable = section.variable
            name = variable.name if self._scope.find(variable.name) is variable else variable.identity
            in_sight = name[0] != GLOBAL or self._scope.find(name)
            located = locate(section.reference(name), self._scope) if in_sight else None
            if located and located.kind == ARRAY:
                is_direct = located.variable is variable or not any(each.shape for each in located.symbols[:-1])
                found.setdefault(located.datum, []).append((section, located.at if is_direct else -1))
        return found

    def _piece(self, section: Section, at: int, is_sure: bool, is_pushed: bool) -> tuple[Section, int, bool]:
        """The smallest contiguous section that contains this one, and whose bounds can be written here."""
        if at < 0:
            return Section(section.variable), at, False
        parts = [[self._span(span, is_pushed) for span in part] for part in section.spans[: at + 1]]
        for part in parts[:-1]:
            part[:] = part if all(low and low == high for low, high in part) and (is_sure or self._is_sure) else ()
        last = max((n for n, (low, high) in enumerate(parts[-1]) if low is None or low != high), default=0)
        parts[-1][:last] = [WHOLE] * last
        spans = tuple(() if all(span == WHOLE for span in part) else tuple(part) for part in parts)
        return Section(section.variable, section.path[:at], spans), at, is_sure

    def _span(self, span: Span, is_pushed: bool) -> Span:
        low, high = (end if end and self._text(end, is_pushed) else None for end in span)
        return low, high

    def _text(self, value: Linear, must_last: bool = False) -> str:
        try:
            return printed(with_brackets(self._local(value.expr, must_last)))
        except Unwritable:
            return ""

    def _local(self, expr: Expr, must_last: bool) -> Expr:
        """A bound in the routine's own names. Raises Unwritable unless it can always be evaluated safely."""
        if isinstance(expr, Op) and expr.op not in ("+", "-", "*"):
            raise Unwritable
        if not isinstance(expr, Ref) or (expr.name in ("min", "max") and not expr.bare):
            return map_children(expr, lambda child: self._local(child, must_last))
        variable = self._scope.routine.variable(expr.name) if expr.bare and expr.name[0] != "#" else None
        spelling = variable and variable.scalar and spelling_of(Datum(variable.identity), self._scope)
        if (
            not (variable and spelling)
            or spelling.module
            or variable.has("optional", "pointer", "allocatable", "target")
        ):
            raise Unwritable
        if must_last and self._footprint and variable in self._footprint.written:
            raise Unwritable
        return named(spelling.name)

    def _items(self, datum: Datum, pieces: list[tuple[Section, int, bool]]) -> list[Item]:
        kept = list(dict.fromkeys(x for x in pieces if not any(y[0] != x[0] and contains(y[0], x[0]) for y in pieces)))
        if len(kept) > _MAX_PIECES or any(at < 0 for _, at, _ in kept):
            return [self._emitter.item(datum, self._scope)]
        return list(dict.fromkeys(self._item(datum, *each) for each in kept))

    def _item(self, datum: Datum, section: Section, at: int, is_sure: bool) -> Item:
        picked = [",".join(self._text(low) for low, _ in part if low) for part in section.spans[:at]]
        spans, picked = section.spans[at], [*picked, *[""] * (len(datum.path) + 1 - len(picked))]
        made = self._emitter.item(datum, self._scope, picked, self._is_sure, asks=bool(spans))
        subscripts, tests = [], []
        may_be_scalar = not self._emitter.syntax.has(DeviceFault.SCALAR_SUBSCRIPT)
        for n, (low, high) in enumerate(spans, 1):
            ends = [self._text(low) if low else "", self._text(high) if high else ""]
            limits = [f"{inquiry}({made.whole},{n})" for inquiry in ("lbound", "ubound")]
            if is_sure and low and low == high:  # flang does not accept a single element as a section
                subscripts.append(ends[0] if n > 1 and may_be_scalar else ":".join(ends))
                continue
            if low and low == high and n > 1:
                subscripts.append(ends[0] if may_be_scalar else ":".join(ends))
                tests += [f"{limits[0]} <= {ends[0]}", f"{ends[0]} <= {limits[1]}"]
                continue
            if not is_sure:
                ends = [
                    f"{inner}({end},{limit})" if end else ""
                    for inner, end, limit in zip(("max", "min"), ends, limits, strict=True)
                ]
            gap = high.above(low) if low and high and is_sure else None
            tests += (
                [f"{ends[0] or limits[0]} <= {ends[1] or limits[1]}"] if any(ends) and (gap is None or gap < 0) else []
            )
            subscripts.append(":".join(ends))
        return replace(made, section=f"({','.join(subscripts)})" * bool(spans), tests=tuple(tests))
