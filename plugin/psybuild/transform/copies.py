"""Serial copies of loops, behind the `!$` sentinel: even a region that does not fork costs as much as a short loop."""

import re
from collections.abc import Callable

from psybuild.fortran import statements as s
from psybuild.fortran.source import Line
from psybuild.transform.document import Row
from psybuild.transform.source import Loop, Routine, Source
from psybuild.transform.writing import CONDITIONAL, Unwritable, outside_literals

_MAX_LABEL = 999  # fixed form has three columns left beside the sentinel
_LABEL_USE = re.compile(r"(^do\s*(?=\d)|go\s*to\s*(?=\d+$))(\d+)", re.I)


class Copier:
    """Copies loops within one routine, renaming labels and construct names so that none appears twice."""

    def __init__(self, source: Source, routine: Routine, sentinel: str = CONDITIONAL) -> None:
        self._source, self._unit, self._sentinel = source, routine.unit, sentinel
        self._taken = {line.label for line in (*self._unit.lines, *self._unit.specification)}

    def copy(self, loops: list[Loop]) -> list[Row]:
        return [row for _, rows in self.by_line(loops) for row in rows]

    def by_line(
        self, loops: list[Loop], change: Callable[[Line, str], str] | None = None
    ) -> list[tuple[Line, list[Row]]]:
        """Each line of the loops, with the rows of its copy. `change` makes a final edit to each statement's text."""
        return self._by_line(tuple(loop.statement for loop in loops), change)

    def copy_statements(self, body: s.Body) -> list[Row]:
        return [row for _, rows in self._by_line(body, None) for row in rows]

    def copy_statement(self, line: Line, after: str) -> list[Row]:
        """A copy of the statement that a one-line `if` holds, `after` its condition."""
        text = self._tidied(line.source.text.partition(after)[2], line)
        return self._source.written(text, line.number, self._sentinel, deeper=1)

    def _by_line(self, body: s.Body, change: Callable[[Line, str], str] | None) -> list[tuple[Line, list[Row]]]:
        spans = self._unit.spans
        if body[0] not in spans or body[-1] not in spans:
            raise Unwritable
        lines = self._unit.lines[spans[body[0]].start : spans[body[-1]].stop]
        labels = {line.label: self.new_label() for line in lines[1:] if line.label}
        names = {line.name: self._name(line.name) for line in lines if line.name}
        jumps = (x for x in s.walk(body) if isinstance(x, s.Jump))
        plain = sum(bool(re.search(r"goto\d+$", line.text)) for line in lines)
        if any(line.directive for line in lines) or plain != sum(jump.kind == "goto" for jump in jumps):
            raise Unwritable
        if names and self._source.fixed_form:  # in fixed form, a construct name may run into its keyword
            raise Unwritable
        texts = ((line, self._text(line, labels, names)) for line in lines)
        written, sentinel = self._source.written, self._sentinel
        return [
            (line, written(change(line, text) if change else text, line.number, sentinel, labels.get(line.label, "")))
            for line, text in texts
        ]

    def _tidied(self, text: str, line: Line) -> str:
        if self._source.has_hollerith(line):
            raise Unwritable
        # Fixed form allows blanks within a token, but flang does not on a `!$` line.
        return outside_literals(text, r"\s+", "" if self._source.fixed_form else " ").strip()

    def _text(self, line: Line, labels: dict[str, str], names: dict[str, str]) -> str:
        text = self._tidied(line.source.text, line).lstrip("0123456789 ") or "continue"
        if labels:
            start = text.index(":") + 1 if line.name else 0
            rest = _LABEL_USE.sub(lambda use: use[1] + labels.get(str(int(use[2])), use[2]), text[start:].lstrip())
            text = f"{text[:start]} {rest}".lstrip()
        for old, new in names.items():
            text = outside_literals(text, rf"(?<![\w%]){re.escape(old)}\b", new)
        return text

    def new_label(self) -> str:
        label = next((text for text in map(str, range(_MAX_LABEL, 0, -1)) if text not in self._taken), "")
        if not label:
            raise Unwritable
        self._taken.add(label)
        return label

    def _name(self, name: str) -> str:
        made = f"serial_{name[:50]}"
        while made in self._taken or made in self._source.words:
            made += "_"
        self._taken.add(made)
        return made
