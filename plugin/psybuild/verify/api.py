"""The verifier's one entry point."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from psybuild.errors import UsageError
from psybuild.fortran.parser import parse_body
from psybuild.fortran.text import Malformed
from psybuild.fortran.tree import Tree, print_tree, read_tree
from psybuild.fortran.units import Unit, read_units
from psybuild.program.build import Draft, Texts
from psybuild.program.calls import overlaps_within
from psybuild.program.other_files import OtherFiles
from psybuild.program.program import Program
from psybuild.program.summary import Overlap
from psybuild.program.survey import words_in
from psybuild.records.finding import NOT_PROVEN, Finding, Verification
from psybuild.transform.storage import StorageMap
from psybuild.verify.additions import check_only_adds, check_versions, take_out_copies
from psybuild.verify.budget import OverBudget
from psybuild.verify.checks.results import Results
from psybuild.verify.checks.routine import check_routine, has_checks
from psybuild.verify.checks.stated import note_declared_facts
from psybuild.verify.checks.waits.callers import starters_among, starts_work
from psybuild.verify.device.moves import Allowance, uses_a_device

_TOO_DEEP = "the routine is nested too deeply to analyse"


class OriginalError(UsageError):
    """The original text, as opposed to the verified one, cannot be read."""


def verify_text(
    text: str | Tree,
    *,
    original: str | Tree | None = None,
    fixed_form: bool = False,
    original_fixed_form: bool = False,
    find_module: Callable[[str], str | None] | None = None,
    build: OtherFiles | None = None,
    file: str = "",
    allowance: Allowance | None = None,
    others_offload: bool = False,
    storage: StorageMap = (),
) -> Verification:
    """Check preprocessed Fortran for races and missing waits and, given its `original`, for changed meaning.

    The text takes the place of `file` in `build`. With no build, `find_module` may give the text of another module, by
    its lower-case name. Unreadable text raises UsageError, with the line.

    Data on a device is followed from every routine into its callees, if this file offloads or `others_offload` is set.
    Where the callees' directives are not in the build's texts, `allowance` says instead which arrays each routine
    accepts on the device.
    """
    file = file if build else file or "-"
    tree = read_tree(text, fixed_form) if isinstance(text, str) else text
    build = build or Texts({file: (print_tree(tree), fixed_form)}, find_module).build()
    units = tree.units
    program = Program(units, Draft(build, file, units), file)
    program.facts = build.facts(file)
    routines = [routine for unit in units for routine in unit.walk()]
    starters = starters_among(routines)
    comparison = None
    if original is not None:
        from psybuild.verify.meaning.compare import Comparison

        comparison = Comparison(_original(original, original_fixed_form, build, file), program, storage)
    parts: list[Verification] = []
    for routine in routines:
        before = comparison.originals.get(routine) if comparison else None
        had = {line.directive.name for line in before.lines if line.directive} if before else set()
        new = {
            line.number: False for line in routine.lines if before and line.directive and line.directive.name not in had
        }
        with _results(routine, parts) as results:
            scope, unaware = program.scope(routine), bool(before and not starts_work(before))
            given = overlaps_within(program, scope) if has_checks(routine, starters) else ()
            check_routine(scope, results, starters, unaware, new, given)
            if comparison:
                comparison.check(routine, results)
            note_declared_facts(routine, program.facts_in(scope), results)
    for routine in comparison.missing if comparison else ():
        with _results(routine, parts) as results:
            assert comparison
            comparison.check_missing(routine, results)
    if allowance or others_offload or any(map(uses_a_device, routines)):
        from psybuild.verify.device.check import check_device_data

        parts.append(check_device_data(program, routines, allowance))
    return together(parts)


@dataclass(frozen=True)
class Additions:
    """A file of the build with added lines, which must not change what its routines compute."""

    tree: Tree
    original: Tree
    added: frozenset[int]  # line numbers
    routines: Mapping[str, Sequence[Overlap]]  # those to check, by path, each with its aliased arguments
    is_promised_pure: Callable[[str], bool]
    doubts_unseen: bool  # treat a name with no visible declaration as a possible pointer


def verify_additions(additions: Additions, build: OtherFiles, file: str) -> Verification:
    """Check that the added lines change no statement, and that their directives are right."""
    check_only_adds(additions.tree, additions.original, additions.added)
    units = read_units(list(additions.tree.lines))  # not the tree's own, as the copies are taken out of them
    program = Program(units, build, file)
    program.facts = build.facts(file)
    program.is_promised_pure, program.doubts_unseen = additions.is_promised_pure, additions.doubts_unseen
    routines = [routine for unit in units for routine in unit.walk()]
    starters = starters_among(routines)
    parts: list[Verification] = []
    versions = {routine: take_out_copies(routine, additions.added) for routine in routines}
    for routine in (each for each in routines if each.path in additions.routines):
        with _results(routine, parts) as results:
            scope = program.scope(routine)
            new = check_versions(scope, versions[routine], additions.added, results)
            check_routine(scope, results, starters, False, new, additions.routines[routine.path])
            note_declared_facts(routine, program.facts_in(scope), results)
    return together(parts)


def verify_rewrites(
    tree: Tree, original: Tree, build: OtherFiles, file: str, paths: Container[str] | None = None
) -> tuple[Finding, ...]:
    """Check that a text prepared for a device still has the statements of its original. Directives are ignored.

    With `paths`, only those routines are checked.
    """
    from psybuild.verify.rewrites import faults_in

    try:
        units, before = tree.units, original.units
    except UsageError as error:
        return (Finding("unmodelled", NOT_PROVEN, "", error.line or 1, "", error.message, ""),)
    program, words, parts = Program(units, build, file), set(words_in(print_tree(original))), list[Verification]()
    pairs = zip(*([inner for unit in each for inner in unit.walk()] for each in (units, before)), strict=True)
    for new, old in (each for each in pairs if paths is None or each[0].path in paths):
        lines = ((*x.lines, *x.specification, *(y for each in x.types.values() for y in each)) for x in (new, old))
        if len({tuple(line.text for line in each) for each in lines}) > 1:
            with _results(new, parts) as results:
                for line, message in faults_in(program.scope(new), old, words):
                    results.add("changed-statement", NOT_PROVEN, line, "", message, "", line)
    return together(parts).findings


def worth_checking(units: list[Unit]) -> list[Unit]:
    """The routines that have directives, asynchronous calls or halo operations."""
    routines = [routine for unit in units for routine in unit.walk()]
    starters = starters_among(routines)
    return [routine for routine in routines if has_checks(routine, starters)]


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


def together(parts: Sequence[Verification]) -> Verification:
    """Merge several verifications into one."""
    return Verification(
        tuple(finding for part in parts for finding in part.findings),
        tuple(item for part in parts for item in part.checked),
        tuple(wait for part in parts for wait in part.waits),
    )


def _original(text: str | Tree, fixed_form: bool, build: OtherFiles, file: str) -> Program:
    try:
        units = (read_tree(text, fixed_form) if isinstance(text, str) else text).units
        for unit in (inner for outer in units for inner in outer.walk()):
            with suppress(RecursionError):
                _ = unit.declarations, parse_body(unit.lines)
    except UsageError as error:
        raise OriginalError(error.message, line=error.line) from None
    program = Program(units, Draft(build, file, units), file)
    program.facts = build.facts(file)
    return program
