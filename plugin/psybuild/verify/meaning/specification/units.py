"""Compares the heading and the specification part of a module, program, block data, routine or interface body."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from psybuild.fortran.expressions import Expr
from psybuild.fortran.lexing.text import generic_name, split
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.statements import Assign
from psybuild.program.intrinsics import is_intrinsic
from psybuild.program.scopes.formulas import own_statement_functions
from psybuild.program.scopes.names import Scope
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks.results import Results
from psybuild.verify.meaning.normal import normal_expression
from psybuild.verify.meaning.specification.derived_types import compare_definitions, read_definition
from psybuild.verify.meaning.specification.differences import Difference, compare_entries
from psybuild.verify.meaning.specification.entities import binding_label, compare_symbols, declaration
from psybuild.verify.meaning.specification.exports import compare_exports
from psybuild.verify.meaning.specification.mentions import VALUE, is_used, mentions
from psybuild.verify.meaning.specification.names import compare_names, dropped, undeclared_names
from psybuild.verify.meaning.specification.order import compare_order, faults
from psybuild.verify.meaning.specification.origins import declares, origin_of, own_names
from psybuild.verify.meaning.specification.statements import compare_data, compare_formats, entries_of

_FIX = "leave this file untransformed, or write the declaration in a form that survives"


def check_specification(old: Scope, new: Scope, results: Results, new_commons: Container[str] = ()) -> None:
    """`new_commons` are the common blocks that the result may add."""
    # PSyclone expands `include` lines, whose files may not have been visible when the original was read here.
    in_sight = not any(each.declarations.incomplete for each in (old, old.routine.host) if each)
    differences = (each for each in _differences(old, new) if each.name not in new_commons)
    _report(differences, in_sight, new, results)


def check_new_unit(new: Scope, results: Results) -> None:
    """Check that the declarations of a unit with no original would compile, as there is nothing to compare with."""
    _report((*faults(new), *undeclared_names(new)), True, new, results)


def _report(differences: Iterable[Difference], in_sight: bool, new: Scope, results: Results) -> None:
    for difference in differences:
        is_in_both = difference.line and difference.original_line
        related = [Related(difference.original_line, "the original is here", True)] if is_in_both else []
        verdict = VIOLATION if difference.sure and in_sight else NOT_PROVEN
        line = difference.line or difference.original_line
        results.add(
            "changed-declaration",
            verdict,
            line,
            difference.name,
            difference.message,
            _FIX,
            new.unit.line,
            related,
            not difference.line,
        )


def _differences(old: Scope, new: Scope) -> Iterator[Difference]:
    for what, sure in _heading(old.unit, new.unit):
        yield Difference(new.unit.name, f"'{new.unit.name}' {what}", sure, new.unit.line, old.unit.line)
    if new.unit.interface_only and any(line.text and not line.text.startswith("include") for line in new.unit.lines):
        yield Difference("", "an interface body holds an executable statement", not old.unit.lines, new.unit.line)
    was = old.unit.result
    now = new.unit.result
    if was != now and (declares(was, new) or declares(now, old)):
        yield Difference(
            was, f"the result of '{new.unit.name}' is no longer '{was}'", True, new.unit.line, old.unit.line
        )
    yield from _entities(old, new)
    yield from compare_entries(entries_of(old), entries_of(new))
    yield from _interfaces(old, new)
    yield from _statement_functions(old, new)
    for compare in (compare_data, compare_formats, compare_exports, compare_names, compare_order):
        yield from compare(old, new)
    for name in (name for name in old.unit.types if name in new.unit.types):
        before = read_definition(name, old.unit.types[name])
        after = read_definition(name, new.unit.types[name])
        yield from compare_definitions(before, after, old, new)


def _heading(old: Unit, new: Unit) -> Iterator[tuple[str, bool]]:
    if old.kind != new.kind and "procedure" not in (old.kind, new.kind):
        yield f"is no longer a {old.kind}", True
    if (old.arguments, old.entries) != (new.arguments, new.entries):
        yield "does not have the original's arguments and entries, in their order", True
    if old.parent != new.parent:
        yield f"no longer extends '{old.parent}'", True
    if (old.interface_only, old.abstract) != (new.interface_only, new.abstract):
        yield "is no longer the same kind of interface or procedure", True
    was = _prefixes(old)
    now = _prefixes(new)
    yield from ((f"is no longer {word}", word != "non_recursive") for word in sorted(was - now))
    yield from ((f"is now {word}", word == "module") for word in sorted(now - was - {"recursive"}))
    if binding_label(old.binding, old.name) != binding_label(new.binding, new.name):
        yield "does not have the original's bind(c) name", True


def _prefixes(unit: Unit) -> set[str]:
    words = set(re.findall(r"attributes\(.*?\)|\(.*?\)|non_recursive|recursive|elemental|module|simple", unit.prefix))
    return {word for word in words if word[0] != "("} | ({"pure"} if unit.pure else set())


def _entities(old: Scope, new: Scope) -> Iterator[Difference]:
    """Compare the entities that both texts declare. Added or dropped ones are checked where used or exported."""
    entries = (name for dummies in old.unit.entries.values() for name in dummies)
    for name in dict.fromkeys((*own_names(old), *old.unit.arguments, *entries, old.unit.result)):
        twin = new.unit.result if name == old.unit.result else name
        if not (name.isidentifier() and twin and declares(name, old) and declares(twin, new)):
            continue
        was = _sort_of(name, old)
        now = _sort_of(twin, new)
        if was != now:
            message = f"'{name}' is no longer declared as {was}"
            yield Difference(name, message, True, declaration(twin, new).line, declaration(name, old).line)
        elif was == "a variable" or name in old.declarations.symbols or twin in new.declarations.symbols:
            yield from _entity(name, twin, old, new)


def _entity(name: str, twin: str, old: Scope, new: Scope) -> Iterator[Difference]:
    was = declaration(name, old)
    now = declaration(twin, new)
    if ("external" in was.attributes) != ("external" in now.attributes):
        use = mentions(new.unit).get(name)
        if not use or use.role == VALUE or new.unit.kind == "module" or is_intrinsic(name):
            yield Difference(
                name, f"the external attribute of '{name}' is not the original's", True, now.line, was.line
            )
        was, now = (replace(each, attributes=each.attributes | {"external"}) for each in (was, now))
        if not (was.type and now.type):
            return
    for difference in compare_symbols(was, now, old, new):
        is_gone = difference.sure and name in old.declarations.symbols and twin not in new.declarations.symbols
        yield dropped(name, old) if is_gone and not new.unit.prefix else difference


def _sort_of(name: str, scope: Scope) -> str:
    unit = scope.unit
    tables: dict[str, Container[str]] = {
        "a type": unit.types,
        "a procedure": unit.routines,
        "a namelist": scope.declarations.namelists,
    }
    found = (what for what, table in tables.items() if name in table)
    return next(found, "a generic" if name in unit.generics else "a variable")


def _interfaces(old: Scope, new: Scope) -> Iterator[Difference]:
    for ours, theirs in ((old.unit.routines, new.unit.routines), (old.unit.separate, new.unit.separate)):
        for name, body in ours.items():
            if name in theirs and (body.interface_only or theirs[name].interface_only):
                yield from _differences(old.program.scope(body), new.program.scope(theirs[name]))
    yield from _generics(old.unit, new.unit)
    yield from _imported_operators(old, new)
    if new.unit.interface_only and "module" not in new.unit.prefix:
        yield from _host_imports(old, new)


def _generics(old: Unit, new: Unit) -> Iterator[Difference]:
    for name in {**old.generics, **new.generics}:
        was = set(old.generics.get(name, ()))
        now = set(new.generics.get(name, ()))
        if lost := was - now:
            yield Difference(name, f"the generic '{name}' no longer includes '{min(lost)}'", True, new.line, old.line)
        elif (gained := now - was) and (was or "(" in name):
            yield Difference(name, f"the generic '{name}' now includes '{min(gained)}'", False, new.line)


def _imported_operators(old: Scope, new: Scope) -> Iterator[Difference]:
    for name in old.declarations.imports:
        if "(" in name and is_used(name, new.unit):
            sources = origin_of(name, old).sources - origin_of(name, new).sources
            lost = [source[0] for source in sources if source[0] not in new.declarations.wildcards]
            if lost:
                yield Difference(name, f"'{name}' is no longer imported from '{lost[0]}'", True, new.unit.line)


def _host_imports(old: Scope, new: Scope) -> Iterator[Difference]:
    """The names of its host that an interface body uses, but that its `import` statements no longer give it."""
    listed = _imports(new.unit)
    if "" in listed:  # it imports everything
        return
    for use in mentions(new.unit).values():
        name = use.name
        is_lost = name not in listed and _imports(old.unit) & {name, ""}
        if not is_lost or declares(name, new):
            continue
        if new.host and new.host.find(name) and not new.declarations.imports.get(name):
            yield Difference(name, f"the interface no longer imports '{name}'", True, use.line)


def _imports(body: Unit) -> set[str]:
    """The names in its `import` statements, where the empty name stands for all."""
    lists = (line.text[6:].removeprefix("::") for line in body.specification if line.text.startswith("import"))
    return {generic_name(name) for text in lists for name in split(text) or [""]}


def _statement_functions(old: Scope, new: Scope) -> Iterator[Difference]:
    """Compare the statement functions that contained routines use.

    The unit's own statements are compared with them expanded, but a contained routine's text may be unchanged.
    """
    if new.unit.routines and new.unit.lines:
        was = own_statement_functions(old)
        now = own_statement_functions(new)
        for name, before in was.items():
            if not any(is_used(name, routine) for routine in new.unit.routines.values()):
                continue
            after = now.get(name)
            if not after or _formula(before) != _formula(after):
                yield Difference(name, f"the statement function '{name}' is not the original's", False, 0, before.line)


def _formula(definition: Assign) -> tuple[Expr, Expr]:
    return definition.target, normal_expression(definition.value)
