"""What a call does with arrays, and how it binds them to the dummies of a routine of the build."""

from psybuild.device.arrays.association import (
    ANY_PART,
    CONSTANT,
    FITS,
    MAY_FIT,
    OVERRUNS,
    SPANS_SLABS,
    WHOLE,
    declared_lengths,
    fit_of,
    has_explicit_shape,
    is_whole_pointer,
    part_of,
)
from psybuild.device.summary.model import Binding, Call, Use
from psybuild.device.summary.outside_calls import OutsideCallToucher, is_unseen_procedure
from psybuild.fortran.expressions import Expr, Ref, named
from psybuild.program.call_sites import ResolvedCall
from psybuild.program.callee_summaries import passed_procedures
from psybuild.program.callees import bound_callee
from psybuild.program.data import (
    ARRAY,
    SCALAR,
    STRUCTURE,
    Datum,
    Located,
    arrays_within,
    is_packed,
    may_have_gaps,
)
from psybuild.program.expression_types import type_of
from psybuild.program.names import Scope, Variable
from psybuild.program.passing import has_same_elements


class CallToucher(OutsideCallToucher):
    def _call(self, call: ResolvedCall) -> None:
        call = _with_body_of_method(call)
        callee, ref, scope = call.callee, call.ref, call.scope
        given = [each.expr for each in call.arguments]
        self.shared.callbacks.update(each.key for each in passed_procedures(ref, scope))
        self.shared.passes_unseen |= any(is_unseen_procedure(each, scope) for each in given)
        has_bodies = callee.specifics and not any(each.unit.interface_only for each in callee.specifics)
        is_external = not callee.bound and is_unseen_procedure(named(callee.name), scope)
        is_indirect = callee.abstract and not is_external and not (callee.bound and has_bodies)
        if callee.library:
            self._library_call(call)
        elif routine := call.library_routine:
            self._described_call(call, routine)
        elif is_indirect or (callee.bound and not callee.specifics):
            self.found.calls_any = True
            self.found.calls_unseen |= callee.bound and not type_of(given[-1], scope).derived
            for located in filter(None, (self._designated(each, scope) for each in given)):
                self._give_away(located)
                self._all_of(located, f"is given to '{callee.name}', which may be any procedure", True)
        elif has_bodies:
            for specific in callee.specifics:
                self._seen_call(call, specific)
        else:
            self._unseen_call(call)

    def _seen_call(self, call: ResolvedCall, specific: Scope) -> None:
        callee, ref, scope = call.callee, call.ref, call.scope
        bindings, reaches, elements = [], list[Datum](), list[Datum]()
        actuals = callee.actuals(specific, ref)
        for name, actual in actuals.items():
            dummy, located = specific.variable(name), self._designated(actual, scope)
            if dummy and located:
                self._note_absence(dummy, located)
            if dummy and located is None and _may_be_constant(actual, scope) and call.may_write(specific, dummy):
                self.shared.fits.add((Datum(dummy.identity), CONSTANT))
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
                    self._use(actual, scope, Use(True, call.may_write(specific, dummy), True))
            else:
                may_write = call.may_write(specific, dummy)
                self._use(actual, scope, Use(True, may_write), True)
                if is_array and may_write:
                    elements.append(located.datum)
                if is_array and dummy.has("target", "pointer"):
                    self.shared.escaping[located.datum] = f"'{callee.name}' may point at a part of it"
        receiver = self._receiver(specific, ref)
        self.found.calls.append(
            Call(
                specific.key, tuple(bindings), callee.name * callee.abstract, tuple(reaches), receiver, tuple(elements)
            )
        )

    def _note_absence(self, dummy: Variable, located: Located) -> None:
        """Notes a dummy that may be given an absent or unallocated argument, as a placeholder."""
        absent, name = ("optional", "allocatable", "pointer"), Datum(dummy.identity)
        if not dummy.has(*absent) and not located.symbols[-1].attributes.isdisjoint(absent):
            if located.kind == SCALAR or located.variable.has("optional"):
                self.shared.fits.add((name, MAY_FIT))
        elif dummy.scalar and located.kind == SCALAR and located.variable.kind == "dummy":
            self.shared.parts.add((name, located.datum, WHOLE))

    def _associate(self, actuals: dict[str, Expr], dummy: Variable, located: Located | None, scope: Scope) -> None:
        """Notes how a dummy array lies over its actual argument."""
        actual, name = actuals[dummy.name], Datum(dummy.identity)
        is_explicit = has_explicit_shape(dummy)
        block = located.variable.symbol.common if located else ""
        if not (located and located.kind == ARRAY and isinstance(actual, Ref)):
            if block and type_of(actual, scope).rank == 0:
                self.shared.overlaid.add(block)
            if is_explicit:
                self.shared.fits.add((name, OVERRUNS if type_of(actual, scope).rank == 0 else MAY_FIT))
            return
        twins = (dummy.scope.variable(other) for other, given in actuals.items() if given == actual)
        is_resized = is_explicit and any(each and each.symbol.shape != dummy.symbol.shape for each in twins)
        fit = fit_of(actuals, dummy, scope) if is_explicit else FITS
        is_irregular = is_resized or fit == SPANS_SLABS
        part = ANY_PART if is_irregular else part_of(actual, located, scope, len(dummy.symbol.shape))
        self.shared.parts.add((name, located.datum, part))
        self.shared.fits.add((name, fit))
        if fit == MAY_FIT and part == WHOLE:
            self.shared.declared.add((name, located.datum, declared_lengths(actuals, dummy, scope)))
        if block and fit == OVERRUNS:
            self.shared.overlaid.add(block)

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


def _may_be_constant(actual: Expr, scope: Scope) -> bool:
    variable = scope.variable(actual.name) if isinstance(actual, Ref) else None
    return variable is None or variable.has("parameter")


def _with_body_of_method(call: ResolvedCall) -> ResolvedCall:
    """A call of one of LFRic's methods as a call of its body, if the build has that. Any other call is unchanged."""
    if not (call.callee.library and call.callee.bound):
        return call
    owner = type_of(call.arguments[-1].expr, call.scope)
    callee = bound_callee(owner, call.callee.name, call.ref, call.scope)
    return ResolvedCall(call.ref, callee, call.scope, call.is_statement) if callee else call


def _is_alike(actual: Expr, dummy: Variable, scope: Scope) -> bool:
    """Whether the dummy is the same structure as the actual, and not a copy of it."""
    same_rank = bool(type_of(actual, scope).rank) == bool(dummy.symbol.shape)
    return same_rank and dummy.symbol.type == "type" and not dummy.has("value")
