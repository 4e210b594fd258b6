"""Checks that a derived type keeps its heading, its components in their order, and its bindings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import NAME, generic_name, mask_brackets, split
from psybuild.fortran.parsing.declarations import Symbol, read_declarations
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.specification.differences import Difference, Entries, Entry, compare_entries
from psybuild.verify.meaning.specification.entities import compare_symbols
from psybuild.verify.meaning.specification.statements import keep_text, unmodelled

_BINDING = re.compile(rf"procedure(?:\(({NAME})\))?(?:(,.*)?::)?(.+)")
_GENERIC = re.compile(r"generic(?:,(public|private))?::(.+?)=>([\w$,]+)")


@dataclass
class Definition:
    """A derived type's definition, in a form that can be compared between the two texts."""

    name: str
    line: int
    components: dict[str, Symbol] = field(default_factory=dict)
    entries: Entries = field(default_factory=dict)
    access: dict[str, tuple[str, int]] = field(default_factory=dict)  # of components and bindings, with their lines
    parent: str = ""
    procedures: list[tuple[str, int]] = field(default_factory=list)  # the procedures that it binds, with their lines

    def note(self, what: str, value: object, line: Line, name: str = "") -> None:
        self.entries[f"{what} of type '{self.name}'"] = Entry(value, line.number, name or self.name)


def read_definition(name: str, lines: list[Line]) -> Definition:
    found = Definition(name, lines[0].number)
    default = "public"
    bound = False
    *heading, title = split(lines[0].text, "::")
    attributes = set(split(heading[0])[1:] if heading else ()) - {"public", "private"}
    found.parent = next((each[8:-1] for each in attributes if each.startswith("extends(")), "")
    sequence = any(line.text == "sequence" for line in lines)
    found.note("the heading", (attributes, title.partition("(")[2], sequence), lines[0])
    for line in lines[1:]:
        if line.text in ("contains", "private"):
            default = "public" if line.text == "contains" else "private"
            bound = bound or line.text == "contains"
        elif line.text != "sequence" and not (_read_bound if bound else _read_components)(found, line, default):
            keep_text(found.entries, line)
    return found


def _read_components(found: Definition, line: Line, default: str) -> bool:
    declared = read_declarations([line])
    for name, symbol in declared.symbols.items():
        found.components[name] = symbol
        found.access[name] = declared.access.get(name, default), line.number
    return bool(declared.symbols) and not unmodelled(line.text)


def _read_bound(found: Definition, line: Line, default: str) -> bool:
    if line.text.startswith("final"):
        for name in split(line.text[5:].removeprefix("::")):
            found.note(f"the finaliser '{name}'", True, line, name)
            found.procedures.append((name, line.number))
    elif generic := _GENERIC.fullmatch(line.text):
        name = generic_name(generic[2])
        found.access[name] = generic[1] or default, line.number
        for specific in split(generic[3]):
            found.note(f"the generic binding '{name} => {specific}'", True, line, name)
    elif (binding := _BINDING.fullmatch(line.text)) and "(" not in mask_brackets(binding[3]):
        _read_bindings(found, line, binding, default)
    else:
        return False
    return True


def _read_bindings(found: Definition, line: Line, statement: re.Match[str], default: str) -> None:
    interface, attribute_list, bindings = statement.group(1, 2, 3)
    attributes = set(split(attribute_list or "")[1:])
    access = next(iter(attributes & {"public", "private"}), default)
    significant = attributes - {"public", "private", "pass"}
    for binding in split(bindings):
        name, _, target = binding.partition("=>")
        procedure = interface or target or name
        found.note(f"the binding '{name}'", (procedure, significant), line, name)
        found.access[name] = access, line.number
        found.procedures.append((procedure, line.number))


def compare_definitions(was: Definition, now: Definition, old: Scope, new: Scope) -> Iterator[Difference]:
    yield from compare_entries(was.entries, now.entries)
    for name, symbol in was.components.items():
        if name in now.components:
            yield from compare_symbols(symbol, now.components[name], old, new, f"{was.name}%{name}")
        else:
            yield Difference(name, f"the component '{name}' of type '{was.name}' is dropped", True, 0, symbol.line)
    if was.components.keys() <= now.components.keys() and list(was.components) != list(now.components):
        # Constructors, input, output and storage all go by position.
        message = f"the components of type '{was.name}' are not the original's, in their order"
        yield Difference(was.name, message, True, now.line, was.line)
    for name, (access, line) in now.access.items():
        old_access, old_line = was.access.get(name, (access, 0))
        if old_access != access:
            message = f"'{was.name}%{name}' is now {access}"
            yield Difference(name, message, access == "private", line, old_line)
