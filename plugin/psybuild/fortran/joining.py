"""Physical lines to statements, in either source form. Nothing here fails: what is not Fortran is joined too."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

CODE, PRAGMA, PREPROCESSOR = "code", "pragma", "preprocessor"
CARD_WIDTH = 72

_SPECIAL = re.compile(r"""[!'";]""")
_SPECIAL_OR_HOLLERITH = re.compile(r"""[!'";]|(?<=[,(/=*])[ \t]*(\d{1,3})[hH]""")
_MAY_BE_HOLLERITH = re.compile(r"\d[hH]")
_HOLDS_HOLLERITH = re.compile(r"\s*\d+\s*format\s*\(", re.I)
_SENTINEL = {False: re.compile(r"\s*!\$(omp|acc)(?![\w$])(.*)", re.I), True: re.compile(r"[!c*]\$(omp|acc)(.*)", re.I)}
_CONDITIONAL = {False: re.compile(r"\s*!\$(?=[\s&])"), True: re.compile(r"[!c*]\$(?=[ \d]{3}|[ \d]{0,2}\t)", re.I)}
_VENDOR = r"(?:(?:dir|dec|gcc|pgi|nvf|fpp)\$|\$(?:cuf|pgi|nvf)\b|ibm\*|ocl\s)"
_PRAGMA = {False: re.compile(rf"\s*!({_VENDOR}.*)", re.I), True: re.compile(rf"(?:\s*!|[c*])({_VENDOR}.*)", re.I)}
_TAB_FORMAT = re.compile(r"([ \d]{0,5})\t([1-9]?)")
_SEQUENCE_NUMBER = re.compile(r".{71} [A-Za-z]{0,5} *\d{3,8}\s*")


class Joined(NamedTuple):
    """One statement, directive or preprocessor line."""

    first: int  # the numbers of its physical lines
    last: int
    kind: str  # CODE, PRAGMA for a compiler's own directive, PREPROCESSOR, "omp" or "acc"
    text: str  # with no comment, continuation mark or sentinel; code keeps its label
    conditional: bool = False  # it starts behind the `!$` sentinel
    leads: bool = True  # no other statement comes before it on its first line
    trails: bool = True  # nor after it on its last


def physical_lines(text: str) -> list[str]:
    """As compilers count them: `str.splitlines` would also break at a form feed."""
    text = text.removeprefix("\ufeff").rstrip("\x1a")
    lines = re.split(r"\r\n|\r|\n", text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]


def join_lines(lines: Sequence[str], fixed_form: bool, conditional: bool = True) -> list[Joined]:
    """In the order of their first lines. Without `conditional`, lines behind `!$` are comments."""
    joiner = _Joiner(fixed_form)
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            (joiner.fixed if fixed_form else joiner.free)(number, line, conditional)
    joiner.close()
    return sorted(joiner.found, key=lambda each: each.first)


def untabbed(line: str) -> str:
    """A fixed-form line in which a tab stands for the columns before the statement, with those columns."""
    tabbed = _TAB_FORMAT.match(line)
    return tabbed[1].ljust(5) + (tabbed[2] or " ") + line[tabbed.end() :] if tabbed else line


class _Joiner:
    def __init__(self, fixed_form: bool) -> None:
        self.fixed_form = fixed_form
        self.found: list[Joined] = []
        self.pieces: list[str] = []  # of the statement that is being read
        self.first = self.last = 0
        self.conditional, self.leads = False, True
        self.quote = ""  # that a character literal is waiting for
        self.hollerith = 0  # characters that one is waiting for
        self.width = 0  # of the last fixed-form line
        self.continued = False
        self.directive: int | None = None  # where in `found` the one is that the next line may continue

    def free(self, number: int, line: str, conditional: bool) -> None:
        code, behind_sentinel = line.lstrip(), False
        if code[0] == "!":
            if not (conditional and (sentinel := _CONDITIONAL[False].match(line))):
                return self.comment(number, line)
            code, behind_sentinel = line[sentinel.end() :].lstrip(), True
            if code[:1] in ("", "!"):
                return None
        elif code[0] == "#":
            return self.found.append(Joined(number, number, PREPROCESSOR, code.rstrip()))
        if not self.continued:
            self.start(number, behind_sentinel)
        elif code[0] == "&":
            code = code[1:]
        elif not self.quote:
            self.pieces.append(" ")
        self.scan(number, code)
        tail = self.pieces[-1].rstrip() if self.pieces else ""
        self.continued = tail.endswith("&")
        if self.continued:
            self.pieces[-1] = tail[:-1]
        return None

    def fixed(self, number: int, line: str, conditional: bool) -> None:
        # The width of a line is a compiler's flag, so only what looks like a card's sequence number is dropped.
        if len(line) > CARD_WIDTH and _SEQUENCE_NUMBER.fullmatch(line):
            line = line[:CARD_WIDTH]
        behind_sentinel = conditional and bool(_CONDITIONAL[True].match(line))
        if behind_sentinel:
            line = "  " + line[2:]
        elif line[0] in "dD":  # code or a comment, as a flag says
            return self.found.append(Joined(number, number, PRAGMA, line.rstrip()))
        line = untabbed(line) if "\t" in line else line
        mark = line.lstrip()[:1]
        if line[0] in "cC*" or not mark or (mark == "!" and not line.startswith("     !")):
            return self.comment(number, line)
        if mark == "#" and not line.startswith("     #"):
            return self.found.append(Joined(number, number, PREPROCESSOR, line.strip()))
        if line[5:6] in ("", " ", "0") or not self.pieces:
            self.start(number, behind_sentinel)
            self.pieces.append(line[:5].replace(" ", "") + " ")
        elif self.quote or self.hollerith:
            self.scan(number, " " * (CARD_WIDTH - self.width))
        self.width = len(line)
        return self.scan(number, line[6:])

    def comment(self, number: int, line: str) -> None:
        if sentinel := _SENTINEL[self.fixed_form].match(line):
            self.add_directive(number, sentinel[1].lower(), sentinel[2])
        elif pragma := _PRAGMA[self.fixed_form].match(line):
            self.found.append(Joined(number, number, PRAGMA, pragma[1].rstrip()))

    def add_directive(self, number: int, api: str, text: str) -> None:
        """One that ends with `&`, and is never continued, keeps that mark."""
        before = self.found[self.directive] if self.directive is not None else None
        if self.fixed_form:
            continues, text = text[:1] not in " \t0", text[1:]
        else:
            continues = bool(before and before.text.endswith("&"))
        text = text.partition("!")[0].strip()
        if continues and before and self.directive is not None:
            joined = f"{before.text.removesuffix('&')} {text.removeprefix('&')}"
            self.found[self.directive] = before._replace(last=number, text=joined)
        else:
            self.directive = len(self.found)
            self.found.append(Joined(number, number, api, text))

    def start(self, number: int, conditional: bool) -> None:
        self.close()
        self.first, self.conditional, self.leads = number, conditional, True
        self.quote, self.hollerith, self.directive = "", 0, None

    def close(self, trails: bool = True) -> None:
        if text := "".join(self.pieces).strip():
            self.found.append(Joined(self.first, self.last, CODE, text, self.conditional, self.leads, trails))
        self.pieces = []

    def scan(self, number: int, code: str) -> None:
        self.last = number
        if not (self.quote or self.hollerith or _SPECIAL.search(code) or self.may_hold_hollerith(code)):
            return self.pieces.append(code)
        for piece in self.split(code):
            if piece is None:
                self.close(trails=False)
                self.first, self.leads = number, False
            else:
                self.pieces.append(piece)
        return None

    def may_hold_hollerith(self, code: str) -> bool:
        if not _MAY_BE_HOLLERITH.search(code):
            return False
        return self.fixed_form or bool(_HOLDS_HOLLERITH.match("".join(self.pieces) + code))

    def split(self, code: str) -> Iterator[str | None]:
        """The code before any comment, with None for each `;`. A Hollerith constant becomes a character literal."""
        special, at = _SPECIAL_OR_HOLLERITH if self.may_hold_hollerith(code) else _SPECIAL, 0
        while at < len(code):
            if self.hollerith:
                taken = code[at : at + self.hollerith]
                self.hollerith, at = self.hollerith - len(taken), at + len(taken)
                yield taken.replace("'", "''") + "'" * (not self.hollerith)
            elif self.quote:
                end = code.find(self.quote, at) + 1
                self.quote = "" if end else self.quote
                yield code[at : end or None]
                at = end or len(code)
            elif not (found := special.search(code, at)):
                yield code[at:]
                return
            elif found[0] == "!" or (found[0] == ";" and code[found.end() :].lstrip("; \t")[:1] in ("", "!")):
                yield code[at : found.start()]
                return
            elif found[0] == ";":
                yield from (code[at : found.start()], None)
                at = found.end()
            elif found[0] in "'\"":
                yield code[at : found.end()]
                self.quote, at = found[0], found.end()
            elif code[found.start() - 1] == "*" and not re.match(r"[\s\d]*data", "".join(self.pieces) + code, re.I):
                yield code[at : found.end()]  # as in `real*8h`
                at = found.end()
            else:
                yield code[at : found.start()] + ("'" if int(found[1]) else "''")
                self.hollerith, at = int(found[1]), found.end()
