"""Checks that a variable, constant, component or procedure keeps its type, bounds, initial value and attributes."""

from collections.abc import Iterator
from dataclasses import replace

from psybuild.fortran.lexing.encoding import encode
from psybuild.fortran.lexing.text import bracketed, split
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.entities import type_and_kind
from psybuild.program.scopes.constants import constant_text, type_of_symbol
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.specification.differences import PERHAPS, SAME, SURELY, Difference, compare_values

# Attributes that are compared elsewhere, or by their effect.
_ELSEWHERE = {"public", "private", "save", "static", "data", "equivalence", "intrinsic", "external"}
# Attributes that only forbid or allow something, and change no value by themselves.
_MILD_IF_LOST = {"protected", "contiguous", "automatic"}
_MILD_IF_GAINED = {
    "protected",
    "contiguous",
    "automatic",
    "parameter",
    "optional",
    "target",
    "volatile",
    "asynchronous",
}
_FREE_FOR_LOCALS = {"target", "volatile", "asynchronous"}


def declaration(name: str, scope: Scope) -> Symbol:
    """A name's declaration in this scope, completed with any type from the heading or implicit rules, and `save`."""
    unit = scope.unit
    declared = scope.declarations
    symbol = declared.symbols.get(name) or Symbol(name, unit.line)
    if not symbol.type and "external" not in symbol.attributes:
        written = type_and_kind(unit.prefix) if name == unit.result else ("", "")
        type_name, kind = written if written[0] else scope.implicit_type(name)
        polymorphic = {"class"} if written[0] and "class(" in unit.prefix else set()
        attributes = symbol.attributes | polymorphic
        symbol = replace(
            symbol, type=type_name, kind=symbol.kind or kind, typed=bool(written[0]), attributes=attributes
        )
    lasts = not unit.is_routine or unit.kind == "program" or symbol.common or symbol.initial
    if lasts or (declared.save_all and not scope.is_dummy(name) and name != unit.result):
        symbol = replace(symbol, attributes=symbol.attributes | {"save"})
    return symbol


def compare_symbols(was: Symbol, now: Symbol, old: Scope, new: Scope, title: str = "") -> Iterator[Difference]:
    """Yield the most serious difference between two declarations, if there is one."""
    found = [each for each in _aspects(was, now, old, new) if each[1]]
    if found:
        what, degree = max(found, key=lambda each: each[1])
        message = f"the {what} of '{title or was.name}' is not the original's"
        yield Difference(was.name, message, degree == SURELY, now.line or new.unit.line, was.line)


def _aspects(was: Symbol, now: Symbol, old: Scope, new: Scope) -> Iterator[tuple[str, int]]:
    # A script may make a routine's automatic array an allocatable of the module.
    moved = old.unit.is_routine and not new.unit.is_routine
    hoisted = moved and "allocatable" in now.attributes - was.attributes and len(was.shape) == len(now.shape)
    was_static = _is_static(was)
    is_static = _is_static(now)
    if was_static and not is_static:
        yield "save attribute", SURELY
    if is_static and not was_static and not moved:
        yield "save attribute", PERHAPS
    # These locals are initialised afresh in each call, or need a separate instance for each call.
    fresh = was.type == "type" or "allocatable" in was.attributes or "recursive" in old.unit.prefix or old.unit.pure
    if moved and fresh and not was_static:
        yield "lifetime", PERHAPS
    if was.common != now.common:
        yield "common block", SURELY
    yield "type", _compare_types(was, now, old, new)
    if _is_initialised(was) != _is_initialised(now):
        yield "initial value", SURELY if _is_initialised(was) else PERHAPS
    elif was.initial and now.initial:
        yield "initial value", compare_values(was.initial, now.initial, old, new)
    if not hoisted:
        yield "shape", _compare_shapes(was.shape, now.shape, old, new)
    yield from _attributes(was, now, new.is_dummy(now.name), {"allocatable"} if hoisted else set())


def _is_static(symbol: Symbol) -> bool:
    return bool(symbol.attributes & {"save", "parameter", "external"})


def _is_initialised(symbol: Symbol) -> bool:
    return bool(symbol.initial) or "data" in symbol.attributes


def _compared_attributes(symbol: Symbol) -> set[str]:
    return {_normal_attribute(attribute, symbol) for attribute in symbol.attributes} - _ELSEWHERE


def _attributes(was: Symbol, now: Symbol, is_dummy: bool, excused: set[str]) -> Iterator[tuple[str, int]]:
    ours = _compared_attributes(was)
    theirs = _compared_attributes(now)
    intents = {each for each in ours ^ theirs if each.startswith("intent(")}
    if intents:
        yield "intent", SURELY if len(intents) > 1 or "intent(out)" in intents else PERHAPS
    for name in sorted(ours - theirs - intents):
        yield f"{name.partition('(')[0]} attribute", PERHAPS if name in _MILD_IF_LOST else SURELY
    gained = theirs - ours - intents - excused
    if not is_dummy:
        gained -= _FREE_FOR_LOCALS
    for name in sorted(gained):
        yield f"{name.partition('(')[0]} attribute", PERHAPS if name in _MILD_IF_GAINED else SURELY


def _normal_attribute(attribute: str, symbol: Symbol) -> str:
    return f"bind({binding_label(attribute[5:-1], symbol.name)})" if attribute.startswith("bind(") else attribute


def binding_label(binding: str, name: str) -> str:
    """The contents of `bind(...)`, with the default name written out."""
    return f"c,name='{encode(name).hex()}'" if binding == "c" else binding


def _compare_types(was: Symbol, now: Symbol, old: Scope, new: Scope) -> int:
    if (was.type, was.kind) == (now.type, now.kind):
        return SAME
    if was.type == now.type == "character":
        pairs = zip(_length_and_kind(was.kind), _length_and_kind(now.kind), strict=True)
        return max(_compare_extents(a, b, old, new) for a, b in pairs)
    type_name, kind = type_of_symbol(was, old)
    new_type, new_kind = type_of_symbol(now, new)
    if type_name != new_type or (
        type_name in ("type", "procedure") and kind.partition("(")[0] != new_kind.partition("(")[0]
    ):
        return SURELY
    if kind == new_kind:
        return SAME
    if {kind, new_kind} == {"", "4"} or not all(
        each.isidentifier() or each.isdigit() for each in {kind, new_kind} - {""}
    ):
        return PERHAPS  # a compiler's flag decides the default kind
    return PERHAPS if kind and new_kind and kind.isdigit() != new_kind.isdigit() else SURELY


def _length_and_kind(text: str) -> tuple[str, str]:
    """The length and kind in a character selector. A lone value is a length, as the reader strips a leading `kind=`."""
    if text.startswith("*") and text[1:] and text[1] != ",":
        return bracketed(text)[0] if text[1] == "(" else text[1:], ""
    items = split(text)
    named = dict(item.split("=", 1) for item in items if item.startswith(("len=", "kind=")))
    rest = [item for item in items if not item.startswith(("len=", "kind="))]
    length = named.get("len") or (rest.pop(0) if rest else "1")
    return length, named.get("kind") or (rest[0] if rest else "")


def _compare_shapes(was: tuple[str, ...], now: tuple[str, ...], old: Scope, new: Scope) -> int:
    if len(was) != len(now):
        return SURELY
    found = SAME
    for ours, theirs in zip(was, now, strict=True):
        lower, upper = _bounds(ours)
        new_lower, new_upper = _bounds(theirs)
        shifted = SURELY if compare_values(lower, new_lower, old, new) else SAME
        found = max(found, shifted, _compare_extents(upper, new_upper, old, new))
    return found


def _bounds(text: str) -> tuple[str, str]:
    *lower, upper = split(text, ":") or [""]
    return (lower[0] if lower else "") or "1", upper


def _compare_extents(was: str, now: str, old: Scope, new: Scope) -> int:
    """Compare two upper bounds or lengths, either of which may be assumed or deferred."""
    if was == now or not {was, now} & {"", "*", ":", ".."}:
        return compare_values(was, now, old, new)
    is_legacy_assumed_size = {was, now} != {"*", ""} and "*" in (was, now) and constant_text(was, old) in (None, 1)
    return PERHAPS if is_legacy_assumed_size else SURELY
