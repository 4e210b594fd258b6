"""A verification as lines of text, in the form that compilers print."""

from collections.abc import Iterator

from psybuild.errors import diagnostic
from psybuild.records.finding import NOT_PROVEN, NOTE, SAFE, VIOLATION, Checked, Finding, Verification, worst

_SEVERITY = {VIOLATION: "error", NOT_PROVEN: "warning", NOTE: "note"}


def finding_lines(finding: Finding, file: str, original: str | None) -> Iterator[str]:
    def where(in_original: bool) -> str:
        return original if in_original and original else file

    text = f"{'not proven: ' * (finding.verdict == NOT_PROVEN)}{finding.message} [{finding.check}]"
    yield diagnostic(_SEVERITY[finding.verdict], text, where(finding.in_original), finding.line)
    for related in finding.related:
        yield diagnostic("note", related.text, where(related.in_original), related.line)
    if finding.fix:
        yield diagnostic("note", f"fix: {finding.fix}", where(finding.in_original), finding.line)


def detail_lines(verification: Verification, file: str) -> Iterator[str]:
    """Each verdict, and what each wait drained, in source order."""
    notes = [(item.line, f"{item.kind}: {item.verdict.replace('-', ' ')}") for item in verification.checked]
    for wait in verification.waits:
        drained = ", ".join(f"{related.text} (line {related.line})" for related in wait.drained)
        notes.append((wait.line, f"{wait.kind} drains {drained or 'nothing'}"))
    return (diagnostic("note", text, file, line) for line, text in sorted(notes))


def routine_lines(verification: Verification, file: str) -> Iterator[str]:
    routines: dict[str, list[Checked]] = {}
    for item in verification.checked:
        routines.setdefault(item.routine, []).append(item)
    for name, items in routines.items():
        verdict = worst({item.verdict for item in items})
        text = f"{name}: {verdict.replace('-', ' ')} ({totals(Verification(checked=tuple(items)))})"
        yield diagnostic(_SEVERITY.get(verdict, "note"), text, file, items[0].line)


def totals(*verifications: Verification) -> str:
    safe, violations, unproven = (
        sum(v.count(verdict) for v in verifications) for verdict in (SAFE, VIOLATION, NOT_PROVEN)
    )
    if not safe + violations + unproven:
        return "nothing to check"
    return f"{safe} safe, {violations} violation{'s' * (violations != 1)}, {unproven} not proven"
