"""Source text to logical lines, each in one spelling."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

from psybuild.errors import UsageError
from psybuild.fortran.lexing.directives import Directive, parse_directive
from psybuild.fortran.lexing.encoding import readable
from psybuild.fortran.lexing.joining import CODE, PRAGMA, PREPROCESSOR, Joined, join_lines, physical_lines
from psybuild.fortran.lexing.text import Malformed, split_name, squeeze

MAX_LINES = 500_000

_LABEL = re.compile(r"(\d{1,5})\s*(?=\D|$)")
_COMMAND = re.compile(r"#\s*([a-z]+)")


@dataclass(eq=False, slots=True)
class Line:
    """One statement, directive or preprocessor line. Trees share these, so none is ever changed."""

    number: int
    text: str = ""  # squeezed; "#if" and the like for a preprocessor line
    label: str = ""
    name: str = ""  # of the construct that it opens
    conditional: bool = False  # behind the `!$` sentinel
    directive: Directive | None = None
    pragma: str = ""  # a compiler's own directive, such as `dir$ ivdep`
    source: Joined = Joined(0, 0, CODE, "")  # noqa: RUF009  (it cannot change)
    # An identity that lasts from tree to tree. A line that is rewritten keeps it, and a new one has its own.
    key: int = field(default_factory=count(1).__next__, repr=False)
    lowered: bool = False  # it is part of the loops that were written for a statement on whole arrays

    def anew(self) -> "Line":
        """An equal line with an identity of its own."""
        return Line(
            self.number, self.text, self.label, self.name, self.conditional, self.directive, self.pragma, self.source
        )

    def moved(self, rows: int) -> "Line":
        """The same line, so many rows further down."""
        first, last, *rest = self.source
        source = Joined._make((first + rows, last + rows, *rest))
        return Line(
            self.number + rows,
            self.text,
            self.label,
            self.name,
            self.conditional,
            self.directive,
            self.pragma,
            source,
            self.key,
            self.lowered,
        )


@contextmanager
def reading(number: int) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise unreadable(error, number) from None


def unreadable(error: Malformed, number: int) -> UsageError:
    return UsageError(f"cannot read this line: {readable(str(error))}", line=number)


def read_lines(text: str, fixed_form: bool) -> list[Line]:
    if "\0" in text:
        raise UsageError("this is not Fortran text: it holds NUL bytes; if it is UTF-16, save it as UTF-8")
    physical = physical_lines(text)
    if len(physical) > MAX_LINES:
        raise UsageError(f"the file has {len(physical):,} lines, and psybuild reads at most {MAX_LINES:,}")
    lines = []
    for joined in join_lines(physical, fixed_form):
        try:
            line = statement_line(joined) if joined.kind == CODE else _other(joined)
        except Malformed as error:
            raise unreadable(error, joined.first) from None
        if line:
            lines.append(line)
    return lines


def statement_line(joined: Joined) -> Line:
    text, label, name = _parts(joined.text)
    return Line(joined.first, text, label, name, joined.conditional, None, "", joined)


@lru_cache(maxsize=100_000)  # a model's files have the same headers
def _parts(text: str) -> tuple[str, str, str]:
    """A statement's squeezed text, its label and the name of its construct."""
    label = ""
    if text[0].isdigit() and (found := _LABEL.match(text)):
        label = str(int(found[1]))
        text = text[found.end() :]
    name, text = split_name(squeeze(text) or "continue")
    if text.startswith("include'"):
        text = "include''"
    return text, label, name


def preprocessor_command(text: str) -> str:
    """`ifdef`, `define` and so on; "" for a line marker."""
    command = _COMMAND.match(text)
    return command[1] if command else ""


def _other(joined: Joined) -> Line | None:
    if joined.kind == PRAGMA:
        return Line(joined.first, pragma=joined.text.lower(), source=joined)
    if joined.kind == PREPROCESSOR:
        command = preprocessor_command(joined.text)
        return None if command in ("", "line", "pragma") else Line(joined.first, f"#{command}", source=joined)
    if joined.text.endswith("&"):
        raise UsageError("the directive ends with '&', but no directive line continues it", line=joined.first)
    if not joined.text.strip():
        return None
    return Line(joined.first, directive=parse_directive(joined.kind, joined.text), source=joined)
