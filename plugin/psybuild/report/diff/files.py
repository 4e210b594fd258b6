"""What differs between two reports on one file, beyond its loops."""

from collections import Counter
from collections.abc import Iterator

from psybuild.records.origins import Place
from psybuild.records.record import RecordedFinding
from psybuild.report import wording
from psybuild.report.diff.change import FAST, Change
from psybuild.report.model import File


def of_file(old: File, new: File, is_complete: bool) -> Iterator[Change]:
    top = Place(new.source, 0)
    if not new.readable:
        yield Change("lost", new, top, "the file", "cannot be checked", "; ".join(new.notes))
    elif not new.remarks and any(loop.vector.state in FAST for loop in old.loops):
        # Another compiler may have no remarks to give, but a damaged record must not hide a loss.
        reason = (
            "it has no compiler remarks" if is_complete else "it has no compiler remarks, and the report is incomplete"
        )
        yield Change(
            "unchecked" if is_complete else "lost", new, top, "the file", "cannot be checked for vectorisation", reason
        )
    # An earlier release's baseline does not say whether it was verified, which is the default.
    if new.readable and new.verified is False and old.verified is not False:
        reason = "it was built with verification off"
        yield Change("unchecked", new, top, "the file", "cannot be checked for verifier violations", reason)
    yield from (*_new_findings(old, new, top), *_new_code_blocks(old, new), *_new_refusals(old, new, top))


def _new_findings(old: File, new: File, top: Place) -> Iterator[Change]:
    known = Counter(map(_finding_key, _findings(old)))
    for finding in _findings(new):
        known[_finding_key(finding)] -= 1
        if known[_finding_key(finding)] < 0:
            effect, what = ("lost", "violation") if wording.is_violation(finding) else ("changed", "finding")
            reason = f"{wording.finding(finding)} [{finding.check}]"
            if old.verified is False:
                reason += "; the old build was not verified"
            yield Change(
                effect, new, finding.place or top, finding.routine or "the file", f"has a new verifier {what}", reason
            )


def _new_code_blocks(old: File, new: File) -> Iterator[Change]:
    """Report CodeBlocks only where a routine has more than before, so that an edited one is not called new."""
    texts = Counter(block.text for block in old.code_blocks)
    fresh = []
    for block in new.code_blocks:
        texts[block.text] -= 1
        if texts[block.text] < 0:
            fresh.append(block)
    counts = Counter(block.target.routine for block in old.code_blocks)
    counts.subtract(block.target.routine for block in new.code_blocks)
    for block in [each for each in fresh if counts[each.target.routine] < 0]:
        place = Place(block.target.file or new.source, block.target.line)
        yield Change(
            "changed",
            new,
            place,
            block.target.routine or "the file",
            "has a new CodeBlock",
            f"{block.text} ({block.reason})",
        )


def _new_refusals(old: File, new: File, top: Place) -> Iterator[Change]:
    refused = {(step.name, step.routine) for step in old.steps if step.outcome == "refused"}
    for step in new.steps:
        if step.outcome == "refused" and (step.name, step.routine) not in refused:
            yield Change(
                "changed",
                new,
                step.place or top,
                step.routine or "the file",
                "has a new refusal",
                wording.refusal(step),
            )


def _findings(file: File) -> list[RecordedFinding]:
    return [each for each in file.all_findings() if each.verdict != "note"]


def _finding_key(finding: RecordedFinding) -> tuple[str, str, bool]:
    return finding.check, finding.variable, wording.is_violation(finding)
