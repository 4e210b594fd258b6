"""A file's text as rows that keep their original line numbers, and edits to those rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple


class Row(NamedTuple):
    text: str
    origin: int  # the line of the preprocessed file that the row is, or stands for
    tag: int = 0  # on a `do`, the key under which the loop's hints are kept


def rows_of(text: str) -> list[Row]:
    return [Row(line, number) for number, line in enumerate(text.split("\n")[:-1], 1)]


def text_of(rows: Iterable[Row]) -> str:
    return "".join(f"{row.text}\n" for row in rows)


class Edited(NamedTuple):
    rows: list[Row]
    added: frozenset[int]  # line numbers
    old: list[int]  # for each row, its line before the edits, or the line that it was added beside


@dataclass
class Edits:
    """Insertions and replacements, by line number in the unedited text. Rows for one place stay in the order added."""

    _before: dict[int, list[Row]] = field(default_factory=dict)
    _after: dict[int, list[Row]] = field(default_factory=dict)
    _removed: set[int] = field(default_factory=set)

    def before(self, line: int, rows: Iterable[Row]) -> None:
        self._before.setdefault(line, []).extend(rows)

    def after(self, line: int, rows: Iterable[Row]) -> None:
        self._after.setdefault(line, []).extend(rows)

    def replace(self, first: int, last: int, rows: Iterable[Row]) -> None:
        self._removed.update(range(first, last + 1))
        self.before(first, rows)

    def then(self, *others: "Edits") -> "Edits":
        """New edits that combine these with the others, in order."""
        made = Edits()
        for each in (self, *others):
            made.include(each)
        return made

    def include(self, other: "Edits") -> None:
        for line, rows in other._before.items():
            self.before(line, rows)
        for line, rows in other._after.items():
            self.after(line, rows)
        self._removed |= other._removed

    def take_before(self, line: int) -> list[Row]:
        return self._before.pop(line, [])

    def take_after(self, line: int) -> list[Row]:
        return self._after.pop(line, [])

    def splits(self, first: int, last: int) -> bool:
        """Whether any added row falls between these two lines."""
        before, after = ({line for line, rows in each.items() if rows} for each in (self._before, self._after))
        return any(first < line <= last for line in before) or any(first <= line < last for line in after)

    def apply(self, rows: list[Row]) -> Edited:
        made: list[Row] = []
        added: list[int] = []
        old: list[int] = []
        done = 0
        for line in sorted({*self._before, *self._after, *self._removed}):
            made += rows[done : line - 1]
            old += range(done + 1, line)
            kept = [] if line in self._removed else [rows[line - 1]]
            for new, some in ((True, self._before.get(line, [])), (False, kept), (True, self._after.get(line, []))):
                added += range(len(made) + 1, len(made) + len(some) + 1) if new else ()
                made += some
                old += [line] * len(some)
            done = line
        return Edited(made + rows[done:], frozenset(added), [*old, *range(done + 1, len(rows) + 1)])
