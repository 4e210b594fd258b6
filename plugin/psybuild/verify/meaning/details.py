"""Compares the details of statements that the reader's trees omit because no dependence rests on them."""

import re
from collections.abc import Iterator

from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import NAME, bracketed, closing, mask_brackets, split
from psybuild.fortran.parsing.units import Unit
from psybuild.records.finding import NOT_PROVEN, Related
from psybuild.verify.checks.results import Results

_TYPE_SPEC = re.compile(rf"(?:\[|\(/)({NAME}(?:\([^()]*(?:\([^()]*\))?\)|\*\d+)?)::")
_COUNTER = re.compile(rf",({NAME})=(?![=>])")
_KEYWORD = re.compile(rf"({NAME})=(?![=>])")


def constructor_details(text: str) -> list[str]:
    """The type specifications of a statement's array constructors, and the mentions of its implied-do counters."""
    found = [re.sub("kind=|len=", "", spec) for spec in _TYPE_SPEC.findall(text)] if "::" in text else []
    return found + counters_in(text)


def counters_in(text: str) -> list[str]:
    """Each mention of the counter of an implied do, within that loop."""
    found: list[str] = []
    counters = set(_COUNTER.findall(text))
    for opening in re.finditer(r"(?<![\w%])\(", text) if counters else ():
        inside = text[opening.end() : closing(text, opening.start())]
        if _COUNTER.search(mask_brackets(inside)):
            found += [name for name in re.findall(NAME, inside) if name in counters]
    return found


def details_of(text: str) -> list[str]:
    kind = kind_of(text)
    if kind == "if":
        condition, action = bracketed(text)
        return constructor_details(condition) + details_of(action)
    if kind in ("unmodelled", "include") or (kind == "case" and not text.startswith("case")) or "%val(" in text:
        return [re.sub(r"(?<=\))\w+$|(?<=default)\w+$|kind=|len=", "", text)]
    if kind == "jump":
        return [text] if text.startswith("return") and text != "return" else []
    if kind in ("concurrent", "forall", "forall-block"):
        header, rest = bracketed(text)
        return split(header, "::")[:-1] + ([rest] if kind == "concurrent" and rest else constructor_details(rest))
    if kind == "block" and text != "block":
        return [text]
    found = constructor_details(text)
    if kind in ("transfer", "file", "allocation") and re.match(r"(?!print)[a-z]+\(", text):
        *spec, listed = split(bracketed(text)[0], "::") or [""]
        names = [key[1] for item in split(listed) if (key := _KEYWORD.match(item))]
        names = [name for name in names if name not in ("unit", "fmt", "nml")]
        if "asynchronous" in names:
            return [text]
        found += [re.sub("kind=|len=", "", each) for each in spec]
        if names:
            found.append(",".join(names))
    return found


def _of_unit(unit: Unit) -> Iterator[tuple[list[str], Line]]:
    for line in unit.lines:
        found = [line.source.text.partition("e")[2].strip()] if line.text == "include''" else details_of(line.text)
        if found:
            yield found, line


def check_details(old: Unit, new: Unit, results: Results) -> None:
    """Report a statement whose details are lost. The generated routine may have more, from inlined or new code."""
    left = _of_unit(new)
    for details, line in _of_unit(old):
        if not any(details == other for other, _ in left):
            message = "the keywords, types or counters of this statement are not kept"
            fix = "compare the two by hand"
            related = [Related(new.line, "the generated routine")]
            results.add("changed-statement", NOT_PROVEN, line.number, "", message, fix, new.line, related, True)
            return
