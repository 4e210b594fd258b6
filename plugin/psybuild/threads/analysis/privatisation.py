"""Whether a variable can be made private."""

from psybuild.fortran.expressions import Ref, references
from psybuild.program.scopes.derived import definition, lineage, runs_code, type_named
from psybuild.program.scopes.formulas import statement_functions
from psybuild.program.scopes.names import DerivedType, Variable
from psybuild.threads.analysis.loop import LoopAnalysis

_BARRED = {
    "target": "a pointer to it would not reach the copy",
    "equivalence": "it is in an equivalence",
    "cray": "it is a Cray pointee",
    "optional": "it is optional",
    "class": "it is polymorphic",
    "codimension": "it is a coarray",
}


def why_not_private(variable: Variable, analysis: LoopAnalysis) -> str:
    """Why the variable cannot be private. Empty if OpenMP allows it, and compilers are known to get it right."""
    symbol = variable.symbol
    if not variable.seen:
        return "its declaration is out of sight"
    if variable.associate is not None:
        return "it is an associate name"
    for attribute, why in _BARRED.items():
        if variable.has(attribute):
            return why
    if symbol.shape and symbol.shape[-1].endswith(("*", "..")):
        return "its size is assumed"
    if symbol.type == "character" and symbol.kind.rstrip(")").endswith((":", "*")):
        return "its length is not fixed"
    if symbol.type == "type" and not variable.has("pointer") and not _is_plain(type_named(symbol, variable.scope)):
        return "copying its type is more than copying its bytes"
    if analysis.scope.program.is_in_namelist(variable, analysis.scope):
        return "it is in a namelist"
    for formula in statement_functions(analysis.scope.routine).values():
        dummies = {dummy.name for dummy in formula.target.args if isinstance(dummy, Ref)}
        if variable.name not in dummies and any(ref.name == variable.name for ref in references(formula.value)):
            return "a statement function uses it"
    return ""


def _is_plain(derived: DerivedType | None) -> bool:
    if derived is None or runs_code(derived):
        return False
    for ancestor in lineage(derived):
        for symbol in definition(ancestor).components.values():
            nested = symbol.type == "type" and "pointer" not in symbol.attributes
            if "allocatable" in symbol.attributes or (nested and not _is_plain(type_named(symbol, ancestor.scope))):
                return False
    return True
