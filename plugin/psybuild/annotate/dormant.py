"""Comments out the source's own directives that would do harm once OpenMP's flag turns them on, or that no flag does.

Device directives are slow on the host at best, and often race there or do not compile. A `!$` line may be mere prose.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from psybuild.annotate.ledger import Ledger
from psybuild.annotate.source import Source
from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.source import Line, read_lines
from psybuild.fortran.text import Malformed
from psybuild.fortran.units import Unit, read_units
from psybuild.records.finding import VIOLATION
from psybuild.verify.api import Additions, verify_additions

_FOR_DEVICES = ("target", "teams", "distribute", "requires")
# `!$` lines to check, by whether the form is fixed. Most import or call the runtime, and those are skipped.
_CONDITIONAL = {
    False: re.compile(r"(?i)\s*!\$\s(?!\s*use\s+omp_lib|.*omp_get_)"),
    True: re.compile(r"(?i)[!c*]\$[ \d]{3}(?!\s*use\s+omp_lib|.*omp_get_)"),
}
_SENTINEL = {
    False: re.compile(r"(?im)^([ \t]*)(?=!\$(?:omp\b|[ \t&]))"),
    True: re.compile(r"(?im)^()(?=[!c*]\$(?:omp|[ \d]{3}))"),
}
_MAX_TRIES = 30


def without_devices(text: str, fixed_form: bool) -> str:
    """The text with its OpenMP device directives commented out by one more `!`. Unreadable text is unchanged."""
    with suppress(UsageError, Malformed, RecursionError):
        lines, rows = read_lines(text, fixed_form), text.split("\n")
        if any(map(_is_for_devices, lines)):
            within = (line for top in read_units(lines) for unit in top.walk() for line in _on_a_device(unit))
            for line in {*filter(_is_for_devices, lines), *within}:
                for at in range(line.source.first - 1, line.source.last):
                    rows[at] = _as_comment(rows[at])
            return "\n".join(rows)
    return text


def without_openmp(text: str, fixed_form: bool) -> str:
    """The text with all that only OpenMP compiles commented out by one more `!`."""
    return _SENTINEL[fixed_form].sub(r"\1!", text)


def without_prose(text: str, fixed_form: bool) -> tuple[str, dict[int, str]]:
    """The text with its invalid `!$` lines commented out by one more `!`, and the error on each, by line number."""
    rows, faults = text.split("\n"), dict[int, str]()
    marked = [n for n, row in enumerate(rows, 1) if _CONDITIONAL[fixed_form].match(row)]
    while marked and len(faults) < _MAX_TRIES and (error := _fault(rows, fixed_form)):
        # An unmatched `end if` may be noticed only further on.
        suspects = [error.line] if error.line in marked else [n for n in marked if n < (error.line or 0)][::-1]
        for number in suspects[:_MAX_TRIES]:
            attempt = [f"!{row}" if n == number else row for n, row in enumerate(rows, 1)]
            if number == error.line or not _fault(attempt, fixed_form):
                rows, faults[number] = attempt, error.message
                marked.remove(number)
                break
        else:
            return text, {}
    return ("\n".join(rows), faults) if faults and not _fault(rows, fixed_form) else (text, {})


def _fault(rows: list[str], fixed_form: bool) -> UsageError | None:
    try:
        for top in read_units(read_lines("\n".join(rows), fixed_form)):
            for unit in top.walk():
                if any(line.conditional for line in (*unit.specification, *unit.lines)):
                    _ = unit.declarations, unit.body
    except UsageError as error:
        return error
    except (Malformed, RecursionError):
        return UsageError("it cannot be read")
    return None


def without_wrong_simd(source: Source, ledger: Ledger) -> Source:
    """The source with the `simd` directives that the verifier shows to be wrong commented out, with a warning each."""
    simd = {
        x: routine
        for routine in source.routines
        if not routine.unread
        for x in s.walk(routine.unit.body)
        if isinstance(x, s.Construct) and x.directive.name == "omp simd"
    }
    if not simd:
        return source
    paths = {routine.unit.path: () for routine in simd.values()}
    whole = Additions(source.text, source.text, source.fixed_form, frozenset(), paths, lambda _: False, False)
    faults = [each for each in verify_additions(whole, source.build, source.file).findings if each.verdict == VIOLATION]
    rows = list(source.rows)
    for x, routine in simd.items():
        if fault := next((each for each in faults if x.line <= (each.loop_line or 0) <= x.body[-1].line), None):
            ledger.warn(source, x.line, f"this directive stays a comment, as in a serial build: {fault.message}")
            for line in (each for each in routine.unit.lines if each.number in (x.line, x.end_line)):
                for at in range(line.source.first - 1, line.source.last):
                    rows[at] = rows[at]._replace(text=_as_comment(rows[at].text))
    return source if rows == source.rows else source.rewritten(rows)


def _as_comment(row: str) -> str:
    code = row.lstrip()
    return row.removesuffix(code) + "!" * (code[1:5].lower() == "$omp") + code


def _is_for_devices(line: Line) -> bool:
    directive = line.directive
    return bool(directive and directive.api == "omp" and any(word in directive.name for word in _FOR_DEVICES))


def _on_a_device(unit: Unit) -> Iterator[Line]:
    """The OpenMP directives inside the unit's `target` constructs."""
    for x in s.walk(unit.body):
        if isinstance(x, s.Construct) and x.directive.has("target") and x.directive.name != "omp target data":
            inside = (line for line in unit.lines if x.line <= line.number <= x.end_line)
            yield from (line for line in inside if line.directive and line.directive.api == "omp")
