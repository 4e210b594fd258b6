"""What a specification part says about each name. Bounds and initial values stay text until they are needed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from psybuild.fortran.keywords import ATTRIBUTES, TYPE
from psybuild.fortran.source import Line, unreadable
from psybuild.fortran.text import NAME, Malformed, bracketed, generic_name, mask_brackets, split

_TYPED = re.compile(rf"({TYPE}|enumerator)(\( *\)|\*\d+|\*\( *\))?")
_ATTRIBUTE = re.compile(rf"(?:{ATTRIBUTES}|automatic|static)(?:(?<=intent)\( *\)|(?<=bind)\( *\))?")
USE = re.compile(rf"use(?:,(\w+))?(?:::)?({NAME})(?:,(only:)?(.*))?")
_ENTITY = re.compile(rf"({NAME})(\( *\))?(\[ *\])?(?P<length>\*\d+|\*\( *\))?(?:=>?(.+)|/(.+)/)?")
_IMPLIED = {"enumerator": ["parameter"], "procedure": ["external"], "class": ["class"]}
_TYPES = {"enumerator": "integer", "class": "type"}


@dataclass
class Symbol:
    name: str
    line: int = 0
    type: str = ""  # "integer", "real", "type" and so on; empty if it is implicit
    typed: bool = False  # whether the type is declared; if not, it is filled in on first use
    kind: str = ""  # what follows the type: its kind or length, or the name of a derived type or an interface
    shape: tuple[str, ...] = ()
    attributes: set[str] = field(default_factory=set)  # with intents spelt "intent(in)"
    initial: str = ""
    common: str = ""  # the block, as "/name/"


@dataclass
class Declarations:
    symbols: dict[str, Symbol] = field(default_factory=dict)
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)  # local name to module and name there
    # A generic name may come from several modules at once.
    more_imports: dict[str, list[tuple[str, str]]] = field(default_factory=dict)
    wildcards: list[str] = field(default_factory=list)  # modules that are used with no `only`
    renamed: set[tuple[str, str]] = field(default_factory=set)  # (module, name) pairs that a `use` renames
    access: dict[str, str] = field(default_factory=dict)  # "public" or "private", by name; the default is under ""
    implicit: dict[str, tuple[str, str]] = field(default_factory=dict)  # type and kind, by first letter
    implicit_none: bool = False
    commons: dict[str, list[str]] = field(default_factory=dict)
    equivalences: list[set[str]] = field(default_factory=list)  # no two of them have a name in common
    equated: list[list[str]] = field(default_factory=list)  # each group as it is written, with its subscripts
    namelists: dict[str, list[str]] = field(default_factory=dict)
    threadprivate: set[str] = field(default_factory=set)  # names, and common blocks as "/name/"
    save_all: bool = False
    incomplete: bool = False  # an included file may declare more
    next_enumerator: str = "0"

    def symbol(self, name: str, line: int) -> Symbol:
        return self.symbols.get(name) or self.symbols.setdefault(name, Symbol(name, line))


def read_declarations(lines: Iterable[Line], tolerant: bool = False) -> Declarations:
    """What the lines declare. If `tolerant`, the rest of a line that cannot be read is skipped."""
    found = Declarations()
    for line in lines:
        if not line.directive:
            try:
                _read(found, line.text, line.number)
            except Malformed as error:
                if not tolerant:
                    raise unreadable(error, line.number) from None
        elif line.directive.has("threadprivate"):
            found.threadprivate.update(line.directive.items(""))
    return found


def type_and_kind(text: str) -> tuple[str, str]:
    """The first type that the text spells out, and its kind, as in a function's prefix."""
    typed = _TYPED.search(mask_brackets(text))
    return (_TYPES.get(typed[1], typed[1]), _kind(text, typed)) if typed else ("", "")


def _kind(text: str, typed: re.Match[str]) -> str:
    kind = text[typed.end(1) : typed.end()]
    return (kind[1:-1] if kind.startswith("(") else kind).removeprefix("kind=")


def _read(found: Declarations, text: str, line: int) -> None:
    if use := USE.fullmatch(text):
        _use(found, use[2], split(use[4] or ""), only=bool(use[3]))
    elif typed := _TYPED.match(mask_brackets(text)):
        _typed(found, text, typed, line)
    elif text == "save":
        found.save_all = True
    elif text.startswith("parameter("):
        _entities(found, bracketed(text)[0], ["parameter"], line)
    elif text.startswith("implicit"):
        _implicit(found, text[8:])
    elif text.startswith("common"):
        for block, members in _groups(text[6:] if text[6:7] == "/" else f"//{text[6:]}"):
            for symbol in _entities(found, members, [], line):
                symbol.common = f"/{block}/"
                found.commons.setdefault(symbol.common, []).append(symbol.name)
    elif text.startswith("namelist"):
        for group, members in _groups(text[8:]):
            found.namelists.setdefault(group, []).extend(filter(None, split(members)))
    elif text.startswith("equivalence"):
        for group in split(text[11:]):
            found.equated.append(split(group[1:-1]))
            _equivalence(found, {member.partition("(")[0] for member in split(group[1:-1])}, line)
    elif text.startswith("data"):
        for item in (item for names in split(text[4:], "/")[::2] for item in split(names)):
            for name in _initialised(item):
                found.symbol(name, line).attributes |= {"save", "data"}
    elif text.startswith("pointer("):  # a Cray pointer
        for pair in split(text[7:]):
            address, _, pointee = pair[1:-1].partition(",")
            found.symbol(address, line).type = found.symbol(address, line).type or "integer"
            _entities(found, pointee, ["cray"], line)
    elif text.startswith(("public", "private")):
        access = "public" if text[1] == "u" else "private"
        names = split(text[len(access) :].removeprefix("::")) or [""]
        found.access |= dict.fromkeys(map(generic_name, names), access)
    elif text.startswith("enum,"):
        found.next_enumerator = "0"
    elif text.startswith(("include", "#include")):
        found.incomplete = True
    elif attribute := _ATTRIBUTE.match(mask_brackets(text)):
        _entities(found, text[attribute.end() :].removeprefix("::"), [text[: attribute.end()]], line)


def _use(found: Declarations, module: str, items: list[str], only: bool) -> None:
    for item in items:
        local, _, remote = map(generic_name, item.partition("=>"))
        source = (module, remote or local)
        if found.imports.setdefault(local, source) != source:
            found.more_imports.setdefault(local, []).append(source)
        if remote and remote != local:
            found.renamed.add(source)
    if not only:
        found.wildcards.append(module)


def _typed(found: Declarations, text: str, typed: re.Match[str], line: int) -> None:
    *listed, entities = split(text[typed.end() :], "::") or [""]
    attributes = (split(listed[0])[1:] if listed else []) + _IMPLIED.get(typed[1], [])
    name, kind = _TYPES.get(typed[1], typed[1]), _kind(text, typed)
    if name == "type" and _TYPED.fullmatch(mask_brackets(kind)):  # `type(real)`
        name, kind = type_and_kind(kind)
    for symbol in _entities(found, entities.removeprefix(","), attributes, line, kind):
        symbol.type, symbol.typed = name, True
        if typed[1] == "enumerator":
            symbol.initial = symbol.initial or found.next_enumerator
            found.next_enumerator = f"{symbol.name}+1"


def _implicit(found: Declarations, text: str) -> None:
    if text.startswith("none"):
        found.implicit_none = found.implicit_none or text != "none(external)"
        return
    for item in split(text):
        opening = mask_brackets(item).rfind("(")
        for letters in item[opening + 1 : -1].split(",") if opening > 0 else ():
            span = range(ord(letters[:1] or "z"), ord(letters[-1:] or "a") + 1)
            found.implicit |= dict.fromkeys(map(chr, span), type_and_kind(item[:opening]))


def _groups(text: str) -> Iterable[tuple[str, str]]:
    """Split `/a/ x, y /b/ z` into pairs of a group's name and its members."""
    pieces = split(text, "/")
    return zip(pieces[1::2], pieces[2::2], strict=False)


def _equivalence(found: Declarations, names: set[str], line: int) -> None:
    for name in sorted(names):
        found.symbol(name, line).attributes.add("equivalence")
    joined = names.union(*(group for group in found.equivalences if group & names))
    found.equivalences = [*(group for group in found.equivalences if not group & names), joined]


def _initialised(item: str) -> list[str]:
    """The variables in an item of a `data` statement, which may be an implied do."""
    if not item.startswith("("):
        return re.findall(rf"^{NAME}", item)
    inner = split(item[1:-1])
    count = next((at for at, each in enumerate(inner) if "=" in mask_brackets(each)), len(inner))
    return [name for each in inner[:count] for name in _initialised(each)]


def _entities(found: Declarations, text: str, attributes: list[str], line: int, kind: str = "") -> list[Symbol]:
    shape = next((bracketed(item)[0] for item in attributes if item.startswith("dimension(")), "")
    symbols = []
    for item in _items(text):
        if entity := _ENTITY.fullmatch(mask_brackets(item)):
            symbol = found.symbol(entity[1], line)
            symbol.attributes.update(name for name in attributes if not name.startswith("dimension"))
            symbol.attributes.update(["codimension"] if entity[3] else [], ["save"] if "static" in attributes else [])
            symbol.shape = tuple(split(bracketed(item)[0] if entity[2] else shape)) or symbol.shape
            symbol.kind = item[slice(*entity.span("length"))] if entity["length"] else kind or symbol.kind
            if entity[5] or entity[6]:
                symbol.initial = item[slice(*entity.span(5 if entity[5] else 6))]
            found.access.update((symbol.name, access) for access in ("public", "private") if access in attributes)
            symbols.append(symbol)
        elif item and not re.fullmatch(r"/[\w$]*/", item):  # a common block may be saved or bound
            raise Malformed(f"'{item[:60]}' is not a name that is being declared")
    return symbols


def _items(text: str) -> list[str]:
    """Split an entity list at its commas, except those in an old-style initial value such as `a(2) /1, 2/`."""
    items: list[str] = []
    for item in split(text):
        before = mask_brackets(items[-1]) if items and "/" in items[-1] else ""
        items += [f"{items.pop()},{item}"] if before.count("/") == 1 and "=" not in before else [item]
    return items
