"""What a call does with arrays, and how it binds them to the dummies of a routine of the build."""

from psybuild.device.arrays.association import WHOLE, is_whole_pointer
from psybuild.device.summary.arguments import note_argument
from psybuild.device.summary.model import Binding, Call, Use
from psybuild.device.summary.outside_calls import OutsideCallCollector, is_unseen_procedure
from psybuild.fortran.expressions import Expr, Ref, named
from psybuild.program.arrays.data import (
    ARRAY,
    SCALAR,
    STRUCTURE,
    Datum,
    Located,
    arrays_within,
    is_packed,
    may_have_gaps,
)
from psybuild.program.arrays.passing import has_same_elements
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.dataflow.callee_summaries import passed_procedures
from psybuild.program.expressions.callees import bound_callee
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Scope, Variable


class CallCollector(OutsideCallCollector):
    def _call(self, call: ResolvedCall) -> None:
        call = _with_body_of_method(call)
        callee = call.callee
        scope = call.scope
        self.facts.callbacks.update(passed.key for passed in passed_procedures(call.ref, scope))
        self.facts.passes_unseen |= any(is_unseen_procedure(argument.expr, scope) for argument in call.arguments)
        has_bodies = callee.specifics and not any(specific.unit.interface_only for specific in callee.specifics)
        is_external = not callee.bound and is_unseen_procedure(named(callee.name), scope)
        is_indirect = callee.abstract and not is_external and not (callee.bound and has_bodies)
        if callee.library:
            self._intrinsic_call(call)
        elif routine := call.library_routine:
            self._library_call(call, routine)
        elif is_indirect or (callee.bound and not callee.specifics):
            self._indirect_call(call)
        elif has_bodies:
            for specific in callee.specifics:
                self._seen_call(call, specific)
        else:
            self._unseen_call(call)

    def _indirect_call(self, call: ResolvedCall) -> None:
        self.found.calls_any = True
        if call.callee.bound and not type_of(call.arguments[-1].expr, call.scope).derived:
            self.found.calls_unseen = True
        why = f"is given to '{call.callee.name}', which may be any procedure"
        for argument in call.arguments:
            if located := self._designated(argument.expr, call.scope):
                self._give_away(located)
                self._mark_unsafe(located, why, follows_pointers=True)

    def _seen_call(self, call: ResolvedCall, specific: Scope) -> None:
        callee = call.callee
        scope = call.scope
        bindings: list[Binding] = []
        reaches: list[Datum] = []
        elements: list[Datum] = []
        actuals = callee.actuals(specific, call.ref)
        for name, actual in actuals.items():
            dummy = specific.variable(name)
            located = self._designated(actual, scope)
            if dummy:
                note_argument(self.facts, call, specific, actuals, dummy, located)
            if dummy is None or located is None or located.kind == SCALAR:
                continue
            if callee.abstract:
                reaches += arrays_within(located, True)
            if binding := _binding(actual, located, dummy, scope):
                bindings.append(binding)
                if binding.has_gaps:
                    self._use(actual, scope, Use(True, call.may_write(specific, dummy), bulk=True))
                continue
            may_write = call.may_write(specific, dummy)
            self._use(actual, scope, Use(True, may_write), follows_pointers=True)
            if located.kind == ARRAY and may_write:
                elements.append(located.datum)
            if located.kind == ARRAY and dummy.has("target", "pointer"):
                self.facts.escaping[located.datum] = f"'{callee.name}' may point at a part of it"
        through = callee.name if callee.abstract else ""
        receiver = self._receiver(specific, call.ref)
        self.found.calls.append(Call(specific.key, tuple(bindings), through, tuple(reaches), receiver, tuple(elements)))

    def _receiver(self, function: Scope, call: Ref) -> Datum | None:
        """What takes a function's result. A pointer to an array escapes, unless a pointer is at once pointed at it."""
        receiver = self._receivers.get(call)
        result = function.variable(function.unit.result) if function.unit.result else None
        if not (result and result.has("pointer") and result.symbol.shape):
            return receiver.datum if receiver and receiver.kind == STRUCTURE else None
        returned = Datum(result.identity)
        if receiver and receiver.kind == ARRAY and is_whole_pointer(receiver):
            self.facts.aliases.add((receiver.datum, returned))
            self.facts.parts.add((receiver.datum, returned, WHOLE))
            return receiver.datum
        self.facts.escaping[returned] = f"'{function.unit.name}' returns a pointer to it"
        return None


def _binding(actual: Expr, located: Located, dummy: Variable, scope: Scope) -> Binding | None:
    """None if the dummy is an element or a copy, and so is not the same array or structure."""
    is_array = located.kind == ARRAY
    if is_array:
        is_alike = bool(dummy.symbol.shape)
    else:
        is_alike = dummy.symbol.type == "type" and bool(type_of(actual, scope).rank) == bool(dummy.symbol.shape)
    if not is_alike or dummy.has("value"):
        return None
    return Binding(
        dummy.identity,
        located.datum,
        is_array=is_array,
        has_gaps=is_packed(located, dummy) or (is_array and not has_same_elements(actual, scope, dummy)),
        may_be_pointed_at=dummy.has("target", "pointer"),
        is_pointer=is_whole_pointer(located),
        is_deferred=may_have_gaps(located.symbols[-1]),
    )


def _with_body_of_method(call: ResolvedCall) -> ResolvedCall:
    """A call of one of LFRic's methods as a call of its body, if the build has that. Any other call is unchanged."""
    if not (call.callee.library and call.callee.bound):
        return call
    owner = type_of(call.arguments[-1].expr, call.scope)
    callee = bound_callee(owner, call.callee.name, call.ref, call.scope)
    return ResolvedCall(call.ref, callee, call.scope, call.is_statement) if callee else call
