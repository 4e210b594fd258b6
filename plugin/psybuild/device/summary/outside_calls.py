"""What calls of intrinsics, known libraries and unseen procedures do with arrays."""

import re

from psybuild.device.arrays.association import is_whole_pointer
from psybuild.device.summary.model import Use
from psybuild.device.summary.references import ExpressionToucher
from psybuild.fortran.expressions import Expr, Ref
from psybuild.hints.values import matches
from psybuild.program import intrinsics
from psybuild.program.access import WRITING, Mode
from psybuild.program.call_sites import ResolvedCall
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
    def _described_call(self, call: ResolvedCall, routine: LibraryRoutine) -> None:
        """A call of a library that has a table."""
        self.found.calls_unseen |= any(each.changes_anything for each in call.side_effects.unseen)
        for argument in call.arguments:
            parameter, writes = argument.parameter, argument.mode in WRITING
            assert parameter
            self.found.calls_unseen |= parameter.callback
            self._use(argument.expr, call.scope, Use(True, writes, argument.runs_on), True)
            located = self._located(argument.expr, call.scope)
            if located and parameter.outlives_call:
                self.shared.escaping[located.datum] = f"'{routine.name}' may use it after it has returned"
                if writes and routine.library == "MPI":
                    self.shared.written_later[located.datum] = routine.name

    def _unseen_call(self, call: ResolvedCall) -> None:
        """A call of a procedure that has at most an interface."""
        callee, scope = call.callee, call.scope
        is_contained = matches(self.promised_pure, [callee.name]) or _STANDARD_PROCEDURE.fullmatch(callee.name)
        self.found.calls_unseen |= not is_contained
        written = [each.expr for each in call.arguments if each.mode in WRITING]
        reassociated = []
        for specific in callee.specifics:
            for name, actual in callee.actuals(specific, call.ref).items():
                dummy = specific.variable(name)
                if dummy is None or call.may_write(specific, dummy):
                    written.append(actual)
                if dummy and dummy.has("allocatable", "pointer") and not dummy.has("intent(in)"):
                    reassociated.append(actual)
        for actual in (each.expr for each in call.arguments):
            self._use(actual, scope, Use(True, actual in written, True), True)
            if not (located := self._located(actual, scope)):
                continue
            if not is_contained:
                self._give_away(located)
            if located.variable.has("asynchronous", "volatile"):
                self.shared.escaping[located.datum] = f"'{callee.name}' may use it after it has returned"
                self.shared.written_later[located.datum] = callee.name
            if callee.name == "c_f_pointer" or actual in reassociated:
                self._may_be_set_unseen(located, callee)
            self.shared.has_wild_pointers |= is_whole_pointer(located) and not (callee.specifics or is_contained)

    def _give_away(self, located: Located) -> None:
        data = {located.datum, *arrays_within(located, True)}
        self.shared.given_away |= data
        if any(not each.attributes.isdisjoint(("target", "pointer")) for each in located.symbols):
            self.shared.targets_given_away |= data

    def _may_be_set_unseen(self, located: Located, callee: Callee) -> None:
        self.shared.escaping[located.datum] = f"'{callee.name}' may allocate it"
        self.shared.has_wild_pointers |= is_whole_pointer(located)

    def _library_call(self, call: ResolvedCall) -> None:
        name, scope = call.callee.name, call.scope
        if call.callee.bound:  # one of LFRic's methods, which may exchange the field's halo on the host
            self._use(call.arguments[-1].expr, scope, Use(True, True), True)
        for argument in call.arguments[: len(call.ref.args)]:
            located = self._located(argument.expr, scope)
            constructs = not intrinsics.knows(name) and located and located.variable.has("target", "pointer")
            if located and (name in intrinsics.GIVES_ADDRESS or constructs):
                self.shared.escaping[located.datum] = f"'{name}' takes its address"
            if argument.mode is Mode.INQUIRE:
                self._designated(argument.expr, scope)
            elif argument.is_moved and located:
                self._all_of(located, "is moved by move_alloc")
            else:
                self._use(argument.expr, scope, Use(True, argument.mode in WRITING))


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
