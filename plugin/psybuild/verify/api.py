"""The verifier's one entry point."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from psybuild.errors import UsageError
from psybuild.fortran.parser import parse_body
from psybuild.fortran.source import read_lines
from psybuild.fortran.text import Malformed
from psybuild.fortran.units import Unit, read_units
from psybuild.program.build import Draft, Texts
from psybuild.program.program import Others, Program
from psybuild.records.finding import NOT_PROVEN, Verification
from psybuild.verify.checks.results import Results
from psybuild.verify.checks.routine import check_routine, starts_work

_TOO_DEEP = "the routine is nested too deeply to analyse"


class OriginalError(UsageError):
    """It is the original, and not the verified text, that cannot be read."""


def verify_text(
    text: str,
    *,
    original: str | None = None,
    fixed_form: bool = False,
    original_fixed_form: bool = False,
    find_module: Callable[[str], str | None] | None = None,
    build: Others | None = None,
    file: str = "",
) -> Verification:
    """Check preprocessed Fortran for races and missing waits and, given its `original`, for changed meaning.

    The text stands for the `file` of a `build`. With no build, `find_module` may give the text of another module, by
    its lower-case name. Unreadable text raises UsageError, with the line.
    """
    build = build or Texts(find_module=find_module).build()
    units = read_units(read_lines(text, fixed_form))
    program = Program(units, Draft(build, file, units), file)
    routines = [routine for unit in units for routine in unit.walk()]
    starters = {routine.name for routine in routines if starts_work(routine)}
    comparison = None
    if original is not None:
        from psybuild.verify.meaning.compare import Comparison

        comparison = Comparison(_original(original, original_fixed_form, build, file), program)
    parts: list[Verification] = []
    for routine in routines:
        before = comparison.originals.get(routine) if comparison else None
        had = {line.directive.name for line in before.lines if line.directive} if before else set()
        new = {line.number for line in routine.lines if before and line.directive and line.directive.name not in had}
        with _results(routine, parts) as results:
            check_routine(program.scope(routine), results, starters, bool(before and not starts_work(before)), new)
            if comparison:
                comparison.check(routine, results)
    for routine in comparison.missing if comparison else ():
        with _results(routine, parts) as results:
            assert comparison
            comparison.check_missing(routine, results)
    return together(parts)


@contextmanager
def _results(routine: Unit, parts: list[Verification]) -> Iterator[Results]:
    results = Results(routine.name)
    try:
        yield results
    except (RecursionError, Malformed) as error:
        message = f"a declaration cannot be read: {error}" if isinstance(error, Malformed) else _TOO_DEEP
        results.add("unmodelled", NOT_PROVEN, routine.line, "", message, "check it by hand", routine.line)
    parts.append(results.finish())


def together(parts: Sequence[Verification]) -> Verification:
    return Verification(
        tuple(finding for part in parts for finding in part.findings),
        tuple(item for part in parts for item in part.checked),
        tuple(wait for part in parts for wait in part.waits),
    )


def _original(text: str, fixed_form: bool, build: Others, file: str) -> Program:
    try:
        units = read_units(read_lines(text, fixed_form))
        for unit in (inner for outer in units for inner in outer.walk()):
            with suppress(RecursionError):
                _ = unit.declarations, parse_body(unit.lines)
    except UsageError as error:
        raise OriginalError(error.message, line=error.line) from None
    return Program(units, Draft(build, file, units), file)
