"""Free- or fixed-form text as statements. Nothing here fails: what is not Fortran gives statements nobody knows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_SPECIAL = re.compile(r"""[!'";]""")
_BRACKET = re.compile(r"([][()])")
_FREE_SENTINEL = re.compile(r"\s*!\$(omp|acc)\b&?", re.IGNORECASE)
_FIXED_SENTINEL = re.compile(r"[c*!]\$(omp|acc)(.?)", re.IGNORECASE)
_LABEL = re.compile(r"\d+")

_Piece = tuple[int, str, bool]  # line number, text, whether it continues the piece before


@dataclass(frozen=True, slots=True)
class Statement:
    first: int
    last: int
    text: str  # joined, with no comments and with empty strings
    code: str  # the same in lower case, with no blanks and no label; a directive starts with ! and cpp with #
    label: int = 0


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def split_lines(text: str) -> list[str]:
    """As compilers count them: `str.splitlines` would also break at a form feed."""
    lines = re.split(r"\r\n|\n|\r", text)
    return lines[:-1] if not lines[-1] else lines


def is_fixed_form(name: str) -> bool:
    return name.lower().endswith((".f", ".for", ".ftn", ".f77", ".fpp"))


def flat(code: str) -> str:
    """With the insides of brackets left out: `a(i,j)=f(g(x))` gives `a()=f()`."""
    kept, depth = [], 0
    for part in _BRACKET.split(code):
        depth -= part in (")", "]") and depth > 0
        if not depth:
            kept.append(part)
        depth += part in ("(", "[")
    return "".join(kept)


def split_list(code: str, separator: str = ",") -> list[str]:
    """Split where no bracket is open."""
    parts, depth = [""], 0
    for part in _BRACKET.split(code):
        depth += (part in ("(", "[")) - (part in (")", "]"))
        head, *rest = part.split(separator) if depth <= 0 else (part,)
        parts[-1] += head
        parts += rest
    return parts


def bracketed(code: str, start: int = 0) -> tuple[str, int]:
    """What the first brackets from `start` hold, and where the rest begins."""
    opened, depth = code.find("(", start), 0
    for bracket in _BRACKET.finditer(code, max(opened, 0)):
        depth += 1 if bracket[0] in "([" else -1
        if depth == 0:
            return code[opened + 1 : bracket.start()], bracket.end()
    return "", len(code)


def statements(lines: list[str], fixed: bool = False) -> list[Statement]:
    found: list[Statement] = []
    text, first, last, quote = "", 0, 0, ""

    def close() -> None:
        nonlocal text
        code = "".join(text.split()).lower()
        label = _LABEL.match(code)
        if code:
            number = int(label[0][:9]) if label else 0
            found.append(Statement(first, last, " ".join(text.split()), code[label.end() if label else 0 :], number))
        text = ""

    for number, piece, continues in _fixed(lines) if fixed else _free(lines):
        if not continues:
            close()
            first, quote = number, ""
        last = number
        if piece.startswith("#") and not continues:
            text = piece
            continue
        if piece.startswith("!$") and not continues:
            text, piece = "!$", piece[2:]
        parts, quote = _without_strings(piece, quote)
        for index, part in enumerate(parts):
            if index:
                close()
                first = number
            text += part.rstrip().removesuffix("&") if part.rstrip().endswith("&") else part
    close()
    return found


def _without_strings(piece: str, quote: str) -> tuple[list[str], str]:
    """The statements on one line, and the quotation mark that is still open at its end."""
    parts, at = [""], 0
    while True:
        if quote:
            end = piece.find(quote, at)
            if end < 0:
                return parts, quote
            parts[-1], at, quote = parts[-1] + "'", end + 1, ""
        special = _SPECIAL.search(piece, at)
        parts[-1] += piece[at : special.start() if special else None]
        if not special or special[0] == "!":
            return parts, ""
        at = special.end()
        if special[0] == ";":
            parts.append("")
        else:
            parts[-1], quote = parts[-1] + "'", special[0]


def _free(lines: list[str]) -> Iterator[_Piece]:
    open_statement = open_directive = False
    quote = ""
    for number, line in enumerate(lines, 1):
        piece = line.strip()
        if piece.startswith("#"):
            if not open_statement and not open_directive:
                yield number, piece, False
        elif piece.startswith("!"):
            if (sentinel := _FREE_SENTINEL.match(line)) and not open_statement:
                rest = line[sentinel.end() :].partition("!")[0].rstrip()
                yield number, rest if open_directive else f"!${sentinel[1]}{rest}", open_directive
                open_directive = rest.endswith("&")
        elif piece:
            if open_statement:
                piece = piece[1:] if piece.startswith("&") else " " + piece
            yield number, piece, open_statement
            open_directive = False
            if "&" in piece:
                parts, quote = _without_strings(piece, quote)
                open_statement = (piece if quote else parts[-1]).rstrip().endswith("&")
            else:
                open_statement = False
            quote = quote if open_statement else ""


def _fixed(lines: list[str]) -> Iterator[_Piece]:
    for number, line in enumerate(lines, 1):
        if sentinel := _FIXED_SENTINEL.match(line):
            continues = sentinel[2] not in " \t0"
            yield number, line[6:] if continues else f"!${sentinel[1]} {line[6:]}", continues
        elif line.startswith("#"):
            yield number, line, False
        elif line.strip() and line[0] not in "cCdD*!" and not re.match(r"(?! {5}!)\s*!", line):
            if tabbed := re.match(r"([ \d]{0,5})\t([1-9]?)", line):
                line = tabbed[1].ljust(5) + (tabbed[2] or " ") + line[tabbed.end() :]
            # The permitted width is a compiler flag, so only what looks like a card's sequence number is dropped.
            line = line[:72] if re.fullmatch(r"[A-Za-z ]*\d+\s*", line[72:]) and line[71] == " " else line
            continues = line[5:6] not in ("", " ", "0")
            yield number, line[6:] if continues else f"{line[:5]} {line[6:]}", continues
