"""Makes a private component public, so that the routine which owns an object can keep its arrays on the device.

A valid program means the same afterwards, unless an extension of the type has a member of the same name.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from psybuild.fortran.lexing.source import Line
from psybuild.program.scopes.derived import definition
from psybuild.program.scopes.names import DerivedType
from psybuild.transform.edit import Edit, combined
from psybuild.transform.source import Source
from psybuild.transform.statements.make_public import can_be_made_public, make_public


class Component(NamedTuple):
    module: str
    type: str
    name: str


def component_of(derived: DerivedType, name: str) -> Component:
    return Component(derived.scope.unit.name, derived.name, name)


def publishable(source: Source) -> Iterator[tuple[Component, Line]]:
    """The private components of the file's modules whose declarations can be written anew, each with its line."""
    for unit in source.units:
        if unit.kind == "module":
            for name, lines in unit.types.items():
                yield from _publishable_in(DerivedType(source.program().scope(unit), name), lines)


def _publishable_in(derived: DerivedType, lines: list[Line]) -> Iterator[tuple[Component, Line]]:
    defined = definition(derived)
    for name in sorted(defined.private):
        for line in lines:
            if line.number == defined.components[name].line and can_be_made_public(line):
                yield component_of(derived, name), line


def publish(components: Container[Component], source: Source) -> Edit:
    lines = dict.fromkeys(line for component, line in publishable(source) if component in components)
    return combined(source, (make_public(source, line) for line in lines))
