"""Whether the value that some statements leave in a local variable can be read afterwards."""

from functools import lru_cache

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import children, named, references
from psybuild.program.names import Scope
from psybuild.verify.meaning.side import names_in


def live_after(routine: s.Body, piece: s.Body, name: str, scope: Scope) -> bool:
    contained = (unit for unit in scope.unit.routines.values() if name not in unit.declarations.symbols)
    if any(name in names_in(statement) for unit in contained for statement in unit.body):
        return True
    if any(line.text.startswith("namelist") and name in line.text for line in scope.unit.specification):
        return True
    if not piece:
        return False
    search = _Search(piece, name)
    search.body(routine, False)
    if search.jumped:  # perhaps backwards
        search.body(routine, False)
    return search.found


@lru_cache(maxsize=4096)
def _is_plain(statement: s.Statement) -> bool:
    return not any(isinstance(inner, s.Jump) for inner in s.walk((statement,)))


class _Search:
    """A forward walk over the routine that tracks whether the variable may still hold the value that the piece left."""

    def __init__(self, piece: s.Body, name: str) -> None:
        self.piece, self.name = piece, name
        self.found = self.jumped = False

    def body(self, body: s.Body, held: bool) -> bool:
        for statement in body:
            if statement in self.piece:
                held = True
                self.jumped |= any(isinstance(inner, s.Jump) for inner in s.walk((statement,)))
            elif not self.found and not (held and self.name not in names_in(statement) and _is_plain(statement)):
                held = self.statement(statement, held)
        return held

    def statement(self, x: s.Statement, held: bool) -> bool:
        assigns = isinstance(x, s.Assign) and x.target == named(self.name) and not x.pointer
        if held:
            read = (*children(x.target), x.value) if isinstance(x, s.Assign) else s.expressions(x)
            self.found |= any(ref.name == self.name for ref in references(*read))
        if isinstance(x, s.If):
            return self.body(x.then, held) | self.body(x.otherwise, held)
        if isinstance(x, s.Do):
            entering = held and not (x.variable == self.name and x.kind == "do")
            after = self.body(x.body, held and x.variable != self.name) or self.jumped
            if after and not held and x.variable != self.name:
                self.found |= any(ref.name == self.name for ref in references(*s.expressions(x)) if x.condition)
                self.body(x.body, True)
            return entering or after
        if isinstance(x, s.Jump):
            self.jumped |= held and x.kind not in ("return", "stop")
        if isinstance(x, s.Label | s.Block):
            return self.body(s.nested(x), held) or self.jumped
        return held and not assigns
