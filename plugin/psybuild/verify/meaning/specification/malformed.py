"""Specification statements that the reader lets pass and a compiler does not: misplaced, repeated or incomplete."""

import re
from collections import Counter
from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import mask_brackets, split
from psybuild.fortran.parsing.declarations import USE
from psybuild.fortran.parsing.units import Unit
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.specification.differences import Difference
from psybuild.verify.meaning.specification.mentions import declared_by
from psybuild.verify.meaning.specification.origins import declares, implicit_rule

_TYPES = ("integer", "real", "double", "complex", "logical", "character", "type(", "class(")
_CONFLICTS = [("save", each) for each in ("common", "parameter", "pure")] + [("volatile", "pure")]
_CONFLICTS += [("external", each) for each in ("shape", "common", "parameter", "target", "blockdata")]
_CONFLICTS += [
    ("target", "pointer"),
    ("target", "equivalence"),
    ("target", "parameter"),
    ("volatile", "parameter"),
    ("volatile", "intent(in)"),
]


def malformed(scope: Scope) -> Iterator[Difference]:
    yield from _misplaced(scope.unit)
    yield from _repeated(scope)
    yield from _untyped(scope)
    yield from _strays(scope.unit)
    yield from _conflicts(scope.unit)
    yield from _said_twice(scope.unit)
    yield from _out_of_context(scope.unit)


def _strays(unit: Unit) -> Iterator[Difference]:
    for line in (line for line in unit.strays if not line.text.startswith(("include", "#"))):
        yield Difference("", f"'{unit.name}' cannot hold this statement here, or holds it twice", True, line.number)


def _said_twice(unit: Unit) -> Iterator[Difference]:
    may_repeat = ("use", "import", "enum,", "endenum", "format(", "private", "include", "#", "namelist", "equivalence")
    for lines in (unit.specification, *unit.types.values()):
        seen = set()
        for line in lines:
            access = line.text in ("public", "private") and lines is unit.specification
            key = line.label or ("access" if access else line.text)
            if key in seen and (access or line.label or (line.text and not line.text.startswith(may_repeat))):
                yield Difference("", "this statement repeats an earlier one", True, line.number)
            seen.add(key)
    for generic, specifics in unit.generics.items():
        for name in (name for name, count in Counter(specifics).items() if count > 1):
            yield Difference(name, f"'{name}' is in the generic '{generic}' twice", True, unit.line)


def _out_of_context(unit: Unit) -> Iterator[Difference]:
    in_enum = False
    dummies = {name for names in (unit.arguments, *unit.entries.values()) for name in names}
    for line in (line for line in unit.specification if line.text):
        text = line.text
        use = USE.fullmatch(line.text)
        attributes = {each for symbol in declared_by(line) for each in symbol.attributes}
        wrong = in_enum != text.startswith(("enumerator", "endenum")) or bool(use and use[2] == unit.top.name)
        has_access = text.startswith(("public", "private")) or attributes & {"public", "private", "protected"}
        wrong |= bool(has_access) and unit.kind != "module"
        wrong |= not use and "=>" in mask_brackets(text) and "pointer" not in attributes
        for symbol in declared_by(line):
            for_dummies = any(re.match("intent|optional|value", each) for each in symbol.attributes)
            lasts = symbol.initial or symbol.common or "save" in symbol.attributes
            wrong |= bool(lasts if symbol.name in dummies else for_dummies)
        if wrong:
            yield Difference("", "this statement is not allowed here", True, line.number)
        in_enum = text != "endenum" and (in_enum or text.startswith("enum,"))
    if in_enum:
        yield Difference("", "an enumeration has no end", True, unit.line)


def _rank(line: Line) -> int | None:
    """A statement's place in the required order: `use`, `import`, `implicit`, others. None if it may stand anywhere."""
    if USE.fullmatch(line.text) or line.text.startswith("import"):
        return int(line.text.startswith("import"))
    if not line.text or line.text.startswith(("format(", "parameter(", "include", "#")):
        return None
    return 2 if line.text.startswith("implicit") else 3


def _misplaced(unit: Unit) -> Iterator[Difference]:
    executable = next((x.number for x in unit.lines if kind_of(x.text) not in ("entry", "include")), None)
    inside = [x for x in unit.lines if x.text and kind_of(x.text) == "declaration" and not x.text.startswith("data")]
    heads = (
        {x for block in s.walk(unit.body) if isinstance(block, s.Block) for x in block.declarations} if inside else ()
    )
    for line in (x for x in inside if x not in heads):
        yield Difference("", "this declaration follows an executable statement", True, line.number)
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
    unit = scope.unit
    seen = set[tuple[str, str]]()
    for line in unit.specification:
        listed = (
            [re.split(r"[^\w$]", item)[0] for item in split(split(line.text, "::")[-1])]
            if "::" in mask_brackets(line.text)
            else []
        )
        for symbol in declared_by(line):
            name = symbol.name
            aspects = symbol.attributes - {"data", "equivalence", "volatile", "asynchronous"}
            aspects -= {"save"} if "data" in symbol.attributes else set()
            aspects |= {what for what, given in (("type", symbol.typed), ("shape", symbol.shape)) if given}
            for what in sorted(what for what in aspects if (name, what) in seen):
                yield Difference(name, f"the {what} of '{name}' is declared twice", True, line.number)
            seen.update((name, what) for what in aspects)
            is_defined = name in unit.types or name in unit.routines or name in scope.declarations.imports
            is_defined |= name in scope.declarations.namelists or listed.count(name) > 1
            if symbol.typed and (is_defined or (name == unit.result and _declares_result(unit))):
                yield Difference(name, f"'{name}' is declared twice", True, line.number)


def _declares_result(unit: Unit) -> bool:
    return bool(unit.result) and any(word in unit.prefix for word in _TYPES)


def _may_be_anothers(name: str, scope: Scope) -> bool:
    declared = scope.declarations
    return bool(
        declared.wildcards or name in declared.imports or (scope.host and (scope.open or scope.host.find(name)))
    )


def _conflicts(unit: Unit) -> Iterator[Difference]:
    declared = unit.declarations
    if declared.implicit and declared.implicit_none:
        yield Difference("", "an implicit rule stands beside 'implicit none'", True, unit.line)
    if unit.pure and declared.save_all:
        yield Difference("", "a pure routine cannot save its variables", True, unit.line)
    for name, symbol in declared.symbols.items():
        has = symbol.attributes | {what for what in ("shape", "common") if getattr(symbol, what)}
        has -= {"save"} if "data" in has else set()
        has |= {"pure"} if unit.pure else {unit.kind}
        for first, second in (pair for pair in _CONFLICTS if has.issuperset(pair)):
            yield Difference(name, f"'{first}' conflicts with '{second}' for '{name}'", True, symbol.line)


def _untyped(scope: Scope) -> Iterator[Difference]:
    """Report names with no type, which only a heading, an attribute or an access statement mentions."""
    unit = scope.unit
    declared = scope.declarations
    if declared.incomplete:
        return
    for name in dict.fromkeys((*unit.arguments, unit.result, *declared.symbols, *declared.access)):
        symbol = declared.symbols.get(name)
        if not name.isidentifier() or name in unit.routines or (name == unit.result and _declares_result(unit)):
            continue
        if symbol and (symbol.type or symbol.attributes & {"external", "intrinsic"}):
            continue
        if symbol and symbol.attributes & {"volatile", "asynchronous"} and _may_be_anothers(name, scope):
            continue
        if not symbol and not scope.is_dummy(name) and name != unit.result:
            if declares(name, scope) or name in declared.imports or declared.wildcards:
                continue
        elif any(line.text.endswith(f"call{name}") or f"call{name}(" in line.text for line in unit.lines):
            continue
        if not implicit_rule(name, scope):
            message = f"'{name}' has no declaration, so this does not compile"
            yield Difference(name, message, True, symbol.line if symbol else unit.line)
