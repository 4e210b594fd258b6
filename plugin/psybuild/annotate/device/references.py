"""What the host does with arrays in one expression, and in the calls that it makes."""

import re
from collections.abc import Container

from psybuild.annotate.device.outline import Binding, Call, Shared, Touches, Use
from psybuild.fortran.expressions import Expr, Keyword, Range, Ref, children, operands, references, value_of
from psybuild.program import intrinsics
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
from psybuild.program.names import Scope, Variable
from psybuild.program.passing import has_same_elements

_KEEPS_ADDRESS = re.compile(r"mpi_(\w+_init|win_\w+|buffer_attach|get_address|i(?!nit|nfo)\w+)|c_f_pointer")


class ExpressionToucher:
    """Collects the `Touches` of expressions, and adds any aliases and escapes to the build's shared facts."""

    def __init__(self, shared: Shared) -> None:
        self.shared = shared
        self.found = Touches()
        self.refs: list[tuple[Ref, Scope, Use]] = []  # the references behind `found.uses`
        self.names: dict[Datum, str] = {}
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
            return None
        self.names[located.datum] = located.name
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
        if callee.library:
            return self._library_call(callee, ref, scope)
        has_bodies = callee.specifics and not any(each.unit.interface_only for each in callee.specifics)
        if (callee.abstract and not (callee.bound and has_bodies)) or (callee.bound and not callee.specifics):
            self.found.calls_any = True
            for located in filter(None, (self._designated(each, scope) for each in given)):
                self._all_of(located, f"is given to '{callee.name}', which may be any procedure", True)
        elif has_bodies:
            for specific in callee.specifics:
                self._seen_call(callee, specific, ref, scope)
        else:
            self._unseen_call(callee, ref, given, scope)
        return None

    def _unseen_call(self, callee: Callee, ref: Ref, given: tuple[Expr, ...], scope: Scope) -> None:
        self.found.calls_unseen |= not (callee.maybe_data or scope.program.is_promised_pure(callee.name))
        dummies = (
            (x.variable(name), actual) for x in callee.specifics for name, actual in callee.actuals(x, ref).items()
        )
        may_set = {actual for dummy, actual in dummies if not (dummy and dummy.has("intent(in)", "value"))}
        for actual in given:
            self._use(actual, scope, Use(True, not callee.specifics or actual in may_set, True), True)
            located = locate(actual, scope) if isinstance(actual, Ref) and not callee_of(actual, scope) else None
            keeps = _KEEPS_ADDRESS.fullmatch(callee.name) or intrinsics.UNMODELLED_MPI.fullmatch(callee.name)
            if located and (keeps or located.variable.has("asynchronous", "volatile")):
                self.shared.escaping[located.datum] = f"'{callee.name}' may use it after it has returned"
        for dummy, actual in ((x.variable(n), a) for x in callee.specifics for n, a in callee.actuals(x, ref).items()):
            located = locate(actual, scope) if isinstance(actual, Ref) and not callee_of(actual, scope) else None
            if located and dummy and dummy.has("allocatable", "pointer") and actual in may_set:
                self.shared.escaping[located.datum] = f"'{callee.name}' may allocate it"

    def _library_call(self, callee: Callee, ref: Ref, scope: Scope) -> None:
        name = callee.name
        if callee.bound:
            self._use(Ref(ref.parts[:-1]), scope, Use(True, True), True)
        for position, arg in enumerate(ref.args):
            actual, role = value_of(arg), intrinsics.role(name, position, arg.name if isinstance(arg, Keyword) else "")
            located = locate(actual, scope) if isinstance(actual, Ref) and not callee_of(actual, scope) else None
            constructs = not intrinsics.knows(name) and located and located.variable.has("target", "pointer")
            if located and (name in ("c_loc", "loc") or constructs):
                self.shared.escaping[located.datum] = f"'{name}' takes its address"
            elif located and role == "W" and name in intrinsics.NONBLOCKING:
                self.shared.escaping[located.datum] = f"'{name}' writes it after it has returned"
            if role == "-" or (name == "associated" and position):
                self._designated(actual, scope)
            elif name == "move_alloc" and located:
                self._all_of(located, "is moved by move_alloc")
            else:
                self._use(actual, scope, Use(True, role in "wWu", role in "RW"))

    def _seen_call(self, callee: Callee, specific: Scope, ref: Ref, scope: Scope) -> None:
        bindings, reaches = [], list[Datum]()
        for name, actual in callee.actuals(specific, ref).items():
            dummy, located = specific.variable(name), self._designated(actual, scope)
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


def is_whole_pointer(located: Located) -> bool:
    return "pointer" in located.symbols[-1].attributes
