"""The verifier's one entry point: `verify`."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from psybuild.errors import UsageError
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing.parser import parse_body
from psybuild.fortran.parsing.unit_reader import read_units
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.tree import Tree, print_tree
from psybuild.program.linked.build import Draft, Texts
from psybuild.program.linked.calls import overlaps_within
from psybuild.program.scopes.other_files import OtherFiles
from psybuild.program.scopes.program import Program
from psybuild.program.summary import Overlap
from psybuild.records.finding import NOT_PROVEN, Verification
from psybuild.transform.storage import StorageMap
from psybuild.verify.budget import OverBudget
from psybuild.verify.checks.results import Results
from psybuild.verify.checks.routine import check_routine, has_checks
from psybuild.verify.checks.stated_facts import note_declared_facts
from psybuild.verify.checks.waits.callers import starters_among, starts_work
from psybuild.verify.device.moves import Allowance, uses_a_device
from psybuild.verify.meaning.compare import Comparison
from psybuild.verify.meaning.structure.copies import Copies, check_only_adds, take_out_copies

_TOO_DEEP = "the routine is nested too deeply to analyse"


class OriginalError(UsageError):
    """The original, as opposed to the result, cannot be read."""


@dataclass(frozen=True)
class Proposal:
    """A result that is the original plus lines that only OpenMP compiles. Any unseen name may then be a pointer."""

    added: frozenset[int]  # rows
    overlaps: Mapping[str, Sequence[Overlap]]  # by a routine's path: the arguments that its callers may alias
    is_promised_pure: Callable[[str], bool]


@dataclass(frozen=True)
class Options:
    build: OtherFiles | None = None  # in which the result takes the place of `file`
    file: str = ""
    find_module: Callable[[str], str | None] | None = None  # with no build: a module's text, by its lower-case name
    # The paths of the only routines to check. Summaries then stay as the build has them, and no device is followed.
    routines: Container[str] | None = None
    proposal: Proposal | None = None
    ignores_directives: bool = False  # for psybuild's own edits: compare only statements and declarations
    others_offload: bool = False  # follow data on a device even if this file does not offload
    allowance: Allowance | None = None  # which arrays each callee accepts on the device, if its text does not show it


_DEFAULTS = Options()


def verify(
    result: Tree, original: Tree | None = None, storage: StorageMap = (), options: Options = _DEFAULTS
) -> Verification:
    """Check preprocessed Fortran for races, missing waits and stale device data and, given its original, for changed
    meaning. `storage` is what the transformations claim about the variables that they relocated.

    A tree whose lines do not nest or parse raises UsageError, with the line.
    """
    proposal = options.proposal
    file = options.file if options.build else options.file or "-"
    build = options.build or Texts({file: (print_tree(result), result.fixed_form)}, options.find_module).build()
    # Copies are taken out of a proposal's units, which therefore cannot be the tree's own.
    units = read_units(list(result.lines)) if proposal else result.units
    program = _program(units, build, file, options)
    routines = [routine for unit in units for routine in unit.walk()]
    starters = starters_among(routines)
    copies: dict[Unit, Copies] = {}
    if proposal:
        assert original, "a proposal needs its original"
        check_only_adds(result, original, proposal.added)
        copies = {routine: take_out_copies(routine, proposal.added) for routine in routines}
    comparison = None
    if original:
        is_own_edit = bool(proposal) or options.ignores_directives
        old = _program(original.units if is_own_edit else _readable_units(original), build, file, options)
        comparison = Comparison(original, old, program, storage, is_own_edit)

    parts: list[Verification] = []
    for routine in routines:
        if options.routines is not None and routine.path not in options.routines:
            continue
        with _results(routine, parts) as results:
            scope = program.scope(routine)
            taken_out = copies.get(routine, Copies())
            if not options.ignores_directives and has_checks(routine, starters):
                before = comparison.originals.get(routine) if comparison and not proposal else None
                new_directives = _new_directives(routine, before, proposal, taken_out)
                are_callers_unaware = bool(before and not starts_work(before))
                check_routine(
                    scope, results, starters, are_callers_unaware, new_directives, _overlaps(program, routine, options)
                )
            if comparison:
                comparison.check(routine, results, taken_out.choices)
            if not options.ignores_directives:
                note_declared_facts(routine, program.facts_in(scope), results)
    if options.routines is not None:
        return together(parts)

    if comparison:
        for routine in comparison.missing:
            with _results(routine, parts) as results:
                comparison.check_missing(routine, results)
    offloads = options.allowance or options.others_offload or any(map(uses_a_device, routines))
    if offloads and not options.ignores_directives:
        from psybuild.verify.device.check import check_device_data

        parts.append(check_device_data(program, routines, options.allowance))
    return together(parts)


def worth_checking(units: list[Unit]) -> list[Unit]:
    """The routines that have directives, asynchronous calls or halo operations."""
    routines = [routine for unit in units for routine in unit.walk()]
    starters = starters_among(routines)
    return [routine for routine in routines if has_checks(routine, starters)]


def together(parts: Sequence[Verification]) -> Verification:
    """Merge several verifications into one."""
    return Verification(
        tuple(finding for part in parts for finding in part.findings),
        tuple(item for part in parts for item in part.checked),
        tuple(wait for part in parts for wait in part.waits),
    )


def _program(units: list[Unit], build: OtherFiles, file: str, options: Options) -> Program:
    keeps_summaries = options.routines is not None or options.ignores_directives
    program = Program(units, build if keeps_summaries else Draft(build, file, units), file)
    program.facts = build.facts(file)
    if options.proposal:
        program.is_promised_pure = options.proposal.is_promised_pure
        program.doubts_unseen = True
    return program


def _readable_units(original: Tree) -> list[Unit]:
    """The original's units, parsed now so that no error in them can be taken for one in the result."""
    # `!$` statements that were dropped are taken out of the units, which then cannot be the tree's own.
    may_change = any(line.conditional for line in original.lines)
    try:
        units = read_units(list(original.lines)) if may_change else original.units
        for unit in (inner for outer in units for inner in outer.walk()):
            _ = unit.declarations, parse_body(unit.lines) if may_change else unit.body
    except UsageError as error:
        raise OriginalError(error.message, line=error.line) from None
    return units


def _new_directives(routine: Unit, before: Unit | None, proposal: Proposal | None, copies: Copies) -> dict[int, bool]:
    """The line of each directive that is new, with whether it is reached only if its loop iterates."""
    if proposal:
        added = (line.number for line in routine.lines if line.directive and line.number in proposal.added)
        return {number: number in copies.running for number in added}
    if before is None:
        return {}
    had = {line.directive.name for line in before.lines if line.directive}
    return {line.number: False for line in routine.lines if line.directive and line.directive.name not in had}


def _overlaps(program: Program, routine: Unit, options: Options) -> Sequence[Overlap]:
    if options.proposal:
        return options.proposal.overlaps[routine.path]
    return overlaps_within(program, program.scope(routine)) if options.routines is None else ()


@contextmanager
def _results(routine: Unit, parts: list[Verification]) -> Iterator[Results]:
    results = Results(routine.name)
    try:
        yield results
    except (RecursionError, Malformed, OverBudget) as error:
        message = f"a declaration cannot be read: {error}" if isinstance(error, Malformed) else str(error)
        message = _TOO_DEEP if isinstance(error, RecursionError) else message
        for anchor in results.kinds:  # the error may have cut these constructs' checks short
            results.taint(anchor, NOT_PROVEN)
        results.add("unmodelled", NOT_PROVEN, routine.line, "", message, "check it by hand", routine.line)
    parts.append(results.finish())
