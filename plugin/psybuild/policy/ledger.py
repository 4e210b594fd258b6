"""Collects the hints that were applied or refused, with notes and warnings, for the file's record."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from psybuild.errors import PsybuildError
from psybuild.fortran import statements as s
from psybuild.hints.kinds import SHARING
from psybuild.hints.matching import Given
from psybuild.hints.rules import Rule
from psybuild.records.origins import Origins, Place
from psybuild.records.record import UNREAD, Message, Pass, Target, Transfer, Transformation
from psybuild.transform.inline.call_sites import CallSite
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source

Subject = Loop | Routine | CallSite
_NO_CHANGE = ("serial", "preserve", "resolve_imports", "proven", "on_host", "on_device", "assume_on_device")


class Ledger:
    def __init__(self, origins: Origins, room: int | None = None) -> None:
        """`room` limits the number of changes that may be made."""
        self.transformations: list[Transformation] = []
        self.notes: list[Message] = []
        self.transfers: list[Transfer] = []
        self.passes: list[Pass] = []
        self.room = room
        self._origins = origins
        self._unmet: list[PsybuildError] = []

    def reserve(self, count: int = 1) -> bool:
        """Takes `count` changes from the limit, and returns whether they fit. Once one does not, no later one does."""
        if self.room is not None:
            self.room -= count
        return not self.is_cut

    @property
    def is_cut(self) -> bool:
        return self.room is not None and self.room < 0

    def applied(
        self, given: Given, nodes: Sequence[Subject], source: Source, options: Mapping[str, object] | None = None
    ) -> None:
        shown = {key: _text(value) for key, value in (options or {}).items() if value}
        targets = tuple(self.target(node, source) for node in nodes)
        self.transformations.append(Transformation(given.kind, "applied", targets, shown, script=given.place))

    def refuse(self, given: Given, node: Subject, source: Source, refusal: Refusal) -> None:
        target = self.target(node, source)
        reason = refusal.reason
        if cause := self.place(source, refusal.line):
            reason += f", at {cause}"
        if refusal.check:
            reason += f" [{refusal.check}]"
        self.transformations.append(
            Transformation(given.kind, "refused", (target,), {}, reason, given.place, refusal.hint, refusal.promise)
        )
        # `required` on a routine's rule does not cover the loops that no scope can select or skip.
        if given.required and (given.kind not in SHARING or (isinstance(node, Loop) and node.is_written)):
            what = f"the loop over {target.variable}" if target.variable else "the code"
            message = f"{given.kind} is required, and was refused for {what} at {target.file}:{target.line}: {reason}"
            self._unmet.append(PsybuildError(message, given.place.file, given.place.line))

    def unread(self, rules: Sequence[Rule], target: Target, why: str) -> None:
        """Records a refusal for a routine or file that cannot be read, and so is only copied."""
        asked = [(hint.kind, rule) for rule in rules for hint in rule.hints if hint.kind not in _NO_CHANGE]
        if asked:
            kind, rule = max(asked, key=lambda pair: pair[0] in SHARING)
            reason = f"the {'routine' if target.routine else 'file'} cannot be read: {why}"
            self.transformations.append(
                Transformation(kind, "refused", (replace(target, kind=UNREAD),), {}, reason, rule.place)
            )

    def note(self, text: str, script: Place | None = None) -> None:
        self.notes.append(Message("note", text, script))

    def warn(self, source: Source, line: int, text: str) -> None:
        """Records a warning, which the build prints."""
        self.notes.append(Message("warning", text, place=self.place(source, line)))

    def fail_if_required_was_refused(self) -> None:
        if not self._unmet or self.is_cut:
            return
        first, *others = self._unmet
        message = f"{first.message} (and {len(others)} more)" if others else first.message
        raise PsybuildError(message, first.file, first.line)

    def place(self, source: Source, line: int) -> Place | None:
        return self._origins.place(source.origin_of(line)) if 0 < line <= len(source.tree.origins) else None

    def target(self, node: Subject, source: Source) -> Target:
        if isinstance(node, Routine):
            unit = node.unit
            return Target("Routine", unit.name, *self._span(source, unit.line, unit.end_line))
        routine = node.routine.unit.name
        if isinstance(node, CallSite):
            return Target("Call", routine, *self._span(source, node.statement.line, node.statement.line))
        span = self._span(source, node.first, node.last)
        if isinstance(node.statement, s.Do) and not node.head.lowered:
            return Target("Loop", routine, *span, node.variable)
        return Target("Assignment", routine, *span)

    def _span(self, source: Source, first_row: int, last_row: int) -> tuple[str, int, int]:
        """The user's file, and the first and last line in it."""
        first = self.place(source, first_row) or Place("", 0)
        last = self.place(source, last_row) or Place("", 0)
        return first.file, first.line, last.line if last.file == first.file else first.line


def _text(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
