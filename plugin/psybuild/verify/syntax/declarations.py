"""What a specification part says about each name. Bounds and initial values stay text until they are needed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from psybuild.verify.syntax.keywords import ATTRIBUTES, TYPE
from psybuild.verify.syntax.source import Line, reading
from psybuild.verify.syntax.text import NAME, bracketed, outline, split

_TYPED = re.compile(rf"({TYPE}|enumerator)(\( *\)|\*\d+|\*\( *\))?")
_ATTRIBUTE = re.compile(rf"(?:{ATTRIBUTES})(?:(?<=intent)\( *\)|(?<=bind)\( *\))?")
_USE = re.compile(rf"use(?:,\w+)?(?:::)?({NAME})(?:,(only:)?(.*))?")
_ENTITY = re.compile(rf"({NAME})(\( *\))?(?:\[ *\])?(?P<length>\*\d+|\*\( *\))?(?:=>?(.+)|/(.+)/)?")


@dataclass
class Symbol:
    name: str
    line: int = 0
    type: str = ""  # "integer", "real", "type" and so on; empty if it is implicit
    typed: bool = False  # a declaration gives the type, which is otherwise filled in on first use
    kind: str = ""  # what follows the type in brackets: its kind, or the name of a derived type
    shape: tuple[str, ...] = ()
    attributes: set[str] = field(default_factory=set)  # with intents spelt "intent(in)"
    initial: str = ""
    common: str = ""  # the block and the position in it


@dataclass
class Declarations:
    symbols: dict[str, Symbol] = field(default_factory=dict)
    imports: dict[str, tuple[str, str]] = field(default_factory=dict)  # local name to module and name there
    wildcards: list[str] = field(default_factory=list)
    threadprivate: set[str] = field(default_factory=set)  # names, and common blocks as "/name/"
    save_all: bool = False
    incomplete: bool = False  # an included file may declare more

    def symbol(self, name: str, line: int) -> Symbol:
        return self.symbols.setdefault(name, Symbol(name, line))


def read_declarations(lines: Iterable[Line]) -> Declarations:
    found = Declarations()
    for line in lines:
        if not line.directive:
            with reading(line.number):
                _read(found, line.text, line.number)
        elif line.directive.has("threadprivate"):
            found.threadprivate.update(line.directive.items(""))
    return found


def _read(found: Declarations, text: str, line: int) -> None:
    if use := _USE.fullmatch(text):
        for item in split(use[3] or ""):
            local, _, remote = item.partition("=>")
            found.imports[local] = (use[1], remote or local)
        if not use[2]:
            found.wildcards.append(use[1])
    elif typed := _TYPED.match(outline(text)):
        *listed, entities = split(text[typed.end() :], "::") or [""]
        attributes = split(listed[0])[1:] if listed else []
        attributes += {"enumerator": ["parameter"], "procedure": ["external"], "class": ["class"]}.get(typed[1], [])
        kind = text[typed.end(1) : typed.end()].removeprefix("(").removesuffix(")").removeprefix("kind=")
        for symbol in _entities(found, entities, attributes, line, kind):
            symbol.type = {"enumerator": "integer", "class": "type"}.get(typed[1], typed[1])
            symbol.typed = True
    elif text == "save":
        found.save_all = True
    elif text.startswith("parameter("):
        _entities(found, bracketed(text)[0], ["parameter"], line)
    elif text.startswith("common"):
        pieces = split(text[6:] if text[6:7] == "/" else f"//{text[6:]}", "/")
        for block, members in zip(pieces[1::2], pieces[2::2], strict=False):
            for symbol in _entities(found, members, [], line):
                position = sum(other.common.startswith(f"/{block}/") for other in found.symbols.values())
                symbol.common = f"/{block}/{position}"
    elif text.startswith("equivalence"):
        for group in split(text[11:]):
            for member in split(group[1:-1]):
                found.symbol(member.partition("(")[0], line).attributes.add("equivalence")
    elif text.startswith("data"):
        for item in (item for names in split(text[4:], "/")[::2] for item in split(names)):
            if name := re.search(NAME, item):
                found.symbol(name[0], line).attributes |= {"save", "data"}
    elif text.startswith(("include", "#include")):
        found.incomplete = True
    elif (attribute := _ATTRIBUTE.match(outline(text))) and not text.startswith(("public", "private", "intrinsic")):
        _entities(found, text[attribute.end() :].removeprefix("::"), [text[: attribute.end()]], line)


def _entities(found: Declarations, text: str, attributes: list[str], line: int, kind: str = "") -> list[Symbol]:
    shape = next((bracketed(item)[0] for item in attributes if item.startswith("dimension(")), "")
    symbols = []
    for item in split(text):
        if entity := _ENTITY.fullmatch(outline(item)):
            symbol = found.symbol(entity[1], line)
            symbol.attributes.update(name for name in attributes if not name.startswith("dimension"))
            symbol.shape = tuple(split(bracketed(item)[0] if entity[2] else shape)) or symbol.shape
            symbol.kind = item[slice(*entity.span("length"))] if entity["length"] else kind or symbol.kind
            if entity[4] or entity[5]:
                symbol.initial = item[slice(*entity.span(4 if entity[4] else 5))]
            symbols.append(symbol)
    return symbols
