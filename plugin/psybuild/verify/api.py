"""The verifier's one entry point."""

from collections.abc import Callable
from contextlib import suppress

from psybuild.errors import UsageError
from psybuild.fortran.source import read_lines
from psybuild.fortran.units import read_units
from psybuild.records.finding import NOT_PROVEN, Verification
from psybuild.verify.checks.results import Results
from psybuild.verify.checks.routine import check_routine, starts_work
from psybuild.verify.meaning.compare import Comparison, check_missing
from psybuild.verify.model.effects import Summaries
from psybuild.verify.model.names import Program


class OriginalError(UsageError):
    """It is the original, and not the verified text, that cannot be read."""


def verify_text(
    text: str,
    *,
    original: str | None = None,
    fixed_form: bool = False,
    original_fixed_form: bool = False,
    find_module: Callable[[str], str | None] | None = None,
) -> Verification:
    """Check preprocessed Fortran for races and missing waits and, given its `original`, for changed meaning.

    `find_module` returns the text of another module of the build, by its lower-case name, or None. It is called
    only when that module can decide a verdict. Unreadable text raises UsageError, with the line.
    """
    units = read_units(read_lines(text, fixed_form))
    program, summaries = Program(units, find_module), Summaries()
    routines = [routine for unit in units for routine in unit.walk()]
    starters = {routine.name for routine in routines if starts_work(routine)}
    comparison = None
    if original is not None:
        comparison = _compare_with(original, original_fixed_form, program, summaries)
    parts = []
    for routine in routines:
        results = Results(routine.name)
        before = comparison.originals.get(routine) if comparison else None
        try:
            check_routine(
                program.scope(routine), summaries, results, starters, bool(before and not starts_work(before))
            )
            if comparison:
                comparison.check(routine, results)
        except RecursionError:
            message = "the routine is nested too deeply to analyse"
            results.add("unmodelled", NOT_PROVEN, routine.line, "", message, "check it by hand", routine.line)
        parts.append(results.finish())
    for routine in comparison.missing if comparison else ():
        results = Results(routine.name)
        check_missing(routine, results)
        parts.append(results.finish())
    return Verification(
        tuple(finding for part in parts for finding in part.findings),
        tuple(item for part in parts for item in part.checked),
        tuple(wait for part in parts for wait in part.waits),
    )


def _compare_with(original: str, fixed_form: bool, program: Program, summaries: Summaries) -> Comparison:
    try:
        old = Program(read_units(read_lines(original, fixed_form)), program.find_module)
        comparison = Comparison(old, program, summaries)
        for unit in sorted(old.own, key=lambda unit: unit.line):
            with suppress(RecursionError):
                _ = unit.declarations, unit.body
    except UsageError as error:
        raise OriginalError(error.message, line=error.line) from None
    return comparison
