"""Recording, for the file's record, which hints were applied and which were refused."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from psybuild.engine.hooks import journal
from psybuild.engine.hooks.early_stop import StopScript
from psybuild.errors import PsybuildError
from psybuild.hints.matching import Given
from psybuild.records.origins import Place

_MAX_REASON = 1000


class Refusal(Exception):
    """A hint cannot be followed here. The text says why."""


def reason_of(error: Exception) -> str:
    """An error as a short reason, without PSyclone's tree dumps or its advice on options that hints do not have."""
    text = str(getattr(error, "value", error))
    if type(error).__name__ not in ("Refusal", "TransformationError"):
        text = f"PSyclone failed with {type(error).__name__}: {text}"
    text = re.sub(r"\x1b\[[\d;]*m| at 0x[0-9a-f]+|Transformation Error: | \(use the 'node-type-check[^)]*\)", "", text)
    return " ".join(text.partition(" in:\n")[0].split())[:_MAX_REASON]


class Ledger:
    def __init__(self, recording: bool) -> None:
        self._recording = recording
        self._unmet: list[PsybuildError] = []

    def apply(
        self, given: Given, nodes: Any, change: Callable[[], Any], options: Mapping[str, object] | None = None
    ) -> Any:
        """Make one change. Each leaves correct Fortran behind, since `first:K` may stop the plan before the next."""
        if journal.current.allowed == 0:
            raise StopScript
        targets = journal.current.locator.targets(nodes)
        result = change()
        with self._writing(given.place):
            journal.add(given.kind, "applied", targets, {key: _text(value) for key, value in (options or {}).items()})
        if journal.current.allowed:
            journal.current.allowed -= 1
        return result

    def attempt(
        self, given: Given, nodes: Any, change: Callable[[], Any], options: Mapping[str, object] | None = None
    ) -> Any:
        """As `apply`, for a change that PSyclone validates before it touches the tree. None if it is refused."""
        try:
            return self.apply(given, nodes, change, options)
        except Exception as error:
            self.refuse(given, nodes, reason_of(error))
            return None

    def refuse(self, given: Given, nodes: Any, reason: str) -> None:
        with self._writing(given.place):
            journal.refuse(given.kind, nodes, reason)
        if given.required:
            target = journal.current.locator.targets(nodes)[0]
            what = f"the loop over {target.variable}" if target.kind == "Loop" and target.variable else "the code"
            where = f" at {target.file}:{target.line}" if target.line else f" in {target.routine}"
            message = f"{given.kind} is required, and was refused for {what}{where}: {reason}"
            self._unmet.append(PsybuildError(message, given.place.file, given.place.line))

    def note(self, place: Place, text: str) -> None:
        with self._writing(place):
            journal.note(text)

    def fail_if_required_was_refused(self) -> None:
        if self._unmet:
            first = self._unmet[0]
            others = len(self._unmet) - 1
            raise PsybuildError(first.message + (f" (and {others} more)" if others else ""), first.file, first.line)

    @contextmanager
    def _writing(self, place: Place) -> Iterator[None]:
        with journal.recording(self._recording), journal.blame(place.file, place.line):
            yield


def _text(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
