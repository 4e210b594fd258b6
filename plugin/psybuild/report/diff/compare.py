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
from psybuild.report.directive_flags import NAMES
from psybuild.report.model import SHARED, File, Loop, Parallel, Report, Step, Vector

# An ignored directive ranks above none, since removing it would be a loss for a build with the flag.
_RANK = {"ignored": 1, "orphaned": 2, "threaded": 3, "offloaded": 4}


def compare(old: Report, new: Report) -> list[Change]:
    pairs, gone, added = match(old, new)
    changes = [change for before, after in pairs for change in _of_loop(before, after)]
    changes += of_splits(pairs, gone, added)
    olds, news = ({file.source: file for file in report.files} for report in (old, new))
    for entry in added:
        old_file = olds.get(entry.file.source)
        entry = _without_known_steps(entry, old_file)
        statement = _as_plain_statement(entry, old_file)
        changes += _of_loop(statement, entry) if statement else _of_new_loop(entry)
    gone = [entry for entry in gone if entry.loop.parallel.state in SHARED or entry.loop.vector.state in FAST]
    for entry in gone:
        changes += _of_gone_loop(entry, news.get(entry.file.source))
    for source, file in {entry.file.source: entry.file for entry in gone if entry.file.source not in news}.items():
        # It may have been deleted, but a damaged record must not hide a loss.
        effect, why = ("unchecked", "") if new.complete else ("lost", ", which is incomplete")
        reason = f"it is not in the new report{why}"
        changes.append(Change(effect, file, Place(source, 0), "the file", "cannot be checked", reason, True))
    old_files = {after.file.source: before.file for before, after in pairs}
    by_name, by_target = ({key(file): file for file in old.files} for key in (_name, _name_and_target))
    for file in new.files:
        before = by_target.get(_name_and_target(file)) or by_name.get(_name(file)) or old_files.get(file.source)
        changes += of_file(before or File(file.source, file.mode), file, new.complete)
    changes += of_transfers(old, new)
    return sorted(changes, key=lambda each: (each.place.file, each.place.line))


def _name(file: File) -> tuple[str, ...]:
    return (file.source,)


def _name_and_target(file: File) -> tuple[str, ...]:
    return file.source, file.target, file.mode


def _of_loop(before: Entry, after: Entry) -> Iterator[Change]:
    old, new = before.loop, after.loop
    found = [*_threading(before, after), *_vectorisation(old, new)]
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


def _of_gone_loop(entry: Entry, now: File | None) -> Iterator[Change]:
    loop = entry.loop
    if after := _as_plain_statement(entry, now):
        yield from (replace(change, is_old=True) for change in _of_loop(entry, after))
    elif now and now.readable:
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


def _threading(before: Entry, after: Entry) -> Iterator[tuple[str, str, str]]:
    old, new = before.loop.parallel, after.loop.parallel
    was, now = _RANK.get(old.state, 0), _RANK.get(new.state, 0)
    if after.file.dormant and before.file.enabled is not None and old.api not in before.file.enabled:
        old, was = Parallel(), 0  # the source's own directive was never obeyed
    lost = f"lost {'offload' if old.state == 'offloaded' else 'threading'}"
    if old.state in SHARED and new.state in SHARED and _has_lost_flag(before, after):
        yield "lost", lost, f"the build no longer has a flag that turns {NAMES[new.api]} on"
    elif new.state in SHARED and old.state in SHARED and len(new.serial_parts) > len(old.serial_parts):
        yield "lost", f"{lost} in part", wording.split_off(new)
    elif new.state == "ignored" and now > was:
        yield "changed", "has a new directive, which the compiler ignored", wording.directives(new)
    elif now < was and _RANK.get(new.inside, 0) >= was:
        if not old.collapsed:
            yield "changed", "is no longer shared out itself", f"a loop around it is {new.inside}"
    elif now < was:
        yield "lost", lost, _why_serial(before, after)
    elif now > was and not (new.collapsed and _RANK.get(old.inside, 0) >= now):
        yield "gained", f"gained {'offload' if new.state == 'offloaded' else 'threading'}", wording.directives(new)
    elif now == was and not new.collapsed and (difference := _changed_clauses(old, before, after)):
        yield "changed", "has changed clauses", difference


def _changed_clauses(old: Parallel, before: Entry, after: Entry) -> str:
    new = after.loop.parallel
    if (old.regions, old.directive) == (new.regions, new.directive):
        return ""
    old_words = wording.directives(old).split()
    new_words = wording.directives(new).split()
    removed = [word for word in old_words if word not in new_words and word != ">"]
    added = [word for word in new_words if word not in old_words and word != ">"]
    if (_may_be_cut_short(before, after) and not removed) or (_may_be_cut_short(after, before) and not added):
        return ""
    parts = [f"removed {word}" for word in removed]
    parts += [f"added {word}" for word in added]
    return ", ".join(parts) or f"now {wording.directives(new)}"


def _may_be_cut_short(entry: Entry, other: Entry) -> bool:
    """Whether an entry may lack clauses that the other has, merely because an earlier release wrote it."""
    return entry.loop.parallel.by == "source" and other.file.whole_directives and not entry.file.whole_directives


def _has_lost_flag(before: Entry, after: Entry) -> bool:
    """Whether the old build had the flag for this loop's directives and the new one lacks it.

    This is for a build that psybuild does not compile. It is False if only the old report has remarks, since they may
    have been the only evidence of the flag.
    """
    had, has = before.file.enabled, after.file.enabled
    if had is None or has is None or (before.file.remarks and not after.file.remarks):
        return False
    return before.loop.parallel.api in had and after.loop.parallel.api not in has


def _why_serial(before: Entry, after: Entry) -> str:
    loop = after.loop
    file = after.file
    if loop.parallel.state != "serial":
        flag = f", as it had no flag for {NAMES[loop.parallel.api]}" if loop.parallel.state == "ignored" else ""
        return f"it is now {wording.sharing(loop.parallel)}{flag}"
    if refusals := [step for step in loop.steps if step.outcome == "refused"]:
        return wording.refusal(refusals[-1])
    if loop.parallel.removed or loop.parallel.dropped:
        return wording.REMOVED if loop.parallel.removed else wording.DROPPED
    if before.loop.parallel.by == "source":
        return "its directive is gone from the source"
    if file.mode == "untransformed":
        return "the file is no longer transformed"
    if not file.script:
        return "the file no longer has a script"
    if before.loop.parallel.collapsed:
        return "no loop around it is collapsed with it any more"
    if len(loop.code_blocks) > len(before.loop.code_blocks):
        block = loop.code_blocks[-1]
        return f"{file.script} leaves it alone, and line {block.target.line} is now a CodeBlock ({block.reason})"
    script = file.script + f", which replaces {before.file.script}," * (before.file.script not in (None, file.script))
    return (
        f"{script} applies only {', '.join(step.name for step in loop.steps)}"
        if loop.steps
        else f"{script} does not try it"
    )


def _vectorisation(old: Loop, new: Loop) -> Iterator[tuple[str, str, str]]:
    was, now = old.vector, new.vector
    if "unknown" in (was.state, now.state):
        return
    reason = wording.vectorisation(now).removeprefix("not vectorised: ")
    reason += f" ({now.blame.place})" if now.blame else ""
    # A compiler is silent about the library calls that its front end makes.
    slow = ("missed", "off", "outer", "silent" * (was.state == "vectorised"))
    if was.state in FAST and now.state in slow and now.cause != "outer-vectorised":
        yield "lost", "lost vectorisation", reason
    elif was.state == "vectorised" and now.state != "vectorised":
        yield "changed", "is no longer vectorised itself", reason
    elif now.state == "vectorised" and was.state != "vectorised":
        yield "changed" if was.state in (*FAST, "unrolled") else "gained", "gained vectorisation", reason
    elif was.lanes and now.lanes and was.lanes != now.lanes:
        yield "changed", "has another vector width", f"{wording.width(was)} became {wording.width(now)}"
