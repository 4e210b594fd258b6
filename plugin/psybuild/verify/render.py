"""A verification as lines of text, in the form that compilers print."""

from collections.abc import Callable, Iterator

from psybuild.errors import diagnostic
from psybuild.records.finding import NOT_PROVEN, NOTE, SAFE, VIOLATION, Checked, Finding, Verification, worst
from psybuild.records.origins import Place

_SEVERITY = {VIOLATION: "error", NOT_PROVEN: "warning", NOTE: "note"}
Where = Callable[[int, bool], Place]  # maps a line, and whether it is in the original text, to its place


def _line(severity: str, text: str, place: Place) -> str:
    return diagnostic(severity, text, place.file, place.line)


def finding_lines(finding: Finding, where: Where) -> Iterator[str]:
    text = f"{finding.message} [{finding.check}]"
    if finding.verdict == NOT_PROVEN:
        text = f"not proven: {text}"
    place = where(finding.line, finding.in_original)
    yield _line(_SEVERITY[finding.verdict], text, place)
    for related in finding.related:
        yield _line("note", related.text, where(related.line, related.in_original))
    if finding.fix:
        yield _line("note", f"fix: {finding.fix}", place)


def detail_lines(verification: Verification, where: Where) -> Iterator[str]:
    """Each verdict, and what each wait drained, in source order."""
    notes = [(item.line, f"{item.kind}: {item.verdict.replace('-', ' ')}") for item in verification.checked]
    for wait in verification.waits:
        drained = ", ".join(f"{related.text} (line {where(related.line, False).line})" for related in wait.drained)
        notes.append((wait.line, f"{wait.kind} drains {drained or 'nothing'}"))
    return (_line("note", text, where(line, False)) for line, text in sorted(notes))


def routine_lines(verification: Verification, where: Where) -> Iterator[str]:
    """One line for each routine, with its worst verdict and its totals."""
    routines: dict[str, list[Checked]] = {}
    for item in verification.checked:
        routines.setdefault(item.routine, []).append(item)
    for name, items in routines.items():
        verdict = worst({item.verdict for item in items})
        text = f"{name}: {verdict.replace('-', ' ')} ({totals(Verification(checked=tuple(items)))})"
        yield _line(_SEVERITY.get(verdict, "note"), text, where(items[0].line, False))


def totals(*verifications: Verification) -> str:
    def total(verdict: str) -> int:
        return sum(verification.count(verdict) for verification in verifications)

    safe = total(SAFE)
    violations = total(VIOLATION)
    unproven = total(NOT_PROVEN)
    if not safe + violations + unproven:
        return "nothing to check"
    noun = "violation" if violations == 1 else "violations"
    return f"{safe} safe, {violations} {noun}, {unproven} not proven"
