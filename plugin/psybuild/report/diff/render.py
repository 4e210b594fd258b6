"""The gate's result, for a terminal and as Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from psybuild.report import wording
from psybuild.report.diff.change import Change
from psybuild.report.formats.diagnostics import diagnostic
from psybuild.report.model import Report

_EFFECTS = {
    "lost": ("error", "Lost"),
    "unchecked": ("warning", "Not checked"),
    "gained": ("remark", "Gained"),
    "changed": ("note", "Changed"),
}
_MOST_ROWS = 100  # of each kind; a job summary may be 1 MiB at most
_SPECIAL = re.compile(r"[\\`*_{}\[\]<>|&~$#@!:]")


def text(changes: list[Change], old: Report, new: Report, path_of: Callable[[Change], str]) -> Iterator[str]:
    for effect, (severity, _) in _EFFECTS.items():
        for change in (each for each in changes if each.effect == effect):
            where = path_of(change)
            if change.place.line:
                where += f":{change.place.line}"
            yield diagnostic(where, severity, f"{change.subject} {change.what}: {change.reason}", False)
    yield from (diagnostic("psybuild", "warning", caveat, False) for caveat in _caveats(old, new))
    if wording.about(old) != wording.about(new):
        yield diagnostic("psybuild", "note", f"from {wording.about(old)} to {wording.about(new)}", False)
    yield f"psybuild: {_totals(changes)}"


def markdown(changes: list[Change], old: Report, new: Report) -> Iterator[str]:
    effects = {change.effect for change in changes}
    if "lost" in effects:
        yield "## Optimisation was lost\n"
    elif "unchecked" in effects:
        yield "## No loss was found, but not all was checked\n"
    else:
        yield "## No optimisation was lost\n"
    before = _escaped(wording.about(old))
    now = _escaped(wording.about(new))
    yield f"{_totals(changes).capitalize()}. Before: {before}. Now: {now}."
    yield from (f"\n> {_escaped(caveat)}" for caveat in _caveats(old, new))
    for effect, (_, title) in _EFFECTS.items():
        if rows := [change for change in changes if change.effect == effect]:
            yield f"\n### {title}\n\n| Where | What | Why |\n|---|---|---|"
            for change in rows[:_MOST_ROWS]:
                cells = str(change.place).removesuffix(":0"), f"{change.subject} {change.what}", change.reason
                yield f"| {' | '.join(map(_escaped, cells))} |"
            if len(rows) > _MOST_ROWS:
                yield f"\n{len(rows) - _MOST_ROWS} more are in the command's output."


def _caveats(old: Report, new: Report) -> Iterator[str]:
    for name, report in (("old", old), ("new", new)):
        for notice in report.notices:
            if notice.incomplete:
                yield f"the {name} report is incomplete: {notice.file}: {notice.text}"
    yield from (notice.text for notice in new.notices if notice.id in ("directives-off", "flag-not-seen"))
    if any(file.verified is False for file in old.files) and any(file.verified is False for file in new.files):
        yield "neither build was verified, so a new violation would not be seen"
    if any(file.remarks for file in new.files) and not any(file.remarks for file in old.files):
        yield "the old report has no compiler remarks, so vectorisation is not compared"


def _totals(changes: list[Change]) -> str:
    counts = Counter(change.effect for change in changes)
    parts = [f"{counts[effect]} {title.lower()}" for effect, (_, title) in _EFFECTS.items() if counts[effect]]
    return ", ".join(parts) or "no change"


def _escaped(words: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(words.split()))
