"""A test at run time that the arguments which a loop writes share no storage with the others that it uses."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from psybuild.fortran.layout import indented
from psybuild.fortran.printer import Unwritable
from psybuild.hints.values import matches
from psybuild.program.aliasing import Aliases, Cause
from psybuild.program.derived import type_named
from psybuild.threads.safeguards.extents import Extent, extents_of
from psybuild.threads.safeguards.lines import Lines, code
from psybuild.transform.copies import Copier
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source

_INTRINSICS = (
    "allocated",
    "any",
    "associated",
    "int",
    "lbound",
    "loc",
    "max",
    "min",
    "present",
    "selected_int_kind",
    "size",
    "storage_size",
    "ubound",
)


class Exposure(NamedTuple):
    """The storage of one loop that another name may reach."""

    extents: tuple[Extent, ...] = ()
    aliases: Aliases = Aliases()

    @property
    def bound_names(self) -> set[str]:
        """The scalars that its test reads, which no earlier loop of the same region may change."""
        return {name for each in self.extents for name in each.bound_names}


def exposure_of(loop: Loop, aliases: Aliases, vouched: tuple[str, ...]) -> Exposure:
    """`vouched` are the names that a hint promises to be independent."""
    if not any(aliases):
        return Exposure()
    suspects = {identity for pairs in aliases for pair in pairs for identity in pair}
    extents = extents_of(
        loop, lambda each: each.identity in suspects or each.static or each.scope.unit is not loop.routine.unit
    )
    names = [each.partition("%")[0] for each in vouched]
    return Exposure(tuple(each for each in extents if not matches(names, [each.variable.name])), aliases)


@dataclass(frozen=True)
class OverlapTest:
    loop: Loop  # that it stands before
    partners: dict[Extent, list[Extent]]  # for each extent that is written, those that must lie apart from it
    only_if: str = ""  # unless this holds, the loop runs serially whatever the test would find

    def lines(self, source: Source, copier: Copier) -> Lines:
        routine = self.loop.routine
        overlap, low, high = (source.helper_name(routine, name) for name in ("overlap", "low", "high"))
        extents = list(dict.fromkeys(x for written, others in self.partners.items() for x in (written, *others)))
        number = {each: str(at) for at, each in enumerate(extents, 1)}
        body = [f"{low} = 1", f"{high} = 0"]
        for each in extents:
            body += each.statements(f"{low}({number[each]})", f"{high}({number[each]})")
        for written, others in self.partners.items():
            own, theirs = number[written], f"(/{','.join(number[each] for each in others)}/)"
            meets = f"{low}({theirs}) <= {high}({own}) .and. {high}({theirs}) >= {low}({own})"
            body.append(f"if (any({meets})) {overlap} = .true.")
        # In a block, the names mean the intrinsics whatever the routine has called its variables.
        used = [
            name
            for name in _INTRINSICS
            if any(re.search(rf"\b{name}\(", text) for text in body) or name == "selected_int_kind"
        ]
        names = {name for each in extents for name in (each.variable.name, *each.bound_names)}
        if not names.isdisjoint(used) or not source.place_to_declare(routine):
            raise Unwritable
        addresses = f"integer(selected_int_kind(18)) :: {low}({len(extents)}), {high}({len(extents)})"
        block = ["block", *indented([f"intrinsic :: {', '.join(used)}", addresses, *body]), "end block"]
        if self.only_if:
            block = [f"if ({self.only_if}) then", *indented(block), "end if"]
        before = code(source, self.loop.first, [f"{overlap} = .false.", *block])
        return Lines([f"logical :: {overlap}"], before, [overlap])


def overlap_test(first: Loop, exposures: list[Exposure], has_loc: bool) -> OverlapTest | None:
    """The test for the loops of one region, or None if they need none. Refuses them if it cannot be made.

    What cannot be tested is let pass only if no call in the build gives cause for doubt.
    """
    merged: dict[object, Extent] = {}
    for extent in (each for exposure in exposures for each in exposure.extents):
        known = merged.get(extent.key)
        merged[extent.key] = extent if known is None or extent.is_written else known
    extents, partners = list(merged.values()), dict[Extent, list[Extent]]()
    aliases = next((each.aliases for each in exposures if each.extents), Aliases())
    for at, ours in enumerate(extents):
        for theirs in extents[at + 1 :]:
            cause = aliases.cause(ours.variable, theirs.variable) if ours.is_written or theirs.is_written else None
            pair = _to_compare(ours, theirs, cause) if cause else None
            if pair is None:
                continue
            is_testable = has_loc and all(each.is_testable for each in pair)
            if cause is Cause.CALL and not (is_testable and all(each.has_known_end for each in pair)):
                why = "their extents cannot be compared" if has_loc else "the standard that is asked for has no 'loc'"
                raise overlap_refusal(ours.variable.name, theirs.variable.name, why, first.first)
            if is_testable:
                written, other = pair if ours.is_written else pair[::-1]
                if other not in partners.setdefault(written, []):
                    partners[written].append(other)
    return OverlapTest(first, partners) if partners else None


def overlap_refusal(first: str, second: str, why: str, line: int = 0) -> Refusal:
    return Refusal(f"a caller may give '{first}' and '{second}' the same storage, and {why}", line, "pointer-alias")


def _to_compare(ours: Extent, theirs: Extent, cause: Cause) -> tuple[Extent, Extent] | None:
    """The storage to compare for two uses of variables that may overlap; None if these parts of them cannot."""
    if ours.variable is theirs.variable:
        return None
    types = {type_named(each.variable.symbol, each.variable.scope) for each in (ours, theirs)}
    if len(types) == 1 and None not in types:  # two structures of one type meet as wholes, or not at all
        shared = min(len(ours.path), len(theirs.path))
        return (ours.root, theirs.root) if ours.path[:shared] == theirs.path[:shared] else None
    if cause is Cause.UNSEEN_CALLER and ours.is_scalar and theirs.is_scalar:
        return None
    return ours, theirs
