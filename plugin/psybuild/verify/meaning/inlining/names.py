"""Checks the claim of which name in the caller stands for each of the callee's."""

from collections import Counter
from collections.abc import Callable, Mapping

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.program.expressions.callees import called_names
from psybuild.program.linked.kept import keeping
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.scopes.stack_use import declared_bytes
from psybuild.program.summaries.statics import is_made_on_entry, read_before_set
from psybuild.toolchain.compilation import LARGE_LOCAL
from psybuild.verify.meaning.inlining.meanings import same_meaning, same_type
from psybuild.verify.meaning.storage.routine import Unproven

_ALLOWED = {"dimension", "allocatable", "pointer", "target", "contiguous"}


class NameMap:
    def __init__(
        self,
        claimed: Mapping[str, str],
        callee: Scope,
        scope: Scope,
        block: Scope | None,
        is_added: Callable[[str], bool],
    ) -> None:
        """`block` is the scope of the `block` that the callee's statements have been put in, if there is one."""
        self._claimed = claimed
        self._callee = callee
        self._block = block
        self._is_added = is_added
        self.scope = block or scope
        self.locals: dict[Variable, Variable] = {}  # each of the callee's that has been met, with the caller's
        self._checked: set[str] = set()
        self._uses = Counter(claimed.values())
        self._called = called_names(callee)
        blocks = (x for x in s.walk(callee.unit.body) if isinstance(x, s.Block))
        self._associates = {name for x in blocks for name, _ in x.associations}

    def of(self, name: str, has_bracket: bool = False) -> str:
        """For any name of the callee's but a dummy argument's."""
        if name == s.SELECTOR:
            return name
        if name not in self._claimed:
            raise Unproven(f"nothing stands for '{name}'")
        if name not in self._checked:
            self._checked.add(name)
            self._check(name, self._claimed[name], has_bracket)
        return self._claimed[name]

    def _check(self, old: str, new: str, has_bracket: bool) -> None:
        callee = self._callee
        is_undeclared = callee.find(old) is None
        if old in self._associates:
            self._check_is_fresh(new)
            if is_undeclared and not _is_used_outside(old, callee.unit.body):
                return
        is_called = old in self._called or (has_bracket and is_undeclared)
        variable = None if is_called else callee.variable(old)
        is_own = variable and variable.scope is callee and variable.seen and not variable.symbol.common
        if variable and is_own and not variable.has("parameter"):
            self._check_local(variable, self.new_variable(new))
        elif old in self._associates or not same_meaning(old, callee, new, self.scope, is_called):
            raise Unproven(f"'{old}' may not mean here what it means in '{callee.unit.name}'")

    def _check_is_fresh(self, name: str) -> None:
        if not self._is_added(name) or self._uses[name] > 1:
            raise Unproven(f"'{name}' stands for something else too")

    def new_variable(self, name: str) -> Variable:
        """A variable of the caller's that only this call uses."""
        self._check_is_fresh(name)
        variable = self.scope.find(name)
        if not isinstance(variable, Variable) or variable.scope not in (self._block, self.scope.routine):
            raise Unproven(f"'{name}' is not a variable of the caller's")
        if variable.kind != "local" or variable.symbol.initial or variable.symbol.attributes - _ALLOWED:
            raise Unproven("the caller saves its variables, and so would save the callee's")
        return variable

    def _check_local(self, ours: Variable, theirs: Variable) -> None:
        callee = self._callee
        name = ours.name
        attributes = [each.symbol.attributes - {"dimension"} for each in (ours, theirs)]
        if ours.static or ours.symbol.attributes - _ALLOWED:
            raise Unproven(f"'{name}' is not a plain local variable of '{callee.unit.name}'")
        if attributes[0] != attributes[1] or not same_type(ours.symbol, callee, theirs.symbol, theirs.scope):
            raise Unproven(f"'{theirs.name}' is not declared as '{name}' is")
        if is_made_on_entry(ours) and theirs.scope is not self._block:
            raise Unproven(f"'{theirs.name}' is not made anew for each call")
        if keeping(ours):
            raise Unproven(f"a library may use '{name}' after the call that is given it")
        compilation = callee.program.others.compilation(callee.program.file_of(callee.unit))
        size = 0 if ours.has("allocatable", "pointer") else declared_bytes(ours.symbol, callee)
        if size is None or size > min(compilation.static_above or LARGE_LOCAL, LARGE_LOCAL):
            raise Unproven(f"'{name}' may be too large for the caller's stack")
        if compilation.initialises_locals and (name == callee.unit.result or read_before_set(callee, {ours})):
            raise Unproven(f"'{callee.unit.name}' may rely on the value that a flag gives '{name}' on entry")
        self.locals[ours] = theirs


def _is_used_outside(name: str, body: s.Body) -> bool:
    """Whether an associate name is also an implicitly typed variable, outside the constructs that bind it."""
    for x in body:
        if any(ref.name == name for ref in references(*s.expressions(x))) or getattr(x, "variable", "") == name:
            return True
        binds = isinstance(x, s.Block) and name in dict(x.associations)
        if not binds and _is_used_outside(name, s.nested(x)):
            return True
    return False
