"""Accepts a specification part that is the original's, plus declarations that cannot change what it means."""

import re
from collections.abc import Callable

from psybuild.fortran.lexing.keywords import TYPE
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.declarations import read_declarations
from psybuild.fortran.parsing.units import Unit

_VARIABLES = re.compile(rf"(?!type|class|procedure){TYPE}.*::")
_IMPORT = re.compile(r"use\w+,only:(\w+)=>\w+")
_ALWAYS_ALLOWED = ("save::", "useopenacc,only:acc_")
_LIKE_ANOTHER = re.compile(r"(?:integer|real|logical)\(kind\(")
_ACCESS = re.compile(r",(?:public|private)\b(?=.*::)")


def added_declarations(new: Unit, old: Unit) -> list[Line]:
    had = {line.text for line in old.specification}
    return [line for line in new.specification if line.text and line.text not in had]


def only_adds_declarations(new: Unit, old: Unit, is_added: Callable[[str], bool]) -> bool:
    """Whether it only declares new names, saves variables, or changes who may name a component."""
    added = added_declarations(new, old)
    kept = [line.text for line in new.specification if line.text and line not in added]
    if kept != [line.text for line in old.specification if line.text] or _types_of(new) != _types_of(old):
        return False
    if _heading(new) != _heading(old):
        return False
    return all(line.text.startswith(_ALWAYS_ALLOWED) or _declares_only(line, is_added) for line in added)


def stand_in_variables(new: Unit, old: Unit) -> dict[str, str]:
    """The added variables that take their kind from another, as results and temporaries do, each with its type."""
    found: dict[str, str] = {}
    for line in added_declarations(new, old):
        if _LIKE_ANOTHER.match(line.text):
            found |= dict.fromkeys(read_declarations([line]).symbols, line.text.rpartition("::")[0])
    return found


def _declares_only(line: Line, is_added: Callable[[str], bool]) -> bool:
    if imported := _IMPORT.fullmatch(line.text):
        return is_added(imported[1])
    return bool(_VARIABLES.match(line.text)) and all(map(is_added, read_declarations([line]).symbols))


def _heading(unit: Unit) -> tuple[object, ...]:
    return unit.kind, unit.arguments, unit.result, unit.prefix, unit.binding, unit.generics


def _types_of(unit: Unit) -> list[str]:
    """The lines of a unit's types, without the attributes that say who may name a component."""
    texts = []
    for opening, *components in unit.types.values():
        texts += [opening.text, *(_ACCESS.sub("", line.text) for line in components)]
    return texts
