"""Declarations that a compiler refuses because of their order or their repetition.

Only a fault that the original does not have is reported, as compilers differ in what they let pass.
"""

from collections.abc import Iterator

from psybuild.fortran.declarations import USE
from psybuild.fortran.keywords import kind_of
from psybuild.fortran.source import Line
from psybuild.fortran.units import Unit
from psybuild.program.names import Scope
from psybuild.verify.meaning.specification.differences import Difference
from psybuild.verify.meaning.specification.mentions import LINK, MEMBER, Mention, declared_by, in_specification
from psybuild.verify.meaning.specification.origins import declares, implicit_rule, origin_of

_TYPES = ("integer", "real", "double", "complex", "logical", "character", "type(", "class(")


def compare_order(old: Scope, new: Scope) -> Iterator[Difference]:
    found = {each.message: each for each in reversed(list(_faults(new)))}
    known = {each.message for each in _faults(old)} if found else set()
    return (each for message, each in found.items() if message not in known)


def _faults(scope: Scope) -> Iterator[Difference]:
    yield from _used_early(scope)
    yield from _misplaced(scope.unit)
    yield from _repeated(scope)
    yield from _untyped(scope)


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
    for line in (line for line in unit.specification if line.text.startswith("parameter(")):
        for name in (each.name for each in declared_by(line)):
            typed = [
                x.number for x in unit.specification for each in declared_by(x) if each.name == name and each.typed
            ]
            if typed and typed[0] > line.number and not implicit_rule(name, scope):
                yield Difference(name, f"'{name}' is given its value before its type", True, line.number)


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
    """What its interface bodies take from it."""
    for body in (each for each in scope.unit.routines.values() if each.interface_only):
        inner = scope.program.scope(body)
        yield from (use for use in in_specification(body) if origin_of(use.name, inner).home is scope)


def _rank(line: Line) -> int | None:
    """None for a statement that may stand anywhere after the imports."""
    if USE.fullmatch(line.text) or line.text.startswith("import"):
        return int(line.text.startswith("import"))
    if not line.text or line.text.startswith(("format(", "parameter(", "include", "#")):
        return None
    return 2 if line.text.startswith("implicit") else 3


def _misplaced(unit: Unit) -> Iterator[Difference]:
    executable = next((x.number for x in unit.lines if x.text and kind_of(x.text) not in ("entry", "include")), None)
    reached = 0
    for line in unit.specification:
        if (rank := _rank(line)) is None:
            continue
        if rank < reached:
            keyword = ("use", "import", "implicit")[rank]
            yield Difference("", f"this '{keyword}' statement comes too late to compile", True, line.number)
        elif executable and line.number > executable and not line.text.startswith("data"):
            yield Difference("", "this declaration follows an executable statement", True, line.number)
        reached = max(reached, rank)


def _repeated(scope: Scope) -> Iterator[Difference]:
    unit, seen = scope.unit, set[tuple[str, str]]()
    for line in unit.specification:
        for symbol in declared_by(line):
            name, aspects = symbol.name, symbol.attributes - {"data", "equivalence", "volatile", "asynchronous"}
            aspects -= {"save"} if "data" in symbol.attributes else set()
            aspects |= {what for what, given in (("type", symbol.typed), ("shape", symbol.shape)) if given}
            for what in sorted(what for what in aspects if (name, what) in seen):
                yield Difference(name, f"the {what} of '{name}' is declared twice", True, line.number)
            seen.update((name, what) for what in aspects)
            is_defined = name in unit.types or name in unit.routines or name in scope.declarations.imports
            if symbol.typed and (is_defined or (name == unit.result and _declares_result(unit))):
                yield Difference(name, f"'{name}' is declared twice", True, line.number)


def _declares_result(unit: Unit) -> bool:
    return bool(unit.result) and any(word in unit.prefix for word in _TYPES)


def _untyped(scope: Scope) -> Iterator[Difference]:
    """Names that only a heading, an attribute or an access statement mentions."""
    unit, declared = scope.unit, scope.declarations
    if declared.incomplete:
        return
    for name in dict.fromkeys((*unit.arguments, unit.result, *declared.symbols, *declared.access)):
        symbol = declared.symbols.get(name)
        if not name.isidentifier() or name in unit.routines or (name == unit.result and _declares_result(unit)):
            continue
        if symbol and (symbol.type or symbol.attributes & {"external", "intrinsic", "volatile", "asynchronous"}):
            continue
        if not symbol and not scope.is_dummy(name) and name != unit.result:
            if declares(name, scope) or name in declared.imports or declared.wildcards:
                continue
        elif any(line.text.endswith(f"call{name}") or f"call{name}(" in line.text for line in unit.lines):
            continue
        if not implicit_rule(name, scope):
            message = f"'{name}' has no declaration, so this does not compile"
            yield Difference(name, message, True, symbol.line if symbol else unit.line)
