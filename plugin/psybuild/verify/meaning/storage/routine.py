"""One of the two routines while the storage map is applied to it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Part, Ref, references
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.rewriting import map_references, replace_statements
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.verify.meaning.normal import normal_reference
from psybuild.verify.meaning.version import Version


class Unproven(Exception):
    """Why a claim of the storage map cannot be shown to hold."""


@dataclass(frozen=True)
class Routine:
    version: Version
    scope: Scope
    body: s.Body  # in normal form

    def scope_of(self, statement: s.Statement) -> Scope:
        return next(scope for x, scope in scoped(self.body, self.scope) if x is statement)

    def replacing(self, replacements: Mapping[s.Statement, s.Body]) -> "Routine":
        return replace(self, body=replace_statements(self.body, replacements))

    def sharing(self, symbol: Symbol) -> "Routine":
        """The routine with a variable replaced by its shared twin, which has this declaration in both texts."""
        name = shared_name(symbol.name)
        identity = f"{self.scope.key}:{name}"
        self.scope.variables[name] = Variable(replace(symbol, name=name), self.scope, "local", identity)

        def rename(ref: Ref) -> Ref:
            if ref.name != symbol.name:
                return ref
            return normal_reference(Ref((Part(name, ref.parts[0].args), *ref.parts[1:])), self.version, self.scope)

        return replace(self, body=map_references(self.body, rename))


def shared_name(name: str) -> str:
    """A name that neither text can hold, as the reader puts all names in lower case."""
    return name.upper()


def names_in_expressions(exprs: Iterable[Expr | None]) -> set[str]:
    return {ref.name for ref in references(*filter(None, exprs))}


def own_names(statement: s.Statement) -> set[str]:
    """The names in a statement, without those of the statements inside it."""
    return names_in_expressions(s.expressions(statement))


def with_loops(body: s.Body, loops: tuple[s.Do, ...] = ()) -> Iterator[tuple[s.Statement, tuple[s.Do, ...]]]:
    """Every statement, at any depth, with the loops around it from the outermost inwards."""
    for statement in body:
        yield statement, loops
        yield from with_loops(s.nested(statement), (*loops, statement) if isinstance(statement, s.Do) else loops)
