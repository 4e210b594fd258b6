"""A test at run time that the arguments which a loop writes share no storage with the others that it uses."""

import re
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

from psybuild.fortran.layout import indented
from psybuild.fortran.printer import Unwritable
from psybuild.hints.values import matches
from psybuild.policy.names import base_names
from psybuild.program.arrays.aliasing import Aliases, Cause
from psybuild.program.arrays.sections import paths_meet
from psybuild.program.scopes.derived import type_named
from psybuild.program.scopes.names import Variable
from psybuild.threads.safeguards.code import SafeguardCode, openmp_only
from psybuild.threads.safeguards.extents import Extent, extents_of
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
        return {name for extent in self.extents for name in extent.bound_names}


def exposure_of(loop: Loop, aliases: Aliases, vouched: tuple[str, ...]) -> Exposure:
    """`vouched` are the names that a hint promises to be independent."""
    if not any(aliases):
        return Exposure()
    suspects = {identity for pair in chain(*aliases) for identity in pair}

    def is_exposed(variable: Variable) -> bool:
        if matches(base_names(vouched), [variable.name]):
            return False
        return variable.identity in suspects or variable.static or variable.scope.unit is not loop.routine.unit

    return Exposure(tuple(extents_of(loop, is_exposed)), aliases)


@dataclass(frozen=True)
class OverlapTest:
    loop: Loop  # that it stands before
    partners: dict[Extent, list[Extent]]  # for each extent that is written, those that must lie apart from it
    only_if: str = ""  # unless this holds, the loop runs serially whatever the test would find

    def code(self, source: Source, copier: Copier) -> SafeguardCode:
        routine = self.loop.routine
        overlap, low, high = (source.names.helper(routine, name) for name in ("overlap", "low", "high"))
        body = self._comparisons(overlap, low, high)
        # In a block, the names mean the intrinsics whatever the routine has called its variables.
        called = {"selected_int_kind", *re.findall(r"\b(\w+)\(", " ".join(body))}
        intrinsics = [name for name in _INTRINSICS if name in called]
        variables = {name for extent in self._extents for name in (extent.variable.name, *extent.bound_names)}
        if not variables.isdisjoint(intrinsics) or not source.place_to_declare(routine):
            raise Unwritable
        count = len(self._extents)
        addresses = f"integer(selected_int_kind(18)) :: {low}({count}), {high}({count})"
        block = ["block", *indented([f"intrinsic :: {', '.join(intrinsics)}", addresses, *body]), "end block"]
        if self.only_if:
            block = [f"if ({self.only_if}) then", *indented(block), "end if"]
        before = openmp_only(source, self.loop.first, [f"{overlap} = .false.", *block])
        return SafeguardCode([f"logical :: {overlap}"], before, serial_if=[overlap])

    @property
    def _extents(self) -> list[Extent]:
        every = (extent for written, others in self.partners.items() for extent in (written, *others))
        return list(dict.fromkeys(every))

    def _comparisons(self, overlap: str, low: str, high: str) -> list[str]:
        """Statements that put each extent's addresses in the arrays `low` and `high`, and set `overlap` if two meet."""
        numbers = {extent: str(number) for number, extent in enumerate(self._extents, 1)}
        statements = [f"{low} = 1", f"{high} = 0"]
        for extent, number in numbers.items():
            statements += extent.statements(f"{low}({number})", f"{high}({number})")
        for written, others in self.partners.items():
            own = numbers[written]
            theirs = f"(/{','.join(numbers[other] for other in others)}/)"
            meets = f"{low}({theirs}) <= {high}({own}) .and. {high}({theirs}) >= {low}({own})"
            statements.append(f"if (any({meets})) {overlap} = .true.")
        return statements


def overlap_test(first: Loop, exposures: list[Exposure], has_loc: bool) -> OverlapTest | None:
    """The test for the loops of one region, or None if they need none. Refuses them if it cannot be made.

    What cannot be tested is let pass only if no call in the build gives cause for doubt.
    """
    aliases = next((exposure.aliases for exposure in exposures if exposure.extents), Aliases())
    partners: dict[Extent, list[Extent]] = {}
    for ours, theirs in combinations(_distinct_extents(exposures), 2):
        if not (ours.is_written or theirs.is_written):
            continue
        cause = aliases.cause(ours.variable, theirs.variable)
        pair = _to_compare(ours, theirs, cause) if cause else None
        if pair is None:
            continue
        is_testable = has_loc and all(extent.is_testable for extent in pair)
        if cause is Cause.CALL and not (is_testable and all(extent.has_known_end for extent in pair)):
            why = "their extents cannot be compared" if has_loc else "the standard that is asked for has no 'loc'"
            raise overlap_refusal(ours.variable.name, theirs.variable.name, why, first.first)
        if is_testable:
            written, other = pair if ours.is_written else pair[::-1]
            if other not in partners.setdefault(written, []):
                partners[written].append(other)
    return OverlapTest(first, partners) if partners else None


def overlap_refusal(first: str, second: str, why: str, line: int = 0) -> Refusal:
    return Refusal(f"a caller may give '{first}' and '{second}' the same storage, and {why}", line, "pointer-alias")


def _distinct_extents(exposures: list[Exposure]) -> list[Extent]:
    """Each piece of storage once, as written if any of the loops writes it."""
    by_key: dict[object, Extent] = {}
    for exposure in exposures:
        for extent in exposure.extents:
            if extent.is_written or extent.key not in by_key:
                by_key[extent.key] = extent
    return list(by_key.values())


def _to_compare(ours: Extent, theirs: Extent, cause: Cause) -> tuple[Extent, Extent] | None:
    """The storage to compare for two uses of variables that may overlap; None if these parts of them cannot."""
    if ours.variable is theirs.variable:
        return None
    types = {type_named(extent.variable.symbol, extent.variable.scope) for extent in (ours, theirs)}
    if len(types) == 1 and None not in types:  # two structures of one type meet as wholes, or not at all
        return (ours.root, theirs.root) if paths_meet(ours.path, theirs.path) else None
    if cause is Cause.UNSEEN_CALLER and ours.is_scalar and theirs.is_scalar:
        return None
    return ours, theirs
