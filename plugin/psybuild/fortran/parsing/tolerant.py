"""The reader's tolerant mode, for a text that need not be preprocessed, or even valid.

    for configuration in conditionals.configurations(read_any_lines(physical, fixed_form)):
        for unit in read_units(configuration, tolerant=True):
            body = parse_loop_nests(unit)

In that tree only loops and directives nest. So an `if` that a macro opens or closes cannot break a loop, and the
other statements cost nothing until `lenient` is asked about one. Only nesting past the `limits` is an error.
"""

from collections.abc import Sequence
from contextlib import suppress

from psybuild.fortran.lexing.directives import Directive, parse_directive
from psybuild.fortran.lexing.joining import CODE, PRAGMA, PREPROCESSOR, Joined, join_lines, outermost
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line, preprocessor_command, statement_line
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing.parser import Parser, split_do
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.statements import UNMODELLED, Action, Body, Construct, Do, Statement

_UNREADABLE = "?"  # the text of a statement whose brackets or quotes do not match


def read_any_lines(physical: Sequence[str], fixed_form: bool) -> list[Line]:
    """A text's statements, directives and preprocessor lines. Lines behind `!$` are comments."""
    joined = outermost(join_lines(physical, fixed_form, conditional=False, hollerith=False))
    return [_line(line) for line in joined if line.kind != PRAGMA]


def _line(joined: Joined) -> Line:
    if joined.kind == PREPROCESSOR:
        return Line(joined.first, f"#{preprocessor_command(joined.text)}", source=joined)
    with suppress(Malformed):
        if joined.kind != CODE:
            return Line(joined.first, directive=parse_directive(joined.kind, joined.text.rstrip("&")), source=joined)
        line = statement_line(joined)
        kind_of(line.text)
        return line
    return Line(joined.first, _UNREADABLE if joined.kind == CODE else "", source=joined)


def parse_loop_nests(unit: Unit) -> Body:
    """A unit's loops and directives, with an UNMODELLED action for each other statement. It fills in `unit.spans`."""
    unit.lines = [line for line in unit.lines if line.directive or line.source.kind == CODE]
    return _TolerantParser(unit).sequence()


class _TolerantParser(Parser):
    """Closes what is left open, and takes an `end` that closes nothing for an ordinary statement."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit.lines, unit.spans)
        self.enclosing: list[Line] = []  # the `do` statements and directives that are open, outermost first

    def refuse(self, message: str, line: Line) -> None:
        pass

    def ends_sequence(self, line: Line) -> bool:
        if line.directive:
            return line.directive.end and self.is_open(line.directive)
        return kind_of(line.text) == "end-do" and any(not opener.directive for opener in self.enclosing)

    def is_open(self, end: Directive) -> bool:
        """Whether an `end` directive closes one that was opened inside the innermost loop."""
        for opener in reversed(self.enclosing):
            if not opener.directive:
                break
            if opener.directive.name == end.name:
                return True
        return False

    def statement(self, line: Line) -> Body:
        if line.directive or kind_of(line.text) in ("do", "while", "concurrent"):
            return self.nested(line)
        return (Action(line.number, UNMODELLED),)

    def nested(self, line: Line) -> Body:
        self.enclosing.append(line)
        made = super().statement(line)
        self.enclosing.pop()
        return made

    def loop_around(self, body: Body, line: Line, header: str) -> Statement:
        with suppress(Malformed):
            return super().loop_around(body, line, header)
        variable = header.partition("=")[0] if kind_of(line.text) == "do" else ""
        return Do(line.number, variable, body)

    def construct(self, line: Line, directive: Directive) -> Construct:
        made = super().construct(line, directive)
        # Its `end` may follow a labelled statement that also ends the loops around it.
        last = self.position - 1
        while last and self.lines[last].directive:
            last -= 1
        self.last_label = self.lines[last].label
        return made

    def region(self, directive: Directive) -> Body:
        return self.sequence(self.innermost_label())

    def innermost_label(self) -> str:
        """The label that ends the innermost loop, and so any region inside it that has lost its `end`."""
        loops = [opener for opener in self.enclosing if not opener.directive]
        return split_do(loops[-1].text)[0] if loops else ""

    def governed(self, count: int) -> Body:
        body: Body = ()
        while count and (line := self.peek()) and not self.ends_sequence(line):
            made = self.next_statement()
            body += made
            # A directive with no statements of its own, such as `unroll`, does not count.
            if made and (not isinstance(made[0], Construct) or made[0].body):
                count -= 1
        return body
