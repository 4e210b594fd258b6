"""A build's failures, grouped by cause: one missing directory can fail hundreds of files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from psybuild.errors import PsybuildError, counted, some
from psybuild.files import shown

_IN_FULL = 3  # how many errors with one cause are shown in full
_NAME = re.compile(r"'[^']*'")


@dataclass
class _Cause:
    shown: set[str] = field(default_factory=set)
    hidden: list[tuple[str, PsybuildError]] = field(default_factory=list)  # with the file that failed


class Failures:
    def __init__(self, show_all: bool) -> None:
        self._limit = float("inf") if show_all else _IN_FULL
        self._causes: dict[str, _Cause] = {}

    def is_news(self, name: str, error: PsybuildError) -> bool:
        """Take note of a file's failure, and tell whether to show its error."""
        cause = self._causes.setdefault(_NAME.sub("'{}'", brief(error.message)), _Cause())
        same = str(error) if error.file else name
        if same in cause.shown or len(cause.shown) >= self._limit:
            cause.hidden.append((name, error))
            return False
        cause.shown.add(same)
        return True

    def summary(self) -> Iterator[str]:
        """A line for each cause with errors that were not shown."""
        for pattern, cause in self._causes.items():
            if cause.hidden:
                names = sorted(name for name, _ in cause.hidden)
                yield f"psybuild: {counted(len(names), 'more file')} failed ({some(names)}) {_how(pattern, cause)}"


def _how(pattern: str, cause: _Cause) -> str:
    errors = [error for _, error in cause.hidden]
    if cause.shown.issuperset(map(str, errors)):
        places = {f"{shown(str(each.file))}:{each.line}" if each.line else shown(str(each.file)) for each in errors}
        return f"with the error shown above for {some(sorted(places))}"
    subjects = zip(*(_NAME.findall(brief(error.message)) for error in errors), strict=True)
    listed = iter([some(sorted(set(each))) for each in subjects])
    return f"in the same way: {_NAME.sub(lambda _: next(listed), pattern)}; -v shows each"


def brief(message: str) -> str:
    """The first line of a message, without the advice that follows "; "."""
    return message.partition("\n")[0].partition("; ")[0]
