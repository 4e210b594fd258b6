"""What a specification part says about each name. Bounds and initial values stay text until they are needed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from psybuild.fortran.lexing.source import Line, unreadable
from psybuild.fortran.lexing.text import NAME, Malformed, generic_name, mask_brackets, split
from psybuild.fortran.parsing.entities import Entity, entities_of, entity_list, groups, type_and_kind

USE = re.compile(rf"use(?:,(\w+))?(?:::)?({NAME})(?:,(only:)?(.*))?")


@dataclass
class Symbol:
    name: str
    line: int = 0
    type: str = ""  # "integer", "real", "type" and so on; empty if it is implicit
    typed: bool = False  # whether the type is declared; if not, it is filled in on first use
    kind: str = ""  # what follows the type: its kind or length, or the name of a derived type or an interface
    shape: tuple[str, ...] = ()
    attributes: frozenset[str] = frozenset()  # with intents spelt "intent(in)"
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


def character_length(symbol: Symbol) -> str:
    """The length of a character symbol, however it is spelt: an expression, `*` or `:`."""
    length = symbol.kind.removeprefix("len=")
    return "*" if length in ("*", "*(*)") else length.removeprefix("*") or "1"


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


def _read(found: Declarations, text: str, line: int) -> None:
    if (entities := entities_of(text)) is not None:
        _declare(found, entities, line)
    elif use := USE.fullmatch(text):
        _use(found, use[2], split(use[4] or ""), only=bool(use[3]))
    elif text == "save":
        found.save_all = True
    elif text.startswith("implicit"):
        _implicit(found, text[8:])
    elif text.startswith("namelist"):
        for group, members in groups(text[8:]):
            found.namelists.setdefault(group, []).extend(filter(None, split(members)))
    elif text.startswith("equivalence"):
        for group in split(text[11:]):
            _equivalence(found, split(group[1:-1]), line)
    elif text.startswith("data"):
        _data(found, text[4:], line)
    elif text.startswith("pointer("):
        _cray_pointers(found, text[7:], line)
    elif text.startswith(("public", "private")):
        access = "public" if text.startswith("public") else "private"
        names = split(text[len(access) :].removeprefix("::")) or [""]
        found.access |= dict.fromkeys(map(generic_name, names), access)
    elif text.startswith("enum,"):
        found.next_enumerator = "0"
    elif text.startswith(("include", "#include")):
        found.incomplete = True


def _declare(found: Declarations, entities: Iterable[Entity], line: int) -> None:
    symbols = found.symbols
    for name, type_name, kind, shape, attributes, initial, common, access, is_enumerator in entities:
        if (symbol := symbols.get(name)) is None:
            symbol = Symbol(name, line, type_name, bool(type_name), kind, shape, attributes, initial, common)
            symbols[name] = symbol
        else:
            if type_name:
                symbol.type = type_name
                symbol.typed = True
            if attributes:
                symbol.attributes |= attributes
            symbol.kind = kind or symbol.kind
            symbol.shape = shape or symbol.shape
            symbol.initial = initial or symbol.initial
            symbol.common = common or symbol.common
        if common:
            found.commons.setdefault(common, []).append(name)
        if access:
            found.access[name] = access
        if is_enumerator:
            symbol.initial = symbol.initial or found.next_enumerator
            found.next_enumerator = f"{name}+1"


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


def _implicit(found: Declarations, text: str) -> None:
    if text.startswith("none"):
        found.implicit_none = found.implicit_none or text != "none(external)"
        return
    for item in split(text):
        opening = mask_brackets(item).rfind("(")
        if opening <= 0:
            continue
        for letters in item[opening + 1 : -1].split(","):
            span = range(ord(letters[:1] or "z"), ord(letters[-1:] or "a") + 1)
            found.implicit |= dict.fromkeys(map(chr, span), type_and_kind(item[:opening]))


def _cray_pointers(found: Declarations, text: str, line: int) -> None:
    for pair in split(text):
        name, _, pointee = pair[1:-1].partition(",")
        address = found.symbol(name, line)
        address.type = address.type or "integer"
        _declare(found, entity_list(pointee, ["cray"]), line)


def _equivalence(found: Declarations, members: list[str], line: int) -> None:
    found.equated.append(members)
    names = {member.partition("(")[0] for member in members}
    for name in sorted(names):
        found.symbol(name, line).attributes |= {"equivalence"}
    joined = names.union(*(group for group in found.equivalences if group & names))
    found.equivalences = [*(group for group in found.equivalences if not group & names), joined]


def _data(found: Declarations, text: str, line: int) -> None:
    for objects in split(text, "/")[::2]:  # lists of objects and of values take turns
        for item in split(objects):
            for name in _initialised(item):
                found.symbol(name, line).attributes |= {"save", "data"}


def _initialised(item: str) -> list[str]:
    """The variables in an item of a `data` statement, which may be an implied do."""
    if not item.startswith("("):
        return re.findall(rf"^{NAME}", item)
    names = []
    for inner in split(item[1:-1]):
        if "=" in mask_brackets(inner):  # the loop's control
            break
        names += _initialised(inner)
    return names
