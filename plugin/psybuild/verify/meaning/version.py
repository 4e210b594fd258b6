"""One of the two texts, and what is known about its names and callees."""

from dataclasses import dataclass, field
from functools import lru_cache

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Range, Ref, references
from psybuild.fortran.parsing.units import Unit
from psybuild.program.dataflow.callee_summaries import summary_of
from psybuild.program.dataflow.effects import Effects, effects_of
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.scopes.names import Scope, Variable


@dataclass(eq=False)
class Version:
    """The original or the generated text, with caches of what is known about it."""

    data: set[str]  # names that either text takes a section of, which are thus arrays; shared by both versions
    adds_counters: bool = False  # the change only adds loops, whose counters are wide enough for any subscript
    bodies: dict[Scope, s.Body] = field(default_factory=dict)  # in normal form
    # The lines of each `select case` on a name that is taken for an array, though it could be a function.
    selectors: dict[tuple[Unit, str], list[int]] = field(default_factory=dict)

    def callee(self, ref: Ref, scope: Scope, statement: bool = False) -> Callee | None:
        found = callee_of(ref, scope, statement)
        return None if found and found.maybe_data and path_of(ref) in self.data else found

    def effects(self, body: s.Body, scope: Scope) -> Effects:
        return effects_of(body, scope)

    def impure(self, expr: Expr, scope: Scope) -> list[Callee]:
        """The callees in an expression that may have side effects."""
        callees = (self.callee(ref, scope) for ref in references(expr))
        return [callee for callee in callees if callee and not self.is_harmless(callee)]

    def is_harmless(self, callee: Callee) -> bool:
        for specific in callee.specifics:
            summary = summary_of(callee, specific)
            if not specific.unit.pure and (summary.unseen or summary.outside or any(use.write for use in summary.uses)):
                return False
        return callee.library or bool(callee.specifics)


def declared(name: str, scope: Scope) -> Variable | None:
    return scope.variable(name)


def mark_hoisted(old: Scope, new: Scope) -> None:
    """Note a module's new variables. A script may hoist a routine's arrays there, and they are compared as locals."""
    new.known["hoisted"] = new.declarations.symbols.keys() - old.declarations.symbols.keys()


def is_hoisted(variable: Variable) -> bool:
    return variable.name in variable.scope.known.get("hoisted", ())


def storage_name(variable: Variable) -> str:
    """A name for a variable's storage that is the same in both texts."""
    if variable.kind in ("module", "saved") and not is_hoisted(variable):
        return f"{variable.symbol.common or variable.scope.unit.name}:{variable.name}"
    return f"{variable.module}:{variable.name}" if variable.module else variable.name


def path_of(ref: Ref) -> str:
    return "%".join(part.name for part in ref.parts)


def sectioned(body: s.Body) -> set[str]:
    refs = (ref for statement in s.walk(body) for ref in references(*s.expressions(statement)))
    return {path_of(ref) for ref in refs if _is_section(ref)}


def _is_section(ref: Ref) -> bool:
    return any(isinstance(arg, Range) for arg in ref.args)


@lru_cache(maxsize=4096)
def names_in(statement: s.Statement) -> frozenset[str]:
    inner = list(s.walk((statement,)))
    counters = (x.variable for x in inner if isinstance(x, s.Do) and x.variable)
    return frozenset([*(ref.name for x in inner for ref in references(*s.expressions(x))), *counters])
