"""Whether added loops do what one array assignment does."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Op, Part, Range, Ref, named
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.names import Scope
from psybuild.verify.meaning.changes import Change, Piece
from psybuild.verify.meaning.proof import prove
from psybuild.verify.meaning.side import Side


def doubt_about_loops(original: s.Assign, loops: s.Body, chain: s.If, scope: Scope) -> str:
    """Empty if they are proven equal. The `chain` of conditions must show that nothing would be allocated."""
    target, variable = original.target, scope.variable(original.target.name)
    if variable and not target.args and "allocatable" in declarations_along(target, variable)[-1][0].attributes:
        if chain.condition != Op(".not.", (named("allocated", target),)):
            return "the assignment may allocate its target"
        whole = (Range(),) * (type_of(target, scope).rank or 0)
        original = s.Assign(
            original.line, Ref((*target.parts[:-1], Part(target.parts[-1].name, whole))), original.value
        )
    side = Side(set())
    old, new = (Piece(side, body, scope, body, original.line) for body in ((original,), loops))
    doubt = prove(Change(old, new))
    return f"as loops, it may be that {doubt.message}" if doubt else ""
