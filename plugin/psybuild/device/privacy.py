"""Makes a private component public, so that the routine which owns an object can keep its arrays on the device.

A valid program means the same afterwards, unless an extension of the type has a member of the same name.
"""

import re
from collections.abc import Container, Iterator

from psybuild.fortran.source import Line
from psybuild.program.derived import definition
from psybuild.program.names import DerivedType
from psybuild.transform.document import Edits
from psybuild.transform.source import Source


def component_id(derived: DerivedType, component: str) -> str:
    return f"@{derived.scope.unit.name}:{derived.name}%{component}"


def openable(source: Source) -> Iterator[tuple[str, Line]]:
    """The private components of the file's modules whose declarations can be written anew, each with its line."""
    for unit in (each for each in source.units if each.kind == "module"):
        for name, lines in unit.types.items():
            derived = DerivedType(source.program().scope(unit), name)
            for component in sorted(definition(derived).private):
                number = definition(derived).components[component].line
                for line in (x for x in lines if x.number == number and x.source.leads and x.source.trails):
                    if "::" in line.text and "'" not in line.text and not line.conditional:
                        yield component_id(derived, component), line


def make_public(components: Container[str], source: Source, edits: Edits) -> None:
    for line in {line: None for each, line in openable(source) if each in components}:
        attributes, _, names = " ".join(line.source.text.split()).partition("::")
        attributes = re.sub(r"(?i),\s*" + r"\s*".join("private"), "", attributes).rstrip()
        edits.replace(line.number, line.source.last, source.written(f"{attributes}, public ::{names}", line.number))
