"""Telling code from character literals, Hollerith constants and comments, a line at a time."""

import re

_SPECIAL = re.compile(r"""[!'";]""")
# A Hollerith constant stands where an operand, or an item of a list, begins. An output list begins after a `)`.
_SPECIAL_OR_HOLLERITH = re.compile(r"""[!'";]|(?:(?<=[-+<>,()\[/=*])|(?<=[a-z]\.))[ \t]*(\d{1,3})h""", re.I)
MAY_BE_HOLLERITH = re.compile(r"\d[hH]")
_DATA = re.compile(r"[\s\d]*data", re.I)


class Scanner:
    """Scans the lines of one statement, keeping state because a literal may run on from one line to the next."""

    def __init__(self, reads_hollerith: bool = True) -> None:
        self.reads_hollerith = reads_hollerith
        self.quote = ""  # the closing quote of the character literal that is open
        self.hollerith = 0  # how many characters of an open Hollerith constant remain
        self.comment = ""  # the trailing comment of the last line scanned
        self.met_hollerith = False

    @property
    def in_literal(self) -> bool:
        return bool(self.quote or self.hollerith)

    def split(self, code: str, before: list[str]) -> list[str]:
        """The code before any comment, divided at each `;`. A Hollerith constant becomes a character literal.

        `before` is what the earlier lines of the statement gave.
        """
        self.comment = ""
        if self.reads_hollerith and MAY_BE_HOLLERITH.search(code):
            earlier = "".join(before).rstrip()
            return self._split(earlier + code, len(earlier), _SPECIAL_OR_HOLLERITH)
        if self.quote or self.hollerith or _SPECIAL.search(code):
            return self._split(code, 0, _SPECIAL)
        return [code]

    def _split(self, code: str, at: int, special: re.Pattern[str]) -> list[str]:
        parts = [""]
        while at < len(code):
            if self.hollerith:
                taken = code[at : at + self.hollerith]
                at += len(taken)
                self.hollerith -= len(taken)
                parts[-1] += taken.replace("'", "''")
                if not self.hollerith:
                    parts[-1] += "'"
            elif self.quote:
                closer = code.find(self.quote, at)
                if closer < 0:
                    parts[-1] += code[at:]
                    break
                parts[-1] += code[at : closer + 1]
                self.quote = ""
                at = closer + 1
            elif not (found := special.search(code, at)):
                parts[-1] += code[at:]
                break
            elif found[0] == "!" or (found[0] == ";" and code[found.end() :].lstrip("; \t")[:1] in ("", "!")):
                parts[-1] += code[at : found.start()]
                self.comment = code[found.start() :]
                break
            elif found[0] == ";":
                parts[-1] += code[at : found.start()]
                parts.append("")
                at = found.end()
            elif found[0] in "'\"":
                parts[-1] += code[at : found.end()]
                self.quote = found[0]
                at = found.end()
            elif code[found.start() - 1] == "*" and not _DATA.match(code):
                parts[-1] += code[at : found.end()]  # as in `real*8h`
                at = found.end()
            else:
                self.hollerith = int(found[1])
                self.met_hollerith = True
                parts[-1] += code[at : found.start()]
                parts[-1] += "'" if self.hollerith else "''"
                at = found.end()
        return parts
