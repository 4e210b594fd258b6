"""How one loop's threading, offload and vectorisation differ between two reports."""

from collections.abc import Iterator

from psybuild.report import wording
from psybuild.report.diff.change import FAST
from psybuild.report.diff.matching import Entry
from psybuild.report.directive_flags import NAMES
from psybuild.report.model import SHARED, Loop, Parallel

# An ignored directive ranks above none, since removing it would be a loss for a build with the flag.
_RANK = {"ignored": 1, "orphaned": 2, "threaded": 3, "offloaded": 4}


def of_threading(before: Entry, after: Entry) -> Iterator[tuple[str, str, str]]:
    old = before.loop.parallel
    new = after.loop.parallel
    if after.file.dormant and before.file.enabled is not None and old.api not in before.file.enabled:
        old = Parallel()  # the source's own directive was never obeyed
    was = _RANK.get(old.state, 0)
    now = _RANK.get(new.state, 0)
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
    had = before.file.enabled
    has = after.file.enabled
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
    script = file.script
    if before.file.script not in (None, file.script):
        script += f", which replaces {before.file.script},"
    if not loop.steps:
        return f"{script} does not try it"
    return f"{script} applies only {', '.join(step.name for step in loop.steps)}"


def of_vectorisation(old: Loop, new: Loop) -> Iterator[tuple[str, str, str]]:
    was = old.vector
    now = new.vector
    if "unknown" in (was.state, now.state):
        return
    reason = wording.vectorisation(now).removeprefix("not vectorised: ")
    if now.blame:
        reason += f" ({now.blame.place})"
    # A compiler is silent about the library calls that its front end makes.
    is_slow = now.state in ("missed", "off", "outer") or (now.state == "silent" and was.state == "vectorised")
    if was.state in FAST and is_slow and now.cause != "outer-vectorised":
        yield "lost", "lost vectorisation", reason
    elif was.state == "vectorised" and now.state != "vectorised":
        yield "changed", "is no longer vectorised itself", reason
    elif now.state == "vectorised" and was.state != "vectorised":
        yield "changed" if was.state in (*FAST, "unrolled") else "gained", "gained vectorisation", reason
    elif was.lanes and now.lanes and was.lanes != now.lanes:
        yield "changed", "has another vector width", f"{wording.width(was)} became {wording.width(now)}"
