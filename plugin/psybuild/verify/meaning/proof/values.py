"""Evaluates expressions to terms for a proof, and records the operations in them that can fault."""

import re
from dataclasses import replace

from psybuild.fortran.expressions import Expr, Keyword, Literal, Op, Ref, children, named, value_of
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.printer import show
from psybuild.program import intrinsics
from psybuild.program.arrays.whole_arrays import rearrangement
from psybuild.program.dataflow.callee_summaries import summary_of
from psybuild.program.expressions.callees import Callee
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.scopes.names import GLOBAL
from psybuild.program.summary import Summary
from psybuild.verify.meaning.proof.hazards import Risk
from psybuild.verify.meaning.proof.model import WORLD, Axis, Place, Unsupported
from psybuild.verify.meaning.proof.places import Places, Value
from psybuild.verify.meaning.proof.rearranged import element_of
from psybuild.verify.meaning.version import path_of
from psybuild.verify.model import operators
from psybuild.verify.symbolic.terms import Term, apply

_MAX_TOUCHES = 3000
_WIDE = (("integer", "8"), ("integer", "16"))
_WIDEST = named("selected_int_kind", Literal("18", "integer"))
_LOGICAL = (".and.", ".or.", ".not.")
_MAY_BE_ABSENT = {"optional", "allocatable", "pointer"}


class Evaluator(Places):
    def value(self, expr: Expr, counting: bool = False) -> Term:
        """The term for an expression. `counting` says that the context shows it to be an integer."""
        if isinstance(expr, Literal):
            # The kind of an integer decides what overflows, and which specific or intrinsic is meant.
            kind = "" if counting or expr.type != "integer" else type_of(expr, self.scope).kind
            value = operators.literal(expr)
            return value if kind in ("", "4") else apply(f"of kind {kind}", value)
        if isinstance(expr, Ref):
            callee = self.version.callee(expr, self.scope)
            return self.call(callee, expr, counting) if callee else self.read(expr)
        if not isinstance(expr, Op) or expr.op in ("[]", "?"):
            if self.elements is not None and isinstance(expr, Op):
                raise Unsupported
            label = expr.name if isinstance(expr, Keyword) else show(expr)
            return apply(f"argument {label}", *map(self.value, children(expr)), integer=None)
        return self.operation(expr, counting)

    def operation(self, expr: Op, counting: bool) -> Term:
        operands = [self.value(operand, counting) for operand in expr.operands]
        if expr.op == "/" and not _is_nonzero(expr.operands[1], operands[1]):
            is_real = not _integers(operands, counting) and type_of(expr, self.scope).type != "integer"
            self.risks.append(Risk("a division", operands[-1], "", is_real))
        is_exact = self.version.adds_counters and counting and any(each.indices for each in operands)
        if expr.op in ("*", "**") and not is_exact:
            result = type_of(expr, self.scope)
            if (result.type, result.kind) in _WIDE:
                return apply(f"operator {expr.op} of kind {result.kind}", *operands)
        if expr.op in _LOGICAL or _integers(operands, counting):
            return operators.operate(expr.op, operands)
        return apply(f"operator {expr.op}", *operands, integer=False)

    def read(self, ref: Ref) -> Term:
        place = self.place(ref)
        if isinstance(place, Place) and place.storage.path[0] in self.temporaries:
            self.uses.append((place.storage.path[0], self.temporaries[place.storage.path[0]].serial))
            place = self.temporaries[place.storage.path[0]]
        if isinstance(place, Value):
            self.accesses += place.accesses
            if len(self.accesses) > _MAX_TOUCHES:
                raise Unsupported
            return place.term
        self.guesses.stored.add(place.storage.path[0])
        value = self.record_access(place, show(ref), False)
        if place.dimensions:
            self.risks.append(Risk(f"an element of '{path_of(ref)}'", value, ref.name))
        self.note_absence(ref, place)
        return value

    def note_absence(self, ref: Ref, place: Place) -> None:
        """Record a risk if the reference may be absent, unallocated or disassociated."""
        variable = place.variable
        along = [symbol for symbol, _ in declarations_along(ref, variable)] if variable else []
        if any(symbol.attributes & _MAY_BE_ABSENT for symbol in along) or len(along) < len(ref.parts):
            name = "%".join(place.storage.path).rpartition(":")[2]
            self.risks.append(Risk(f"'{name}', which may be absent or unallocated,", Term(), ref.name))

    def call(self, callee: Callee, ref: Ref, counting: bool) -> Term:
        if callee.library and ref.name in intrinsics.BOUND_INQUIRIES:
            return self.inquire(ref)
        if self.version.adds_counters and self.elements is not None and (made := rearrangement(ref, self.scope)):
            return element_of(made, self)
        widens = (
            self.version.adds_counters and counting and callee.library and ref == named("int", *ref.args[:1], _WIDEST)
        )
        if widens and type_of(ref.args[0], self.scope).type == "integer":
            return self.value(ref.args[0], True)
        before = len(self.risks)
        value = self.apply_call(callee, ref, counting)
        subject = value_of(ref.args[0]) if ref.args else None
        if callee.library and ref.name in intrinsics.GUARDS and isinstance(subject, Ref):
            self.excuse_absence(ref.name, subject, before)
        return value

    def excuse_absence(self, inquiry: str, subject: Ref, since: int) -> None:
        """Drop the risks of an inquiry that is valid on an absent object, though not on a component of one."""
        variable = self.scope.variable(subject.name)
        along = declarations_along(subject, variable) if variable else []
        holders = along[: len(subject.parts) - 1]
        if any(symbol.attributes & _MAY_BE_ABSENT for symbol, _ in holders):
            return
        if inquiry != "present" and variable and variable.has("optional"):
            return
        excused = (f"'{path_of(subject)}', which", "an element")
        self.risks[since:] = [risk for risk in self.risks[since:] if not risk.what.startswith(excused)]

    def apply_call(self, callee: Callee, ref: Ref, counting: bool) -> Term:
        elemental = ref.name in intrinsics.ELEMENTAL if callee.library else _elemental(callee)
        if not self.version.is_harmless(callee) or callee.bound:
            raise Unsupported
        with self.within(self.scope, self.elements if elemental else None):
            args = [self.value(arg, counting and ref.name in intrinsics.INTEGER_ARITHMETIC) for arg in ref.args]
        for specific in callee.specifics:
            args += self.hidden_inputs(summary_of(callee, specific), ref.name)
        divides = ref.name in ("mod", "modulo") or not callee.library
        deciding = args[-1:] if divides else args
        if not callee.library or (ref.name in intrinsics.MAY_FAULT and any(arg.terms for arg in deciding)):
            self.risks.append(Risk(f"the call of '{ref.name}'", apply("call", *args), ref.name, not divides))
        if callee.library and _integers(args, counting) and ref.name in intrinsics.INTEGER_ARITHMETIC:
            return operators.intrinsic(ref.name, args)
        return apply(f"call {ref.name}", *args, integer=None)

    def hidden_inputs(self, summary: Summary, name: str) -> list[Term]:
        """What a function reads besides its arguments."""
        globals_ = dict.fromkeys(use.ref.name for use in summary.uses if use.ref.name[0] == GLOBAL)
        values = []
        with self.within(self.scope, None):
            for variable in filter(None, map(self.scope.variable, globals_)):
                values += self.all_of(variable, False)
            if summary.unseen:
                values.append(self.record_access(Place(WORLD), name, False))
        return values

    def inquire(self, ref: Ref) -> Term:
        if intrinsics.by_position(ref) != ref:
            raise Unsupported
        subject = value_of(ref.args[0])
        which = self.integer(ref.args[1]) if ref.args[1:] else None
        if not isinstance(subject, Ref) or (which and which.terms) or self.version.callee(subject, self.scope):
            raise Unsupported
        place = self.place(subject)
        if isinstance(place, Place):
            self.note_absence(subject, place)
        if isinstance(place, Place) and not place.type and not subject.args and which:
            unknown = self.axes(
                place.storage,
                Symbol(""),
                which.constant,
                self.scope,
                [d for d in place.dimensions if isinstance(d, Term)],
            )
            place = replace(place, dimensions=unknown)
        axes = [each for each in place.dimensions if isinstance(each, Axis)] if isinstance(place, Place) else []
        number = which.constant if which else 1
        if not 1 <= number <= len(axes) or (not which and (len(axes) > 1 or ref.name != "size")):
            raise Unsupported
        axis = axes[number - 1]
        return {"size": axis.length, "lbound": axis.lower, "ubound": axis.lower + axis.length - 1}[ref.name]


def _is_nonzero(expr: Expr, value: Term) -> bool:
    if isinstance(expr, Literal):
        return bool(re.split("[edq_]", expr.text)[0].strip("0."))
    return not value.terms and value.constant != 0


def _integers(values: list[Term], counting: bool) -> bool:
    types = {atom.integer for value in values for atom, _ in value.terms}
    return False not in types and (counting or None not in types)


def _elemental(callee: Callee) -> bool:
    return bool(callee.specifics) and all("elemental" in specific.unit.prefix for specific in callee.specifics)
