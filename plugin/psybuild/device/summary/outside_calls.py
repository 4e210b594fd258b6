"""What calls of intrinsics, known libraries and unseen procedures do with arrays."""

import re

from psybuild.device.arrays.association import is_whole_pointer
from psybuild.device.summary.model import Use
from psybuild.device.summary.references import ReferenceCollector, locate_designator
from psybuild.fortran.expressions import Expr, Ref
from psybuild.hints.values import matches
from psybuild.program import intrinsics
from psybuild.program.arrays.data import Located, arrays_within
from psybuild.program.dataflow.access import WRITING, Mode
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.libraries import LibraryRoutine
from psybuild.program.scopes.names import Procedure, Scope

# Procedures of the language and of its runtimes, which use nothing but their arguments.
_STANDARD_PROCEDURE = re.compile(
    r"get_command(_argument)?|get_environment_variable|command_argument_count|execute_command_line|random_init"
    r"|c_f_(proc)?pointer|c_funloc|compiler_(version|options)|(ieee|omp)_\w+"
)


class OutsideCallCollector(ReferenceCollector):
    def _library_call(self, call: ResolvedCall, routine: LibraryRoutine) -> None:
        """A call of a library that has a table."""
        self.found.calls_unseen |= any(callee.changes_anything for callee in call.side_effects.unseen)
        for argument in call.arguments:
            parameter = argument.parameter
            assert parameter
            writes = argument.mode in WRITING
            self.found.calls_unseen |= parameter.callback
            self._use(argument.expr, call.scope, Use(True, writes, bulk=argument.runs_on), follows_pointers=True)
            located = locate_designator(argument.expr, call.scope)
            if located and parameter.outlives_call:
                self.facts.escaping[located.datum] = f"'{routine.name}' may use it after it has returned"
                if writes and routine.library == "MPI":
                    self.facts.written_later[located.datum] = routine.name

    def _unseen_call(self, call: ResolvedCall) -> None:
        """A call of a procedure that has at most an interface."""
        name = call.callee.name
        uses_only_arguments = matches(self.promised_pure, [name]) or _STANDARD_PROCEDURE.fullmatch(name)
        self.found.calls_unseen |= not uses_only_arguments
        written, reassociated = _changed_by(call)
        for argument in call.arguments:
            actual = argument.expr
            self._use(actual, call.scope, Use(True, actual in written, bulk=True), follows_pointers=True)
            located = locate_designator(actual, call.scope)
            if located is None:
                continue
            if not uses_only_arguments:
                self._give_away(located)
            if located.variable.has("asynchronous", "volatile"):
                self.facts.escaping[located.datum] = f"'{name}' may use it after it has returned"
                self.facts.written_later[located.datum] = name
            is_reassociated = name == "c_f_pointer" or actual in reassociated
            if is_reassociated:
                self.facts.escaping[located.datum] = f"'{name}' may allocate it"
            if is_reassociated or not (call.callee.specifics or uses_only_arguments):
                self.facts.has_wild_pointers |= is_whole_pointer(located)

    def _give_away(self, located: Located) -> None:
        data = {located.datum, *arrays_within(located, True)}
        self.facts.given_away |= data
        if any(not symbol.attributes.isdisjoint(("target", "pointer")) for symbol in located.symbols):
            self.facts.targets_given_away |= data

    def _intrinsic_call(self, call: ResolvedCall) -> None:
        """A call of an intrinsic, of a structure constructor or of one of LFRic's methods."""
        name = call.callee.name
        scope = call.scope
        if call.callee.bound:  # it may exchange the field's halo on the host
            self._use(call.arguments[-1].expr, scope, Use(reads=True, writes=True), follows_pointers=True)
        for argument in call.arguments[: len(call.ref.args)]:
            located = locate_designator(argument.expr, scope)
            constructs = not intrinsics.knows(name) and located and located.variable.has("target", "pointer")
            if located and (name in intrinsics.GIVES_ADDRESS or constructs):
                self.facts.escaping[located.datum] = f"'{name}' takes its address"
            if argument.mode is Mode.INQUIRE:
                self._designated(argument.expr, scope)
            elif argument.is_moved and located:
                self._mark_unsafe(located, "is moved by move_alloc")
            else:
                self._use(argument.expr, scope, Use(reads=True, writes=argument.mode in WRITING))


def _changed_by(call: ResolvedCall) -> tuple[list[Expr], list[Expr]]:
    """The arguments that an unseen procedure may write, and those that it may allocate or point elsewhere."""
    written = [argument.expr for argument in call.arguments if argument.mode in WRITING]
    reassociated = []
    for specific in call.callee.specifics:
        for name, actual in call.callee.actuals(specific, call.ref).items():
            dummy = specific.variable(name)
            if dummy is None or call.may_write(specific, dummy):
                written.append(actual)
            if dummy and dummy.has("allocatable", "pointer") and not dummy.has("intent(in)"):
                reassociated.append(actual)
    return written, reassociated


def is_unseen_procedure(expr: Expr, scope: Scope) -> bool:
    """Whether the expression names a procedure that has no body in the build, and is neither a dummy nor a pointer."""
    if not (isinstance(expr, Ref) and expr.bare):
        return False
    entity = scope.find(expr.name)
    if not isinstance(entity, Procedure):
        return False
    has_body = any(not specific.unit.interface_only for specific in entity.specifics)
    return not (has_body or _is_dummy_or_pointer(expr.name, scope))


def _is_dummy_or_pointer(name: str, scope: Scope) -> bool:
    """Whether a procedure is declared as one: here, in a host, or in a module that is used."""
    declared = scope.declarations
    if scope.is_dummy(name):
        return True
    if name in declared.symbols:
        return "pointer" in declared.symbols[name].attributes
    if name in scope.unit.routines:
        return False
    imports = [declared.imports[name]] if name in declared.imports else [(x, name) for x in declared.wildcards]
    for module_name, remote in imports:
        module = scope.program.module(module_name)
        if module and module.exported(remote):
            return _is_dummy_or_pointer(remote, module)
    return bool(scope.host and _is_dummy_or_pointer(name, scope.host))
