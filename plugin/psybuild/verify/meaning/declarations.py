"""A variable must keep its type, kind, bounds, initial value and saved state, and a routine its binding."""

import re

from psybuild.fortran import statements as s
from psybuild.fortran.declarations import Symbol
from psybuild.fortran.expression_parser import parse_expression
from psybuild.fortran.expressions import references
from psybuild.fortran.text import Malformed, split
from psybuild.fortran.units import Unit
from psybuild.program.names import Scope, Variable
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks.results import Results
from psybuild.verify.meaning.normal import normal_expression

_FIX = "leave this file untransformed, or write the declaration in a form that survives"


def check_declarations(old: Scope, new: Scope, results: Results) -> None:
    _check_heading(old.unit, new.unit, results)
    _check_imports(old, new, results)
    _check_formats(old, new, results)
    for name in old.declarations.symbols:
        was, now = old.lookup(name), new.find(name)
        if not isinstance(was, Variable):
            continue
        if _is_lost(was, old, new):
            message = f"the declaration of '{name}' is dropped, so the name now means something else"
            results.add("changed-declaration", VIOLATION, was.symbol.line, name, message, _FIX, new.unit.line, (), True)
        elif isinstance(now, Variable) and now.symbol.type:
            what, sure = _difference(was, now)
            if what:
                message = f"the {what} of '{name}' is not the original's"
                related = [Related(was.symbol.line, "the original declaration", True)]
                verdict, line = VIOLATION if sure else NOT_PROVEN, now.symbol.line or new.unit.line
                results.add("changed-declaration", verdict, line, name, message, _FIX, new.unit.line, related)


def _is_lost(was: Variable, old: Scope, new: Scope) -> bool:
    """Whether a name that is still in use is left to implicit typing, or to a host's variable that it used to hide."""
    name, declared = was.name, new.declarations
    if name in declared.symbols or name in declared.imports or declared.incomplete:
        return False
    if name in old.declarations.imports or not (was.symbol.typed or was.symbol.shape):
        return False
    if name not in (*new.unit.arguments, new.unit.result):
        users = (unit for unit in new.unit.walk() if name not in unit.declarations.symbols)
        statements = (x for unit in users for x in s.walk(unit.body))
        if not any(ref.name == name for x in statements for ref in references(*s.expressions(x))):
            return False
        if new.find(name):  # it is right for a script to move an array out to the module
            return bool(old.host and old.host.find(name))
    now = new.lookup(name)
    return (
        isinstance(now, Variable) and not (name == new.unit.result and new.unit.prefix) and any(_difference(was, now))
    )


def _check_heading(old: Unit, new: Unit, results: Results) -> None:
    lost = [word for word in ("recursive", "elemental") if word in old.prefix and word not in new.prefix]
    lost += [f"bind({old.binding})"] * bool(
        old.binding and old.binding.replace('"', "'") != new.binding.replace('"', "'")
    )
    for what in lost:
        related = [Related(old.line, "the original heading", True)]
        message = f"'{new.name}' is no longer {what}"
        results.add("changed-declaration", VIOLATION, new.line, new.name, message, _FIX, new.line, related)


def _check_imports(old: Scope, new: Scope, results: Results) -> None:
    for name, was in old.declarations.imports.items():
        now, line = new.declarations.imports.get(name, was), new.unit.line
        if now != was:
            message = f"'{name}' is now '{now[1]}' of '{now[0]}', but in the original '{was[1]}' of '{was[0]}'"
            verdict = VIOLATION if now[0] == was[0] else NOT_PROVEN  # one module may pass on another's names
            results.add("changed-declaration", verdict, line, name, message, _FIX, line)


def _check_formats(old: Scope, new: Scope, results: Results) -> None:
    was, now = ({x.label: x for x in side.unit.specification if x.text.startswith("format(")} for side in (old, new))
    for label in was.keys() & now.keys():
        if was[label].text.replace(",", "") != now[label].text.replace(",", ""):
            related = [Related(was[label].number, "the original format", True)]
            verdict = NOT_PROVEN if re.search(r"\dh", was[label].text) else VIOLATION
            message = f"format {label} is not the original's"
            results.add("changed-declaration", verdict, now[label].number, "", message, _FIX, new.unit.line, related)


def _difference(was: Variable, now: Variable) -> tuple[str, bool]:
    """What differs, and whether it is more than another way of writing the same."""
    old, new = was.symbol, now.symbol
    if was.kind == "saved" and not now.static and not was.has("parameter"):
        return "save attribute", True
    if old.common != new.common:
        return "common block", True
    if _type(old) != _type(new):
        plain = all(re.fullmatch(r"\w*", part) for part in (*_type(old)[1:], *_type(new)[1:]))
        names = {part.isdigit() for part in (*_type(old)[1:], *_type(new)[1:]) if part}
        return "type", _type(old)[0] != _type(new)[0] or (plain and len(names) < 2)
    if _value(old.initial) != _value(new.initial) or was.has("data") != now.has("data"):
        lost = bool(old.initial or was.has("data")) and not (new.initial or now.has("data"))
        return "initial value", lost or all(re.fullmatch(r"[-+]?[.\d]+\w*", each.initial) for each in (old, new))
    if _shape(old) != _shape(new) and not (now.has("allocatable") and now.static):
        return "shape", len(old.shape) == len(new.shape) and _lowers(old) != _lowers(new)
    return next(
        ((f"{name} attribute", True) for name in ("volatile", "value") if was.has(name) and not now.has(name)),
        ("", False),
    )


def _type(symbol: Symbol) -> tuple[str, ...]:
    if symbol.type == "doubleprecision":
        return "real", "8"
    kind = re.sub(r"\b(len|kind)=|^\*(?=.)", "", symbol.kind)
    kind = kind[1:-1] if kind.startswith("(") and kind.endswith(")") else kind
    if symbol.type == "complex" and symbol.kind.startswith("*") and kind.isdigit():
        kind = str(int(kind) // 2)
    return symbol.type, "" if (symbol.type, kind) == ("character", "1") else kind


def _value(text: str) -> object:
    if re.fullmatch(r"[-+]?\d{1,30}([-+]\d{1,30})*", text):  # PSyclone adds these up
        return sum(map(int, re.findall(r"[-+]?\d+", text)))
    try:
        return normal_expression(parse_expression(text)) if text else ""
    except Malformed:
        return text


def _lowers(symbol: Symbol) -> list[object]:
    return [_value(split(text, ":")[0] or "1" if len(split(text, ":")) > 1 else "1") for text in symbol.shape]


def _shape(symbol: Symbol) -> object:
    return _lowers(symbol), [_value(split(text, ":")[-1]) for text in symbol.shape]
