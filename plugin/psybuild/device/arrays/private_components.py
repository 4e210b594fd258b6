"""Makes a private component public, so that the routine which owns an object can keep its arrays on the device.

A valid program means the same afterwards, unless an extension of the type has a member of the same name.
"""

from collections.abc import Container, Iterator

from psybuild.fortran.source import Line
from psybuild.program.derived import definition
from psybuild.program.names import DerivedType
from psybuild.transform.edit import Edit, combined
from psybuild.transform.source import Source
from psybuild.transform.statements.make_public import can_be_made_public, make_public


def component_id(derived: DerivedType, component: str) -> str:
    return f"@{derived.scope.unit.name}:{derived.name}%{component}"


def openable(source: Source) -> Iterator[tuple[str, Line]]:
    """The private components of the file's modules whose declarations can be written anew, each with its line."""
    for unit in (each for each in source.units if each.kind == "module"):
        for name, lines in unit.types.items():
            derived = DerivedType(source.program().scope(unit), name)
            for component in sorted(definition(derived).private):
                number = definition(derived).components[component].line
                for line in lines:
                    if line.number == number and can_be_made_public(line):
                        yield component_id(derived, component), line


def open_components(components: Container[str], source: Source) -> Edit:
    lines = dict.fromkeys(line for each, line in openable(source) if each in components)
    return combined(source, (make_public(source, line) for line in lines))
