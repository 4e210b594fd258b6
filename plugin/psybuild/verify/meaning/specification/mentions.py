"""The names that a unit uses, in its specification part and in its statements."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import NAME
from psybuild.fortran.parsing.declarations import Symbol, read_declarations
from psybuild.fortran.parsing.entities import type_and_kind
from psybuild.fortran.parsing.expression_parser import TOKEN
from psybuild.fortran.parsing.units import Unit
from psybuild.verify.meaning.details import counters_in
from psybuild.verify.meaning.specification.derived_types import read_definition

# How a name is used. MEMBER is in `data`, `equivalence` or `namelist`; LINK may refer to a later definition.
VALUE = "value"
APPLIED = "applied"
CALLED = "called"
TYPE_NAME = "type"
MEMBER = "member"
LINK = "link"

_KIND_SUFFIX = re.compile(r"(?:(?<![\w$])\d+|\.)(?:\d*[edq][-+]?\d+|\d*)_([a-z][\w$]*)")
_KIND_PREFIX = re.compile(r"(?<![\w$])([a-z][\w$]*)_'")
_TYPE_SPEC = re.compile(rf"(?:^typeis\(|^classis\()({NAME})\)|(?:allocate\(|\[|\(/)({NAME})::")
_DEFINED_OPERATOR = re.compile(r"\.[a-z]+\.")
_INTRINSIC_TYPES = ("integer", "real", "doubleprecision", "complex", "logical", "character")


class Mention(NamedTuple):
    name: str
    role: str
    line: int
    by: str = ""  # what is being declared


def in_text(text: str, line: int, by: str = "", role: str = VALUE) -> Iterator[Mention]:
    """Yield the names that the text of an expression, or of a list of them, mentions."""
    tokens = ["", *TOKEN.findall(text), "", ""]
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_name = token.isidentifier() and before != "%" and after != "="
        if is_name and not (token in _INTRINSIC_TYPES and after == ":"):
            yield Mention(token, APPLIED if after == "(" and role == VALUE else role, line, by)
    yield from (Mention(name, VALUE, line, by) for name in _KIND_SUFFIX.findall(text) + _KIND_PREFIX.findall(text))


def in_symbol(symbol: Symbol, is_component: bool = False) -> Iterator[Mention]:
    kind = symbol.kind
    if symbol.type in ("type", "procedure") and (found := re.match(NAME, kind)):
        ahead = symbol.type == "procedure" or (is_component and symbol.attributes & {"pointer", "allocatable"})
        if found[0] not in _INTRINSIC_TYPES:
            yield Mention(found[0], LINK if ahead else TYPE_NAME, symbol.line, symbol.name)
        kind = kind[found.end() :]
    for text in filter(None, (kind, *symbol.shape)):
        yield from in_text(text, symbol.line, symbol.name)
    if symbol.initial:
        yield from in_text(symbol.initial, symbol.line, symbol.name, LINK if "pointer" in symbol.attributes else VALUE)


@lru_cache(maxsize=20_000)
def declared_by(line: Line) -> tuple[Symbol, ...]:
    """The symbols that this one statement declares, with only the attributes that it gives them."""
    return tuple(read_declarations([line]).symbols.values()) if line.text else ()


def in_line(line: Line) -> Iterator[Mention]:
    if line.text.startswith(("data", "equivalence")):
        yield from in_text(re.sub("^data|^equivalence", "", line.text), line.number, role=MEMBER)
    elif line.text.startswith("namelist"):
        yield from in_text(re.sub(rf"/{NAME}/", ",", line.text[8:]), line.number, role=MEMBER)
    else:
        yield from (mention for symbol in declared_by(line) for mention in in_symbol(symbol))


def in_specification(unit: Unit) -> Iterator[Mention]:
    """Yield the names that a specification part mentions, apart from those in its interface bodies."""
    type_name, kind = type_and_kind(unit.prefix)
    yield from (each._replace(role=LINK) for each in in_symbol(Symbol("", unit.line, type_name, kind=kind)))
    for line in unit.specification:
        yield from in_line(line)
    for name, lines in unit.types.items():
        definition = read_definition(name, lines)
        own = (each for symbol in definition.components.values() for each in in_symbol(symbol, True))
        yield from (
            each._replace(by=name) for each in own if each.name not in definition.components or "(" not in lines[0].text
        )
        yield from (Mention(procedure, LINK, line, name) for procedure, line in definition.procedures)
        if definition.parent:
            yield Mention(definition.parent, TYPE_NAME, definition.line, name)
    yield from (Mention(name, LINK, unit.line, generic) for generic, names in unit.generics.items() for name in names)


def in_statements(unit: Unit) -> Iterator[Mention]:
    yield from _in_body(unit.body, frozenset((s.SELECTOR,)))
    for line in unit.lines:
        text = line.text
        if "_" in text:
            yield from (Mention(name, VALUE, line.number) for name in _KIND_SUFFIX.findall(text))
        if "=" in text and ("[" in text or "(/" in text):
            yield from (Mention(name, VALUE, line.number) for name in counters_in(text))
        if "::" in text or "is(" in text:
            names = (guard or spec for guard, spec in _TYPE_SPEC.findall(text))
            yield from (Mention(name, TYPE_NAME, line.number) for name in names if name not in _INTRINSIC_TYPES)


def _in_body(body: s.Body, hidden: frozenset[str]) -> Iterator[Mention]:
    for statement in body:
        for position, ref in enumerate(references(*s.expressions(statement))):
            if ref.name not in hidden:
                called = isinstance(statement, s.Call) and not position and len(ref.parts) == 1
                applied = len(ref.parts) == 1 and not ref.bare
                yield Mention(ref.name, CALLED if called else APPLIED if applied else VALUE, statement.line)
        inner = hidden
        if isinstance(statement, s.Do) and statement.variable:
            if statement.kind != "do":  # its index is its own
                inner |= {statement.variable}
            elif statement.variable not in hidden:
                yield Mention(statement.variable, VALUE, statement.line)
        elif isinstance(statement, s.Block):
            own = read_declarations(statement.declarations)
            inner = hidden.union(dict(statement.associations), own.symbols, own.imports)
            yield from (each for line in statement.declarations for each in in_line(line) if each.name not in inner)
        yield from _in_body(s.nested(statement), inner)


@lru_cache(maxsize=4096)
def mentions(unit: Unit) -> dict[str, Mention]:
    """One mention of each name in a unit: its first use as a value, which says most about it, or else its first use."""
    found: dict[str, Mention] = {}
    for mention in (*in_specification(unit), *in_statements(unit)):
        if mention.name not in found or (mention.role == VALUE and found[mention.name].role != VALUE):
            found[mention.name] = mention
    return found


def is_used(name: str, unit: Unit) -> bool:
    """Whether a unit, or one inside it, uses a name. An operator counts unless it is a `.name.` that never appears."""
    if operator := _DEFINED_OPERATOR.search(name):
        return any(operator[0] in line.text for inner in unit.walk() for line in inner.lines)
    inner = (each for each in unit.routines.values() if name not in each.declarations.symbols)
    return "(" in name or name in mentions(unit) or any(is_used(name, each) for each in inner)
