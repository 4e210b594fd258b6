"""Which of a routine's variables may change where no statement names them: through an alias, or in a callee."""

from functools import cached_property

from psybuild.program.dataflow.callbacks import escaping_locals
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.linked.kept import Keeping, keeping
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.scopes.storage import is_overlaid, may_overlap


class Aliases:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._unsteady: dict[Variable, bool] = {}

    @cached_property
    def _used(self) -> list[Variable]:
        effects = effects_of(self._scope.unit.body, self._scope)
        used = dict.fromkeys([*effects.reads, *(variable for variable, _ in effects.writes)])
        return [variable for variable in used if not variable.has("parameter")]

    @cached_property
    def kept(self) -> list[Variable]:
        """The variables used by the routine whose values are followed, and that a library may set in a later call."""
        followed = (each for each in self._used if each.symbol.type in ("integer", "logical", "type"))
        return [each for each in followed if each.has("target", "pointer") or Keeping.WRITES in keeping(each)]

    @cached_property
    def reachable(self) -> list[Variable]:
        """The variables used by the routine that an unseen callee, or a write through a pointer, can change."""
        found = [each for each in self._used if (each.static and each.kind != "saved") or each.has("target")]
        return found + [each for each in self._used if each in escaping_locals(self._scope)]

    def changes_under_another_name(self, variable: Variable) -> bool:
        """Whether the routine may write the variable through another that shares its storage."""
        if not (variable.overlaps or is_overlaid(variable)):
            return False
        if variable not in self._unsteady:
            self._unsteady[variable] = not self._is_steady(variable)
        return self._unsteady[variable]

    def _is_steady(self, variable: Variable) -> bool:
        if variable.has("cray", "equivalence"):
            return False
        effects = effects_of(self._scope.unit.body, self._scope)
        written = {each for each, _ in effects.writes}
        for other in variable.overlaps:
            if other in written or other.has("pointer", "target") or (other.static and effects.unseen):
                return False
        return not any(may_overlap(variable, each) for each in written)
