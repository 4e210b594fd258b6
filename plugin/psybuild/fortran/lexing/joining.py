"""Physical lines to statements, in either source form. Nothing here fails: what is not Fortran is joined too."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from psybuild.fortran.lexing import columns
from psybuild.fortran.lexing.encoding import without_byte_order_mark
from psybuild.fortran.lexing.literals import MAY_BE_HOLLERITH, Scanner

CODE = "code"
PRAGMA = "pragma"
PREPROCESSOR = "preprocessor"

SENTINEL = {False: re.compile(r"\s*!\$(omp|acc)(.*)", re.I), True: re.compile(r"[!c*]\$(omp|acc)(.*)", re.I)}
_VENDOR = r"(?:(?:dir|dec|gcc|pgi|nvf|fpp)\$|\$(?:cuf|pgi|nvf)\b|ibm\*|ocl\s)"
_PRAGMA = {False: re.compile(rf"\s*!({_VENDOR}.*)", re.I), True: re.compile(rf"(?:\s*!|[c*])({_VENDOR}.*)", re.I)}

# A blank line, or a comment that is surely no directive. Most lines of a model are, once its headers are expanded.
_IDLE = {
    False: re.compile(rf"\s*(?:$|!(?!\$|{_VENDOR}))", re.I),
    True: re.compile(rf"\s*$|[!c*](?!\$|{_VENDOR})", re.I),
}
# A fixed-form line with no label, and nothing that the scanner or the rules for columns would act on.
_SIMPLE_CARD = re.compile(r" {5}[ &](?=.{1,66}$) *[\w(),=*/+-][-+*/=<>():,.%\w ]*", re.ASCII)


class Joined(NamedTuple):
    """One statement, directive or preprocessor line."""

    first: int  # the numbers of its first and last physical lines
    last: int
    kind: str  # CODE, PRAGMA for a compiler's own directive, PREPROCESSOR, "omp" or "acc"
    text: str  # with no comment, continuation mark or sentinel; code keeps its label
    conditional: bool = False  # it starts behind the `!$` sentinel
    leads: bool = True  # no other statement comes before it on its first line
    trails: bool = True  # no other statement comes after it on its last line
    wide: bool = False  # a fixed-form directive that runs past column 72
    hollerith: bool = False  # `text` may have a character literal where the source has such a constant


def physical_lines(text: str) -> list[str]:
    """Split text into lines as compilers do. `str.splitlines` would also break at a form feed."""
    text = without_byte_order_mark(text).rstrip("\x1a")
    lines = re.split(r"\r\n|\r|\n", text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]


def join_lines(
    lines: Sequence[str], fixed_form: bool, conditional: bool = True, hollerith: bool = True
) -> list[Joined]:
    """Join physical lines into statements and directives, in the order of their first lines.

    Without `conditional`, lines behind `!$` are comments. With `hollerith`, Hollerith constants become literals.
    """
    joiner = _Joiner(fixed_form, hollerith)
    read = joiner.fixed if fixed_form else joiner.free
    is_idle = _IDLE[fixed_form].match
    for number, line in enumerate(lines, 1):
        if line and not is_idle(line):
            read(number, line, conditional)
    joiner.close()
    return sorted(joiner.found, key=itemgetter(0))


def outermost(joined: list[Joined]) -> Iterator[Joined]:
    """Drop the directives and preprocessor lines that stand between the lines of a continued statement."""
    reached = 0
    for line in joined:
        if line.first >= reached:
            reached = line.last
            yield line


def comments_in(rows: Sequence[str], fixed_form: bool) -> Iterator[tuple[int, str]]:
    """The comments in the rows of some statements, each as a comment line, with the index of its row."""
    joiner = _Joiner(fixed_form, hollerith=True)
    read = joiner.fixed if fixed_form else joiner.free
    for at, row in enumerate(physical_lines("".join(rows))):
        if not row.strip():
            continue
        joiner.scanner.comment = joiner.comment_line = ""
        read(at + 1, row, True)
        trailing = joiner.scanner.comment.lstrip("; \t")
        if joiner.comment_line or trailing:
            # The blank keeps a comment that starts with `!$` from becoming a directive.
            yield at, joiner.comment_line or f"! {trailing[1:].strip()}"


@lru_cache(maxsize=100_000)
def _is_simple_card(line: str) -> bool:
    return bool(_SIMPLE_CARD.fullmatch(line)) and not MAY_BE_HOLLERITH.search(line)


class _Joiner:
    def __init__(self, fixed_form: bool, hollerith: bool) -> None:
        self.fixed_form = fixed_form
        self.found: list[Joined] = []
        self.pieces: list[str] = []  # of the statement that is being read
        self.first = self.last = 0
        self.conditional = False
        self.leads = True
        self.scanner = Scanner(hollerith)
        self.width = 0  # of the last fixed-form line
        self.continued = False
        self.comment_line = ""  # the last that was met
        self.directive: int | None = None  # index in `found` of the directive that the next line may continue

    def free(self, number: int, line: str, conditional: bool) -> None:
        code = line.lstrip()
        behind_sentinel = False
        if code[0] == "!":
            if not (conditional and self.is_conditional(code)):
                self.comment(number, line)
                return
            code = code[2:].lstrip()
            behind_sentinel = True
            if code[:1] in ("", "!"):
                return
        elif code[0] == "#":
            self.found.append(Joined(number, number, PREPROCESSOR, code.rstrip()))
            return
        if not self.continued:
            self.start(number, behind_sentinel)
        elif code[0] == "&":
            code = code[1:]
            if code.lstrip()[:1] in ("", "" if self.scanner.in_literal else "!"):
                return  # PSyclone takes a lone `&` as both the leading and the trailing mark
        elif not self.scanner.quote:
            self.pieces.append(" ")
        self.scan(number, code)
        tail = self.pieces[-1].rstrip()
        self.continued = tail.endswith("&")
        if self.continued:
            self.pieces[-1] = tail[:-1]

    def is_conditional(self, comment: str) -> bool:
        """Whether a free-form comment is a `!$` line. A blank must follow the sentinel, except on a continuation."""
        if not comment.startswith("!$") or SENTINEL[False].match(comment):
            return False
        return comment[2:3].isspace() or (self.continued and (self.conditional or comment[2:3] == "&"))

    def fixed(self, number: int, line: str, conditional: bool) -> None:
        if not (self.scanner.quote or self.scanner.hollerith) and _is_simple_card(line):
            self.simple_card(number, line)
            return
        behind_sentinel = conditional and columns.is_conditional(line)
        line = columns.card("  " + line[2:] if behind_sentinel else line)
        if line[0] in "dD":  # a debug line: code or a comment, depending on a compiler flag
            self.found.append(Joined(number, number, PRAGMA, line.rstrip()))
            return
        if columns.is_comment(line):
            self.comment(number, line)
            return
        if line.lstrip()[0] == "#" and not line.startswith("     #"):
            self.found.append(Joined(number, number, PREPROCESSOR, line.strip()))
            return
        if not (columns.continues(line) and self.pieces):
            self.start(number, behind_sentinel)
            self.pieces.append(line[:5].replace(" ", "") + " ")
        elif self.scanner.in_literal:
            self.scan(number, " " * (columns.CARD_WIDTH - self.width))
        self.width = len(line)
        self.scan(number, line[6:])
        if not self.scanner.in_literal and (tail := self.pieces[-1].rstrip()).endswith("&"):
            self.pieces[-1] = tail[:-1]  # past the last column, for a compiler that reads the line as free form

    def simple_card(self, number: int, line: str) -> None:
        if line[5] == " " or not self.pieces:
            self.start(number, False)
            self.pieces.append(" ")
        self.last = number
        self.width = len(line)
        self.pieces.append(line[6:])

    def comment(self, number: int, line: str) -> None:
        self.comment_line = line
        if sentinel := SENTINEL[self.fixed_form].match(line):
            self.add_directive(number, sentinel[1].lower(), sentinel[2])
        elif pragma := _PRAGMA[self.fixed_form].match(line):
            self.found.append(Joined(number, number, PRAGMA, pragma[1].rstrip()))

    def add_directive(self, number: int, api: str, rest: str) -> None:
        """Start or continue a directive, given the text after its sentinel. A dangling `&` is kept."""
        before = self.found[self.directive] if self.directive is not None else None
        uncommented = rest.partition("!")[0]
        text = uncommented.rstrip()
        if self.fixed_form:
            continues = rest[:1] not in " \t0"
            text = " " + rest[1:].partition("!")[0].strip()
        elif continues := bool(before and before.text.endswith("&")):
            if text.lstrip().startswith("&") and text.strip() != "&":
                text = text.lstrip()[1:]
        elif re.match(r"[\w$]", rest):
            return  # a comment such as `!$accurate`
        wide = self.fixed_form and len(f"!${api}{uncommented}".rstrip(" &")) > columns.CARD_WIDTH
        if continues and before and self.directive is not None:
            text = before.text.removesuffix("&") + text
            self.found[self.directive] = before._replace(last=number, text=text, wide=wide or before.wide)
        else:
            self.directive = len(self.found)
            self.found.append(Joined(number, number, api, text.lstrip(), wide=wide))

    def start(self, number: int, conditional: bool) -> None:
        self.close()
        self.first = number
        self.conditional = conditional
        self.leads = True
        self.directive = None
        self.scanner.quote = ""
        self.scanner.hollerith = 0
        self.scanner.met_hollerith = False

    def close(self, trails: bool = True) -> None:
        if text := "".join(self.pieces).strip():
            hollerith = self.scanner.met_hollerith
            self.found.append(
                Joined(self.first, self.last, CODE, text, self.conditional, self.leads, trails, False, hollerith)
            )
        self.pieces = []

    def scan(self, number: int, code: str) -> None:
        self.last = number
        parts = self.scanner.split(code, self.pieces)
        self.pieces.append(parts[0])
        for part in parts[1:]:
            self.close(trails=False)
            self.first = number
            self.leads = False
            self.pieces = [part]
