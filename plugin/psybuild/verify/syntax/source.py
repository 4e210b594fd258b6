"""Source text to logical lines. fparser joins the Fortran; it takes sentinels for comments, so those are read here."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fparser.common import readfortran
from fparser.common.sourceinfo import FortranFormat

from psybuild.errors import UsageError
from psybuild.verify.syntax.directives import Directive, parse_directive
from psybuild.verify.syntax.text import Malformed, squeeze

MAX_LINES = 500_000
_SENTINEL = {False: re.compile(r"\s*!\$(omp|acc)(?![\w$])(.*)", re.I), True: re.compile(r"[!c*]\$(omp|acc)(.*)", re.I)}
_CONDITIONAL = {False: re.compile(r"(\s*)!\$(?=[\s&])"), True: re.compile(r"()[!c*]\$(?=[ \d]{3}|\t)", re.I)}
_INCLUDE = re.compile(r"""\s*include\s*['"]""", re.I)
_PREPROCESSOR = re.compile(r"\s*#\s*(\w*)")


@dataclass(frozen=True)
class Line:
    number: int
    text: str = ""  # squeezed; "#if" and the like for a preprocessor line
    label: str = ""
    name: str = ""  # of the construct that it opens
    conditional: bool = False  # behind the `!$` sentinel
    directive: Directive | None = None


@contextmanager
def reading(number: int) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise UsageError(f"cannot read this line: {error}", line=number) from None


def read_lines(text: str, fixed_form: bool) -> list[Line]:
    if "\0" in text:
        raise UsageError("this is not Fortran text: it holds NUL bytes; if it is UTF-16, save it as UTF-8")
    physical = re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff").rstrip("\x1a"))
    if len(physical) > MAX_LINES:
        raise UsageError(f"the file has {len(physical):,} lines, and the verifier reads at most {MAX_LINES:,}")
    physical = list(map(_columns, physical)) if fixed_form else physical
    lines = list(_directives(physical, fixed_form))
    conditional = set()
    for number, line in enumerate(physical, 1):
        if _SENTINEL[fixed_form].match(line):
            line = ""
        elif sentinel := _CONDITIONAL[fixed_form].match(line):
            conditional.add(number)
            line = f"{sentinel[1]}  {line[sentinel.end() :]}"
            line = _columns(line) if fixed_form else line
        if _INCLUDE.match(line):
            lines.append(Line(number, "include''"))
            line = ""
        elif (command := _PREPROCESSOR.match(line)) and not (fixed_form and line.startswith("     #")):
            if command[1].isalpha() and command[1] not in ("line", "pragma"):
                lines.append(Line(number, f"#{command[1]}"))
            line = ""
        comment = not fixed_form and line.lstrip().startswith("!")
        physical[number - 1] = "!" if comment else line
    lines += _statements("\n".join(physical) + "\n", fixed_form, conditional)
    return sorted(lines, key=lambda line: line.number)


def _columns(line: str) -> str:
    """Expand tab format, and drop a sequence number from columns 73 to 80."""
    line = re.sub(r"^\t([1-9])", r"     \1", line)
    line = re.sub(r"^([ \d]{0,5})\t", lambda label: label[1].ljust(6), line)
    return line[:72] if re.fullmatch(r".{71} [A-Za-z]{0,5} *\d{3,8}\s*", line) else line


def _statements(text: str, fixed_form: bool, conditional: set[int]) -> Iterator[Line]:
    reader = readfortran.FortranStringReader(text, include_dirs=[], ignore_comments=True)
    reader.set_format(FortranFormat(not fixed_form, False))
    try:
        while (item := reader.fifo_item.popleft() if reader.fifo_item else reader.get_source_item()) is not None:
            if not isinstance(item, readfortran.Line) or not item.line:
                continue
            if ";" in item.line:  # looking for this in every line is most of what iterating over the reader costs
                reader.put_item(item)
                item = next(reader)
            first = item.span[0]
            label = "" if item.label is None else str(item.label)
            with reading(first):
                hollerith = label and re.match(r"format\s*\(.*\dh", item.line, re.I)
                squeezed = squeeze(
                    re.sub(r"""['"()\[\]]""", "", item.line)[6:].join(("format(", ")")) if hollerith else item.line
                )
            yield Line(first, squeezed, label, (item.name or "").lower(), first in conditional)
    except (SystemExit, readfortran.FortranReaderError):
        raise UsageError("cannot read this line as Fortran", line=reader.linecount) from None


def _directives(physical: list[str], fixed_form: bool) -> Iterator[Line]:
    joined: list[tuple[int, str, str]] = []
    continued = False
    for number, line in enumerate(physical, 1):
        found = _SENTINEL[fixed_form].match(line)
        if not found:
            if continued and not fixed_form and line.strip()[:1] not in ("", "!", "#"):
                break
            continue
        text = found[2]
        if fixed_form:
            continued = bool(joined) and text[:1] not in " \t0"
            text = text[1:]
        text = text.partition("!")[0].strip()
        if continued:
            first, api, before = joined.pop()
            joined.append((first, api, f"{before} {text.strip('&')}"))
        else:
            joined.append((number, found[1].lower(), text.removesuffix("&")))
        continued = not fixed_form and text.endswith("&")
    if continued and not fixed_form:
        raise UsageError("the directive ends with '&', but no directive line continues it", line=joined[-1][0])
    for number, api, text in joined:
        if text.strip():
            with reading(number):
                yield Line(number, directive=parse_directive(api, text))
