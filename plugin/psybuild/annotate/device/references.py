"""What the host does with arrays in one expression, and in the calls that it makes."""

import re
from collections.abc import Container

from psybuild.annotate.device.association import ANY_PART, MAY_FIT, OVERRUNS, WHOLE, fit_of, has_explicit_shape, part_of
from psybuild.annotate.device.outline import Binding, Call, Shared, Touches, Use
from psybuild.fortran.expressions import Expr, Keyword, Range, Ref, children, named, operands, references, value_of
from psybuild.hints.values import matches
from psybuild.program import intrinsics, library_calls
from psybuild.program.callees import Callee, bound_callee, callee_of
from psybuild.program.data import (
    ARRAY,
    SCALAR,
    STRUCTURE,
    Datum,
    Located,
    arrays_within,
    is_packed,
    locate,
    may_have_gaps,
)
from psybuild.program.effects import passed_procedures, summary_of
from psybuild.program.expression_types import type_of
from psybuild.program.libraries import LibraryRoutine
from psybuild.program.names import Procedure, Scope, Variable
from psybuild.program.passing import has_same_elements

# Procedures of the language and of its runtimes, which use nothing but their arguments.
_STANDARD_PROCEDURE = re.compile(
    r"get_command(_argument)?|get_environment_variable|command_argument_count|execute_command_line|random_init"
    r"|c_f_(proc)?pointer|c_funloc|compiler_(version|options)|(ieee|omp)_\w+"
)


class ExpressionToucher:
    """Collects the `Touches` of expressions, and adds any aliases and escapes to the build's shared facts."""

    def __init__(self, shared: Shared, promised_pure: tuple[str, ...] = ()) -> None:
        self.shared, self.promised_pure = shared, promised_pure
        self.found = Touches()
        self.refs: list[tuple[Ref, Scope, Use]] = []  # the references behind `found.uses`
        self.names: dict[Datum, str] = {}
        self.deferred: set[Datum] = set()  # the arrays that are named, and whose declarations allow gaps
        self.counters: Container[str] = ()  # of the loops around
        self.is_rare = False
        self._receivers: dict[Expr, Located | None] = {}  # of the values of the statement's assignment

    def start(self) -> None:
        self.found, self.refs = Touches(), []

    def _all_of(self, located: Located | None, why: str, follows_pointers: bool = False) -> None:
        """Marks something as unsafe. A structure's arrays are marked one by one too, as pointers may reach them."""
        for datum in (located.datum, *arrays_within(located, follows_pointers)) if located else ():
            self.found.unsafe.setdefault(datum, why)

    def read(self, expr: Expr, scope: Scope) -> None:
        for ref in operands(expr):
            self._reference(ref, scope)

    def _reference(self, ref: Ref, scope: Scope, statement: bool = False) -> None:
        if callee := callee_of(ref, scope, statement):
            if callee.library and callee.bound:  # one of LFRic's methods, which may be in the build
                callee = bound_callee(type_of(Ref(ref.parts[:-1]), scope), callee.name, ref, scope) or callee
            return self._call(callee, ref, scope)
        return self._use(ref, scope, Use(reads=True))

    def _designated(self, expr: Expr, scope: Scope) -> Located | None:
        """Locates a designator, counting only its subscripts as read. Any other expression is read whole."""
        if not isinstance(expr, Ref) or callee_of(expr, scope):
            self.read(expr, scope)
            return None
        for subscript in children(expr):
            self.read(subscript, scope)
        if (located := locate(expr, scope)) is None:
            variable = scope.variable(expr.name)
            self.shared.has_wild_pointers |= bool(variable and not (variable.seen or variable.has("parameter")))
            return None
        if located.kind == ARRAY and may_have_gaps(located.symbols[-1]):
            self.deferred.add(located.datum)
        if located.kind == ARRAY and is_whole_pointer(located):
            self.shared.pointers.add(located.datum)
            if located.symbols[-1].initial:
                self.shared.nullified.add(located.datum)
        self.names[located.datum] = located.name
        if located.variable.has("equivalence", "cray"):
            self.shared.equivalenced.add(located.datum)
        if any("pointer" in each.attributes for each in located.symbols):
            self._has_other_names(located)
        if any(each.startswith("bind") for each in located.variable.symbol.attributes):
            self.shared.escaping[located.datum] = "C can reach it by its name"
        return located

    def _has_other_names(self, located: Located) -> None:
        """Notes that a pointer reaches an array, or the arrays of a structure."""
        data = [located.datum] if located.kind == ARRAY else arrays_within(located, False)
        self.shared.aliases.update((each, each) for each in data)

    def _use(self, expr: Expr, scope: Scope, use: Use, follows_pointers: bool = False) -> None:
        located = self._designated(expr, scope)
        if located and located.kind == STRUCTURE:
            self._all_of(located, "is part of a structure that is used whole", follows_pointers)
        elif located and located.kind == ARRAY and isinstance(expr, Ref):
            last = (expr.parts[located.at].args or (Range(),))[-1] if located.at >= 0 else Range()
            spread = isinstance(last, Range) or any(ref.name in self.counters for ref in references(last))
            use = use._replace(bulk=use.bulk or spread)
            self.found.uses[located.datum] = self.found.uses.get(located.datum, Use()) | use
            self.refs.append((expr, scope, use))

    def _call(self, callee: Callee, ref: Ref, scope: Scope) -> None:
        given = (*map(value_of, ref.args), *([Ref(ref.parts[:-1])] if callee.bound else []))
        passed = [each.key for each in passed_procedures(ref, scope)]
        self.shared.callbacks.update(passed)
        self.shared.passes_unseen |= any(is_unseen_procedure(each, scope) for each in given)
        if callee.library:
            return self._library_call(callee, ref, scope)
        if callee.described:
            return self._described_call(callee.described, ref, scope)
        has_bodies = callee.specifics and not any(each.unit.interface_only for each in callee.specifics)
        is_external = not callee.bound and is_unseen_procedure(named(callee.name), scope)
        is_indirect = callee.abstract and not is_external and not (callee.bound and has_bodies)
        if is_indirect or (callee.bound and not callee.specifics):
            self.found.calls_any = True
            self.found.calls_unseen |= callee.bound and not type_of(Ref(ref.parts[:-1]), scope).derived
            for located in filter(None, (self._designated(each, scope) for each in given)):
                self._give_away(located)
                self._all_of(located, f"is given to '{callee.name}', which may be any procedure", True)
        elif has_bodies:
            for specific in callee.specifics:
                self._seen_call(callee, specific, ref, scope)
        else:
            self._unseen_call(callee, ref, given, scope)
        return None

    def _located(self, actual: Expr, scope: Scope) -> Located | None:
        return locate(actual, scope) if isinstance(actual, Ref) and not callee_of(actual, scope) else None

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

    def _seen_call(self, callee: Callee, specific: Scope, ref: Ref, scope: Scope) -> None:
        bindings, reaches = [], list[Datum]()
        actuals = callee.actuals(specific, ref)
        for name, actual in actuals.items():
            dummy, located = specific.variable(name), self._designated(actual, scope)
            if dummy and dummy.symbol.shape:
                self._associate(actuals, dummy, located, scope)
            if dummy is None or located is None or located.kind == SCALAR:
                continue
            is_array = located.kind == ARRAY
            reaches += arrays_within(located, True) if callee.abstract else ()
            if (is_array and dummy.symbol.shape and not dummy.has("value")) or (
                not is_array and _is_alike(actual, dummy, scope)
            ):
                alike = not is_packed(located, dummy) and (not is_array or has_same_elements(actual, scope, dummy))
                bindings.append(
                    Binding(
                        dummy.identity,
                        located.datum,
                        is_array,
                        not alike,
                        dummy.has("target", "pointer"),
                        is_whole_pointer(located),
                        may_have_gaps(located.symbols[-1]),
                    )
                )
                if not alike:
                    self._use(actual, scope, Use(True, _may_write(callee, specific, dummy), True))
            else:
                self._use(actual, scope, Use(True, _may_write(callee, specific, dummy)), True)
                if is_array and dummy.has("target", "pointer"):
                    self.shared.escaping[located.datum] = f"'{callee.name}' may point at a part of it"
        receiver = self._receiver(specific, ref)
        self.found.calls.append(
            Call(specific.key, tuple(bindings), callee.name * callee.abstract, tuple(reaches), receiver)
        )

    def _associate(self, actuals: dict[str, Expr], dummy: Variable, located: Located | None, scope: Scope) -> None:
        """Notes how a dummy array lies over its actual argument."""
        actual, name = actuals[dummy.name], Datum(dummy.identity)
        is_explicit = has_explicit_shape(dummy)
        if not (located and located.kind == ARRAY and isinstance(actual, Ref)):
            if is_explicit:
                self.shared.fits.add((name, OVERRUNS if type_of(actual, scope).rank == 0 else MAY_FIT))
            return
        twins = (dummy.scope.variable(other) for other, given in actuals.items() if given == actual)
        is_resized = is_explicit and any(each and each.symbol.shape != dummy.symbol.shape for each in twins)
        part = ANY_PART if is_resized else part_of(actual, located, scope, len(dummy.symbol.shape))
        self.shared.parts.add((name, located.datum, part))
        if is_explicit:
            self.shared.fits.add((name, fit_of(actuals, dummy, scope)))

    def _receiver(self, function: Scope, call: Ref) -> Datum | None:
        """What takes a function's result. A pointer to an array escapes, unless a pointer is at once pointed at it."""
        receiver, result = (
            self._receivers.get(call),
            function.variable(function.unit.result) if function.unit.result else None,
        )
        if not (result and result.has("pointer") and result.symbol.shape):
            return receiver.datum if receiver and receiver.kind == STRUCTURE else None
        if receiver and receiver.kind == ARRAY and is_whole_pointer(receiver):
            self.shared.aliases.add((receiver.datum, Datum(result.identity)))
            self.shared.parts.add((receiver.datum, Datum(result.identity), WHOLE))
            return receiver.datum
        self.shared.escaping[Datum(result.identity)] = f"'{function.unit.name}' returns a pointer to it"
        return None


def _may_write(callee: Callee, specific: Scope, dummy: Variable) -> bool:
    if dummy.has("intent(in)", "value") and not dummy.has("pointer"):
        return False
    return any(use.write and use.ref.name == dummy.name for use in summary_of(callee, specific).uses)


def _is_alike(actual: Expr, dummy: Variable, scope: Scope) -> bool:
    """Whether the dummy is the same structure as the actual, and not a copy of it."""
    same_rank = bool(type_of(actual, scope).rank) == bool(dummy.symbol.shape)
    return same_rank and dummy.symbol.type == "type" and not dummy.has("value")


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


def is_whole_pointer(located: Located) -> bool:
    return "pointer" in located.symbols[-1].attributes
