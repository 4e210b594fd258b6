"""Declarations that a compiler refuses because of their order.

Only a fault that the original does not have is reported, as compilers differ in what they let pass.
"""

from collections.abc import Iterable, Iterator

from psybuild.fortran.lexing.source import Line
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.specification.differences import Difference
from psybuild.verify.meaning.specification.malformed import malformed
from psybuild.verify.meaning.specification.mentions import LINK, MEMBER, Mention, declared_by, in_specification
from psybuild.verify.meaning.specification.origins import implicit_rule, origin_of


def compare_order(old: Scope, new: Scope) -> Iterator[Difference]:
    found = {each.message: each for each in reversed(list(faults(new)))}
    known = {each.message for each in faults(old)} if found else set()
    return (each for message, each in found.items() if message not in known)


def faults(scope: Scope) -> Iterator[Difference]:
    yield from _used_early(scope)
    yield from malformed(scope)


def _used_early(scope: Scope) -> Iterator[Difference]:
    unit = scope.unit
    defined = {name: (lines[0].number, 0) for name, lines in unit.types.items()}
    places: dict[tuple[str, int], int] = {}
    for line in unit.specification:
        for symbol in declared_by(line):
            places[symbol.name, line.number] = len(places)
            if symbol.typed or symbol.shape or "parameter" in symbol.attributes:
                defined[symbol.name] = line.number, len(places) - 1
    for use in (*in_specification(unit), *_imported(scope)):
        position = use.line, places.get((use.by, use.line), len(places))
        if use.role != LINK and defined.get(use.name, position) > position:
            yield from _too_early(use, scope)
    yield from _valued_before_typed(scope)


def _valued_before_typed(scope: Scope) -> Iterator[Difference]:
    lines = scope.unit.specification
    for line in lines:
        if not line.text.startswith("parameter("):
            continue
        for constant in declared_by(line):
            name = constant.name
            if _first_typed(name, lines) > line.number and not implicit_rule(name, scope):
                yield Difference(name, f"'{name}' is given its value before its type", True, line.number)


def _first_typed(name: str, lines: Iterable[Line]) -> int:
    """The line that first gives the name a type; zero if none does."""
    typing = (line.number for line in lines for symbol in declared_by(line) if symbol.name == name and symbol.typed)
    return next(typing, 0)


def _too_early(use: Mention, scope: Scope) -> Iterator[Difference]:
    symbol, user = (scope.declarations.symbols.get(name) for name in (use.name, use.by))
    sure = True
    if symbol and "parameter" not in symbol.attributes and not symbol.shape:
        if implicit_rule(use.name, scope) == (symbol.type, symbol.kind):
            return
        # Most compilers let an integer be typed after it has served as a bound.
        sure = symbol.type != "integer" or use.role == MEMBER or not user or bool(user.initial)
    yield Difference(use.name, f"'{use.name}' is used before it is declared", sure, use.line)


def _imported(scope: Scope) -> Iterator[Mention]:
    """Yield the mentions, in a scope's interface bodies, of names that the scope declares."""
    for body in (each for each in scope.unit.routines.values() if each.interface_only):
        inner = scope.program.scope(body)
        yield from (use for use in in_specification(body) if origin_of(use.name, inner).home is scope)
