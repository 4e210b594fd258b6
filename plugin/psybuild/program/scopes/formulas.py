"""Statement functions, which look like assignments to array elements."""

from psybuild.fortran.expressions import Expr, Range, Ref, references, replace_names
from psybuild.fortran.statements import Assign
from psybuild.program.scopes.names import Scope, Variable


def statement_functions(scope: Scope) -> dict[str, Assign]:
    """The statement functions visible in a routine, including those of its hosts."""
    if "formulas" not in scope.known:
        inherited = statement_functions(scope.host) if scope.host and scope.host.unit.is_routine else {}
        outer = {name: each for name, each in inherited.items() if name not in scope.declarations.symbols}
        scope.known["formulas"] = outer | own_statement_functions(scope)
    found: dict[str, Assign] = scope.known["formulas"]
    return found


def own_statement_functions(scope: Scope) -> dict[str, Assign]:
    found = {}
    for statement in scope.unit.body:
        if not isinstance(statement, Assign) or len(statement.target.parts) > 1:
            break
        entity = scope.find(statement.target.name)
        scalar = entity.scalar if isinstance(entity, Variable) else entity is None and not scope.open
        if not scalar or statement.target.bare or any(isinstance(arg, Range) for arg in statement.target.args):
            break
        found[statement.target.name] = statement
    return found


def expand_statement_function(ref: Ref, scope: Scope) -> Expr | None:
    definition = statement_functions(scope.routine).get(ref.name) if not ref.bare else None
    if definition is None or any(inner.name == ref.name for inner in references(definition.value)):
        return None
    names = [dummy.name for dummy in definition.target.args if isinstance(dummy, Ref)]
    return replace_names(definition.value, dict(zip(names, ref.args, strict=False)))
