"""What differs between the loops of two reports, and which of it is a loss."""

from collections.abc import Iterator
from dataclasses import replace

from psybuild.records.origins import Place
from psybuild.report import wording
from psybuild.report.diff.change import FAST, Change
from psybuild.report.diff.files import of_file
from psybuild.report.diff.matching import Entry, match
from psybuild.report.diff.splits import of_splits
from psybuild.report.diff.transfers import of_transfers
from psybuild.report.diff.verdicts import of_threading, of_vectorisation
from psybuild.report.model import SHARED, File, Parallel, Report, Step, Vector


def compare(old: Report, new: Report) -> list[Change]:
    pairs, gone, added = match(old, new)
    changes = [change for before, after in pairs for change in _of_loop(before, after)]
    changes += of_splits(pairs, gone, added)
    changes += _of_added_loops(added, old)
    changes += _of_gone_loops(gone, new)
    changes += _of_files(old, new, pairs)
    changes += of_transfers(old, new)
    return sorted(changes, key=lambda each: (each.place.file, each.place.line))


def _of_added_loops(added: list[Entry], old: Report) -> Iterator[Change]:
    old_files = _by_source(old)
    for entry in added:
        old_file = old_files.get(entry.file.source)
        entry = _without_known_steps(entry, old_file)
        statement = _as_plain_statement(entry, old_file)
        yield from _of_loop(statement, entry) if statement else _of_new_loop(entry)


def _of_gone_loops(gone: list[Entry], new: Report) -> Iterator[Change]:
    new_files = _by_source(new)
    missing: dict[str, File] = {}
    for entry in gone:
        if entry.loop.parallel.state not in SHARED and entry.loop.vector.state not in FAST:
            continue
        if entry.file.source in new_files:
            yield from _of_gone_loop(entry, new_files[entry.file.source])
        else:
            missing[entry.file.source] = entry.file
    # A file may have been deleted, but a damaged record must not hide a loss.
    effect = "unchecked" if new.complete else "lost"
    reason = "it is not in the new report" if new.complete else "it is not in the new report, which is incomplete"
    for source, file in missing.items():
        yield Change(effect, file, Place(source, 0), "the file", "cannot be checked", reason, is_old=True)


def _of_files(old: Report, new: Report, pairs: list[tuple[Entry, Entry]]) -> Iterator[Change]:
    by_target = {(file.source, file.target, file.mode): file for file in old.files}
    by_source = _by_source(old)
    by_loops = {after.file.source: before.file for before, after in pairs}  # for a file that was renamed
    for file in new.files:
        before = by_target.get((file.source, file.target, file.mode))
        before = before or by_source.get(file.source) or by_loops.get(file.source)
        yield from of_file(before or File(file.source, file.mode), file, new.complete)


def _by_source(report: Report) -> dict[str, File]:
    return {file.source: file for file in report.files}


def _of_loop(before: Entry, after: Entry) -> Iterator[Change]:
    old = before.loop
    new = after.loop
    found = [*of_threading(before, after), *of_vectorisation(old, new)]
    # A refusal that explains a loss has been given as its reason.
    explained = any(effect == "lost" and what != "lost vectorisation" for effect, what, _ in found)
    known = {step.name for step in old.steps if step.outcome == "refused"}
    if not (explained):
        found += _refusals([step for step in new.steps if step.name not in known])
    promised = {each.text for each in old.assumptions}
    found += [("changed", "has a new assumption", each.text) for each in new.assumptions if each.text not in promised]
    for effect, what, reason in found:
        yield Change(effect, after.file, new.place, wording.subject(new), what, reason)


def _without_known_steps(entry: Entry, old_file: File | None) -> Entry:
    """Drop the steps that the old report has outside all loops, because it did not see that the statement is one."""
    if old_file is None or entry.loop.kind != "array":
        return entry
    known = {(step.name, step.routine, step.reason) for step in old_file.steps}
    steps = tuple(step for step in entry.loop.steps if (step.name, step.routine, step.reason) not in known)
    return Entry(entry.file, replace(entry.loop, steps=steps))


def _as_plain_statement(entry: Entry, other: File | None) -> Entry | None:
    """The loop as a plain statement in `other`, if it is there and neither script nor compiler made it a loop."""
    if other is None or entry.loop.identity.body not in other.latent:
        return None
    vector = Vector("silent" if other.remarks else "unknown")
    return Entry(other, replace(entry.loop, parallel=Parallel(), vector=vector, steps=(), assumptions=()))


def _of_gone_loop(entry: Entry, now: File) -> Iterator[Change]:
    loop = entry.loop
    if after := _as_plain_statement(entry, now):
        yield from (replace(change, is_old=True) for change in _of_loop(entry, after))
    elif now.readable:
        what = "is gone from the source"
        reason = f"it was {loop.verdict}"
        yield Change("changed", entry.file, loop.place, wording.subject(loop), what, reason, True)


def _of_new_loop(entry: Entry) -> Iterator[Change]:
    found = _refusals(list(entry.loop.steps))
    found += [("changed", "has a new assumption", each.text) for each in entry.loop.assumptions]
    for effect, what, reason in found:
        yield Change(effect, entry.file, entry.loop.place, wording.subject(entry.loop), what, reason)


def _refusals(steps: list[Step]) -> list[tuple[str, str, str]]:
    return [("changed", "has a new refusal", wording.refusal(step)) for step in steps if step.outcome == "refused"]
