"""What calls of intrinsics, known libraries and unseen procedures do with arrays."""

import re

from psybuild.device.outline import Use
from psybuild.device.references import ExpressionToucher, is_whole_pointer
from psybuild.fortran.expressions import Expr, Keyword, Ref, value_of
from psybuild.hints.values import matches
from psybuild.program import intrinsics, library_calls
from psybuild.program.callees import Callee
from psybuild.program.data import (
    Located,
    arrays_within,
)
from psybuild.program.libraries import LibraryRoutine
from psybuild.program.names import Procedure, Scope

# Procedures of the language and of its runtimes, which use nothing but their arguments.
_STANDARD_PROCEDURE = re.compile(
    r"get_command(_argument)?|get_environment_variable|command_argument_count|execute_command_line|random_init"
    r"|c_f_(proc)?pointer|c_funloc|compiler_(version|options)|(ieee|omp)_\w+"
)


class OutsideCallToucher(ExpressionToucher):
    def _described_call(self, routine: LibraryRoutine, ref: Ref, scope: Scope) -> None:
        """A call of a library that has a table."""
        self.found.calls_unseen |= library_calls.reaches_further(routine, ref, scope)
        for actual, parameter in library_calls.arguments(routine, ref):
            self.found.calls_unseen |= parameter.callback
            self._use(actual, scope, Use(True, parameter.writes, parameter.array), True)
            located = self._located(actual, scope)
            if located and parameter.outlives_call:
                self.shared.escaping[located.datum] = f"'{routine.name}' may use it after it has returned"
            if located and parameter.outlives_call and parameter.writes and routine.library == "MPI":
                self.shared.written_later[located.datum] = routine.name

    def _unseen_call(self, callee: Callee, ref: Ref, given: tuple[Expr, ...], scope: Scope) -> None:
        is_contained = matches(self.promised_pure, [callee.name]) or _STANDARD_PROCEDURE.fullmatch(callee.name)
        self.found.calls_unseen |= not is_contained
        declared = [
            (specific.variable(name), actual)
            for specific in callee.specifics
            for name, actual in callee.actuals(specific, ref).items()
        ]
        may_set = {actual for dummy, actual in declared if not (dummy and dummy.has("intent(in)", "value"))}
        for actual in given:
            self._use(actual, scope, Use(True, not callee.specifics or actual in may_set, True), True)
            if not (located := self._located(actual, scope)):
                continue
            if not is_contained:
                self._give_away(located)
            if located.variable.has("asynchronous", "volatile"):
                self.shared.escaping[located.datum] = f"'{callee.name}' may use it after it has returned"
                self.shared.written_later[located.datum] = callee.name
            if callee.name == "c_f_pointer":
                self._may_be_set_unseen(located, callee)
            self.shared.has_wild_pointers |= is_whole_pointer(located) and not (callee.specifics or is_contained)
        for dummy, actual in declared:
            located = self._located(actual, scope)
            if located and dummy and dummy.has("allocatable", "pointer") and actual in may_set:
                self._may_be_set_unseen(located, callee)

    def _give_away(self, located: Located) -> None:
        data = {located.datum, *arrays_within(located, True)}
        self.shared.given_away |= data
        if any(not each.attributes.isdisjoint(("target", "pointer")) for each in located.symbols):
            self.shared.targets_given_away |= data

    def _may_be_set_unseen(self, located: Located, callee: Callee) -> None:
        self.shared.escaping[located.datum] = f"'{callee.name}' may allocate it"
        self.shared.has_wild_pointers |= is_whole_pointer(located)

    def _library_call(self, callee: Callee, ref: Ref, scope: Scope) -> None:
        name = callee.name
        if callee.bound:
            self._use(Ref(ref.parts[:-1]), scope, Use(True, True), True)
        for position, arg in enumerate(ref.args):
            actual, role = value_of(arg), intrinsics.role(name, position, arg.name if isinstance(arg, Keyword) else "")
            located = self._located(actual, scope)
            constructs = not intrinsics.knows(name) and located and located.variable.has("target", "pointer")
            if located and (name in ("c_loc", "loc") or constructs):
                self.shared.escaping[located.datum] = f"'{name}' takes its address"
            if role == "-" or (name == "associated" and position):
                self._designated(actual, scope)
            elif name == "move_alloc" and located:
                self._all_of(located, "is moved by move_alloc")
            else:
                self._use(actual, scope, Use(True, role in "wu"))


def is_unseen_procedure(expr: Expr, scope: Scope) -> bool:
    """Whether the expression names a procedure that has no body in the build, and is neither a dummy nor a pointer."""
    if not (isinstance(expr, Ref) and expr.bare and isinstance(entity := scope.find(expr.name), Procedure)):
        return False
    return all(each.unit.interface_only for each in entity.specifics) and not _is_handle(expr.name, scope)


def _is_handle(name: str, scope: Scope) -> bool:
    """Whether a procedure is declared as a dummy or a pointer: here, in a host, or in a module that is used."""
    declared = scope.declarations
    if name in declared.symbols or name in scope.unit.routines or scope.is_dummy(name):
        return scope.is_dummy(name) or (name in declared.symbols and "pointer" in declared.symbols[name].attributes)
    imported = [declared.imports[name]] if name in declared.imports else [(x, name) for x in declared.wildcards]
    for source, remote in imported:
        if (module := scope.program.module(source)) and module.exported(remote):
            return _is_handle(remote, module)
    return bool(scope.host and _is_handle(name, scope.host))
