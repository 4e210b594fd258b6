"""What a build shows: a bar on a terminal, plain lines in a log, and every warning and error once."""

import os
import sys
from collections import Counter
from typing import Any

from psybuild.build.output.failures import Failures, brief
from psybuild.build.planning.job import Job
from psybuild.engine.invocation import MISFIT
from psybuild.errors import PsybuildError, diagnostic
from psybuild.files import shown
from psybuild.records.origins import Place
from psybuild.records.record import Record

# How many are shown for one file.
_MAX_VIOLATIONS = 10
_MAX_LOGGED = 3


class Progress:
    def __init__(self, verbose: bool, bar: bool) -> None:
        self.statuses: dict[str, str] = {}  # by the job's base
        self.exit_status = 0
        self._verbose = verbose
        self._wants_bar = bar and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._bar: Any = None
        self._total = self._done = 0
        self._failures = Failures(show_all=verbose)
        self._told: set[str] = set()

    def expect(self, count: int) -> None:
        self._total += count
        if count and self._wants_bar and self._bar is None:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # no thread in a process that forks
            layout = "{desc} {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}<{remaining}]{postfix}"
            self._bar = tqdm(desc="psybuild", bar_format=layout, leave=False, dynamic_ncols=True, mininterval=0)
        if self._bar is not None:
            self._bar.total = self._total
            self._bar.refresh()

    def finished(self, job: Job, status: str, record: Record, why: str) -> None:
        counts = Counter(each.outcome for each in record.transformations)
        details = [job.choice.name or ("psyad" if job.mode == "psyad" else "no script")]
        details += [f"{counts[outcome]} {outcome}" for outcome in ("applied", "refused") if counts[outcome]]
        details += [note.text for note in record.notes if note.text.startswith(("switched", "the script changed"))]
        if record.unread:
            details.append(f"copied, as it cannot be read: {record.unread}")
        self._step(job, status, f" ({', '.join(details)})")
        if self._verbose:
            self.say(f"  because {why}", *record.printed.splitlines(), *(f"{m.level}: {m.text}" for m in record.logged))
        self._logged_errors(job, record)
        for note in record.notes:
            if note.text.startswith(MISFIT):
                self.notice(note.text)
            elif note.level == "warning" and note.place:
                path = os.path.normpath(os.path.join(job.source.root, note.place.file))
                self.warn(diagnostic("warning", note.text, shown(path), note.place.line))
            elif note.level == "warning":
                self.warn(diagnostic("warning", f"{note.text} (for {job.name})", shown(job.choice.path or job.path)))

    def _logged_errors(self, job: Job, record: Record) -> None:
        errors = [each for each in record.logged if each.level in ("error", "critical")]
        script = shown(job.choice.path or job.path)
        for each in errors[:_MAX_LOGGED]:
            line = each.script.line if each.script and each.script.file == record.script else None
            self.warn(diagnostic("warning", f"the script logged an error: {each.text} (for {job.name})", script, line))
        if errors[_MAX_LOGGED:]:
            self.warn(diagnostic("note", f"it logged {len(errors) - _MAX_LOGGED} more, which -v shows", script))

    def violations(self, job: Job, record: Record, severity: str) -> None:
        def at(place: Place | None) -> tuple[str, int | None]:
            file = os.path.normpath(os.path.join(job.source.root, place.file)) if place else job.path
            return shown(file), place.line if place else None

        found = [each for each in record.findings if each.verdict == "violation" and not each.waived]
        for finding in found[:_MAX_VIOLATIONS]:
            self.warn(diagnostic(severity, f"{finding.message} [{finding.check}]", *at(finding.place)))
            for related in finding.related:
                self.warn(diagnostic("note", related.text, *at(related.place or finding.place)))
            if finding.fix:
                self.warn(diagnostic("note", f"fix: {finding.fix}", *at(finding.loop or finding.place)))
        if found[_MAX_VIOLATIONS:]:
            self.warn(diagnostic("note", f"{len(found) - _MAX_VIOLATIONS} more are in psybuild report", *at(None)))

    def failed(self, job: Job, error: PsybuildError) -> None:
        is_news = self._failures.is_news(job.name, error)
        self._step(job, "failed", "" if is_news else f" ({brief(error.message)[:100]})")
        self.exit_status = max(self.exit_status, error.exit_status)
        if is_news:
            own = error.file in (None, job.path) or error.exit_status == 2  # usage errors belong to no one source
            during = "" if own else f" (while transforming {job.name})"
            self.warn(diagnostic("error", error.message + during, shown(error.file or job.path), error.line))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
        for line in self._failures.summary():
            self.warn(line)

    def notice(self, text: str) -> None:
        """Print a note about the whole build, only once."""
        if text not in self._told:
            self._told.add(text)
            self.warn(diagnostic("note", text))

    def say(self, *lines: str) -> None:
        self._print("\n".join(lines), sys.stdout)

    def warn(self, text: str) -> None:
        self._print(text, sys.stderr)

    def _step(self, job: Job, status: str, details: str) -> None:
        self.statuses[job.base] = status
        self._done += 1
        if self._bar is not None:
            self._bar.set_postfix_str(job.name[-40:], refresh=False)
            self._bar.update()
        if self._bar is None or self._verbose:
            word = "verified" if status == "up-to-date" else status
            self.say(f"[{self._done}/{self._total}] {word} {job.name}{details}")

    def _print(self, text: str, stream: Any) -> None:
        if self._bar is None:
            print(text, file=stream, flush=True)
        else:
            self._bar.write(text, file=stream)
