"""Compares `common`, `equivalence`, `namelist`, `data` and `format` statements, and any that are not modelled."""

import re
from collections.abc import Iterator
from itertools import groupby

from psybuild.fortran.lexing.encoding import decode, readable
from psybuild.fortran.lexing.keywords import ATTRIBUTES, TYPE
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import NAME, Malformed, mask_brackets, split, squeeze
from psybuild.fortran.parsing.declarations import USE
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program.scopes.constants import constant_text
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.normal import normal_expression
from psybuild.verify.meaning.specification.differences import (
    PERHAPS,
    SAME,
    SURELY,
    Difference,
    Entries,
    Entry,
    compare_values,
)

# The statements that are understood. Any other must keep its text.
_MODELLED = re.compile(
    rf"(?:{TYPE}|{ATTRIBUTES}|enumerator|import|common|namelist|equivalence|automatic|static).*"
    r"|(?:parameter|format)\( *\)|endenum"
)
# Statements that the reader reads only in part: cobounds, Cray pointers, a kind beside a name's own length, and so on.
_PARTLY_READ = re.compile(
    r"[^=]*\[.*|pointer\(.*|import,.*|(?:save|bind\().*/.*|use,non_intrinsic.*|character\(.*\*(?<!::\*)[\d(].*"
)


def unmodelled(text: str) -> bool:
    shape = mask_brackets(text)
    if text.startswith(("enum,", "data")):
        return text != "enum,bind(c)" and not shape.endswith("/")
    if text.startswith("implicit"):
        return not re.fullmatch(rf"implicit(?:none(?:\( *\))?|(?:{TYPE}(?:\( *\)|\*\d+|\*\( *\))?\( *\),?)+)", shape)
    if shape.startswith("character(") and "kind=" not in text:
        return "[" in shape.partition("=")[0]
    return bool(_PARTLY_READ.fullmatch(shape)) or not (USE.fullmatch(text) or _MODELLED.fullmatch(shape))


def keep_text(entries: Entries, line: Line) -> None:
    """Add an entry that requires an unmodelled statement to keep its text."""
    text = squeeze(line.source.text) if line.text.startswith("include") else line.text
    shown = re.sub(r"'([0-9a-f]*)'", lambda found: repr(readable(decode(bytes.fromhex(found[1])))), text)
    entries[f"the statement `{shown.replace('::', ' ')}`, which is not modelled,"] = Entry(True, line.number, "", False)


def entries_of(scope: Scope) -> Entries:
    declared = scope.declarations
    entries = Entries()
    lines = [line for line in scope.unit.specification if line.text]
    for line in lines:
        if line.text.startswith(("save", "bind(")) and "/" in mask_brackets(line.text):
            _add_block_attributes(entries, line)
        elif unmodelled(line.text):
            keep_text(entries, line)
    for line in scope.unit.strays:
        if line.text.startswith("include"):
            keep_text(entries, line)

    def line_of(keyword: str, name: str) -> int:
        found = (line.number for line in lines if line.text.startswith(keyword) and name in line.text)
        return next(found, scope.unit.line)

    for block, members in declared.commons.items():
        entries[f"the common block {block}"] = Entry(members, line_of("common", members[0]), block)
    for group, members in declared.namelists.items():
        entries[f"the namelist '{group}'"] = Entry(members, line_of("namelist", f"/{group}/"), group)
    for objects, line in _equivalences(lines, scope):
        name = min((each[0] for each in objects), default="")
        what = f"the equivalence of '{name}'"
        entries[what] = Entry({objects, *_as_set(entries.get(what))}, line.number, name)
    return entries


def _add_block_attributes(entries: Entries, line: Line) -> None:
    """Enter the common blocks that a `save` or `bind` statement names."""
    found = re.search(r"^save|\)", mask_brackets(line.text))
    assert found
    attribute = line.text[: found.end()]
    for block in re.findall(r"/[\w$]*/", line.text[found.end() :]):
        what = f"the {attribute[:4]} attribute of the common block {block}"
        entries[what] = Entry(attribute, line.number, block, attribute != "save")


def _as_set(entry: Entry | None) -> set[object]:
    return entry.value if entry and isinstance(entry.value, set) else set()


def _equivalences(lines: list[Line], scope: Scope) -> list[tuple[frozenset[tuple[str, object]], Line]]:
    """The equivalence groups, each with its line. Groups with an object in common are merged."""
    groups: list[tuple[frozenset[tuple[str, object]], Line]] = []
    for line in (line for line in lines if line.text.startswith("equivalence")):
        for group in split(line.text[11:]):
            objects = frozenset((item.partition("(")[0], _object(item, scope)) for item in split(group[1:-1]))
            overlapping = [other for other, _ in groups if other & objects]
            objects = objects.union(*overlapping)
            groups = [(other, where) for other, where in groups if not other & objects]
            groups.append((objects, line))
    return groups


def _object(text: str, scope: Scope) -> object:
    name, _, subscripts = text.partition("(")
    numbers = [constant_text(each, scope) for each in split(subscripts[:-1])] if name and ")(" not in text else [None]
    if not name:
        return text or tuple(numbers)
    if None not in numbers:
        return tuple(numbers)
    try:
        return normal_expression(parse_expression(text))
    except Malformed:
        return text


Values = list[tuple[str, str]]  # each with its repeat count


def _data(scope: Scope) -> dict[str, tuple[Values, int]]:
    """The values and lines of `data` statements, by object. Leading objects that take one value are split off."""
    found = {}
    for line in (line for line in scope.unit.specification if line.text.startswith("data")):
        pieces = split(line.text[4:], "/")
        for names, listed in zip(pieces[::2], pieces[1::2], strict=False):
            objects = split(names.lstrip(","))
            values = _values(listed, scope)
            while len(objects) > 1 and values and values[0][0].isdigit() and _is_scalar(objects[0], scope):
                count, value = values.pop(0)
                found[objects.pop(0)] = [("1", value)], line.number
                if int(count) > 1:
                    values.insert(0, (str(int(count) - 1), value))
            found[",".join(objects)] = values, line.number
    return found


def _is_scalar(item: str, scope: Scope) -> bool:
    symbol = scope.declarations.symbols.get(item.partition("(")[0])
    return bool(symbol and ("(" in item or not symbol.shape)) and ":" not in item and "%" not in item


def _values(text: str, scope: Scope) -> Values:
    found: Values = []
    pairs = (["1", *split(item, "*")][-2:] for item in split(text))
    for value, same in groupby(pairs, key=lambda pair: pair[1]):
        counts = [pair[0] for pair in same]
        numbers = [constant_text(count, scope) for count in counts]
        found.append(("+".join(counts) if None in numbers else str(sum(filter(None, numbers))), value))
    return found


def compare_data(old: Scope, new: Scope) -> Iterator[Difference]:
    """Compare `data` statements. A scalar may get the same value from an initialiser in the other text instead."""
    was = _data(old)
    now = _data(new)
    for ours, theirs, scope in ((was, now, old), (now, was, new)):
        for name in theirs.keys() - ours.keys():
            if (symbol := scope.declarations.symbols.get(name)) and symbol.initial:
                ours[name] = _values(symbol.initial, scope), symbol.line
    for objects in {**was, **now}:
        name = next(iter(re.findall(NAME, objects)), "")
        before, original_line = was.get(objects, ([], 0))
        after, line = now.get(objects, ([], 0))
        if degree := _compare_lists(before, after, old, new) if before and after else PERHAPS:
            message = f"the data for '{name}' is not the original's"
            yield Difference(name, message, degree == SURELY, line, original_line)


def _compare_lists(was: Values, now: Values, old: Scope, new: Scope) -> int:
    if not all(count.isdigit() for count, _ in (*was, *now)):
        return SAME if was == now else PERHAPS
    ours = [(int(count), value) for count, value in reversed(was)]
    theirs = [(int(count), value) for count, value in reversed(now)]
    found = SAME
    while ours and theirs:
        left, before = ours.pop()
        right, after = theirs.pop()
        found = max(found, compare_values(before, after, old, new))
        if left > right:
            ours.append((left - right, before))
        elif right > left:
            theirs.append((right - left, after))
    return max(found, PERHAPS) if ours or theirs else found


def _formats(scope: Scope) -> dict[str, Line]:
    return {line.label: line for line in scope.unit.specification if line.text.startswith("format(")}


def compare_formats(old: Scope, new: Scope) -> Iterator[Difference]:
    was = _formats(old)
    now = _formats(new)
    for label, line in was.items():
        if label not in now:
            if any(re.search(rf"(?:print|read|,|fmt=)0*{label}\b", each.text) for each in new.unit.lines):
                yield Difference("", f"format {label} is dropped", True, 0, line.number)
        elif _descriptors(line.text) != _descriptors(now[label].text):
            sure = not re.search(r"\dh", re.sub("'[0-9a-f]*'", "", line.text))
            yield Difference("", f"format {label} is not the original's", sure, now[label].number, line.number)


def _descriptors(text: str) -> str:
    """A format's text without its commas, except those between two digits, which alone matter."""
    return re.sub(r"(?<!\d),|,(?!\d)", "", text)
