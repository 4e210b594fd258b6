"""Whether added loops do what one array assignment does."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Op, Part, Range, Ref, named, references
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.names import Scope
from psybuild.verify.meaning.changes import Change, Piece
from psybuild.verify.meaning.proof import prove
from psybuild.verify.meaning.side import Side


def doubt_about_loops(original: s.Assign, loops: s.Body, chain: s.If, scope: Scope) -> str:
    """Why the loops may differ from the assignment; empty if they are proven equal.

    The `chain` of conditions must show that the assignment would not allocate its target.
    """
    target, variable = original.target, scope.variable(original.target.name)
    if variable and not target.args and "allocatable" in declarations_along(target, variable)[-1][0].attributes:
        if chain.condition != Op(".not.", (named("allocated", target),)) or not _keeps_shape(original, chain, scope):
            return "the assignment may allocate its target"
        whole = (Range(),) * (type_of(target, scope).rank or 0)
        original = s.Assign(
            original.line, Ref((*target.parts[:-1], Part(target.parts[-1].name, whole))), original.value
        )
    side = Side(set())
    old, new = (Piece(side, body, scope, body, original.line) for body in ((original,), loops))
    doubt = prove(Change(old, new))
    return f"as loops, it may be that {doubt.message}" if doubt else ""


def _keeps_shape(original: s.Assign, chain: s.If, scope: Scope) -> bool:
    """Whether the loops are reached only if the value has the shape of the target."""
    if type_of(original.value, scope).rank == 0:
        return True
    second = chain.otherwise[0]
    tests = [second.condition] if isinstance(second, s.If) else []
    tests += tests[0].operands if tests and isinstance(tests[0], Op) and tests[0].op == ".and." else ()
    # The proof itself shows that the value is elemental, so that any array in it has the value's shape.
    arrays = (ref for ref in references(original.value) if type_of(ref, scope).rank)
    return any(named("all", Op("==", (named("shape", original.target), named("shape", x)))) in tests for x in arrays)
