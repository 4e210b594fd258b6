"""Where a size, a length or a value may go, if only the run knew it in the callee and a compiler may know it inlined.

A compiler rejects some uses of a constant even in a branch that never runs, and folds others with its own rounding. So
only the uses that are listed here and in `constant_uses.py` are accepted. `constant_errors.py` checks their shapes.
"""

from collections.abc import Callable, Iterable
from enum import Flag, auto

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Expr, Op, Range, Ref, children, value_of
from psybuild.fortran.parsing.declarations import character_length
from psybuild.program import intrinsics
from psybuild.program.arrays.passing import is_assumed_shape
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.integers.folding import LOGICAL_OPERATORS, RELATIONS
from psybuild.program.scopes.names import Scope, Variable
from psybuild.verify.meaning.inlining.constant_errors import number_of
from psybuild.verify.meaning.inlining.constness import length_varies, varies, varying_extents
from psybuild.verify.meaning.inlining.subscripts import is_wide_integer
from psybuild.verify.meaning.storage.routine import Unproven


class New(Flag):
    """What a compiler may know of an expression only once it is inlined."""

    VALUE = auto()
    SHAPE = auto()
    LENGTH = auto()


_NOTHING = New(0)
_SIZES = (*intrinsics.BOUND_INQUIRIES, "shape", "len", "sizeof", "c_sizeof", "storage_size")
_LOGICAL = (*RELATIONS, *LOGICAL_OPERATORS, BRACKETS, "merge", "any", "all")
_TAKE_A_VALUE = (*_LOGICAL, "+", "-", "*", "/", "min", "max", "mod", "modulo", "spread")  # beside a variable
_KEEP_A_LENGTH = ("//", BRACKETS, "adjustl", "adjustr")
_TAKE_A_LENGTH = (
    *_KEEP_A_LENGTH,
    *RELATIONS,
    "trim",
    "len_trim",
    "index",
    "scan",
    "verify",
    "lge",
    "lgt",
    "lle",
    "llt",
)
_TAKE_A_SHAPE = (*intrinsics.ELEMENTAL, *intrinsics.SCANNING, "transpose", "spread", "cshift", "random_number")
_ROUNDED_ALIKE = ("+", "-", "*", "/", "sqrt", "abs", "min", "max", "real", "dble")  # by a compiler and a processor
_LARGEST_INTEGER = 2**31 - 1
_SAFE_REALS = (1e-30, 1e30)  # well within single precision


def refuse_any(new: New, where: str) -> None:
    for each in new:
        what = str(each.name).lower()
        raise Unproven(f"a {what} would become a constant in {where}, which a compiler may reject or round otherwise")


class NewConstants:
    def __init__(self, was: Scope, now: Scope, translate: Callable[[Expr], Expr]) -> None:
        """Expressions are the callee's, in `was`. Translated, they are in `now`."""
        self.was = was
        self.now = now
        self._translate = translate
        self._associates: dict[Variable, New] = {}
        self._found: dict[Expr, New] = {}

    def inside(self, block: s.Block, inlined: s.Block) -> "NewConstants":
        inner = NewConstants(self.was.block(block), self.now.block(inlined), self._translate)
        own = {inner.was.variables[name]: self.of(selector) for name, selector in block.associations}
        inner._associates = self._associates | own
        return inner

    def check_contiguity(self, array: Expr) -> None:
        variable = self.was.variable(array.name) if isinstance(array, Ref) else None
        if not variable or type_of(array, self.was).rank == 0 or variable.has("contiguous"):
            return
        if variable.associate or (variable.kind == "dummy" and variable.symbol.shape and is_assumed_shape(variable)):
            raise Unproven(f"a compiler would know whether '{variable.name}' is contiguous, and may reject it")

    def check_is_not_zero(self, value: Expr, where: str) -> None:
        if New.VALUE in self.of(value) and not number_of(self._translate(value), self.now):
            refuse_any(New.VALUE, where)

    def of_all(self, exprs: Iterable[Expr]) -> New:
        total = _NOTHING
        for each in exprs:
            total |= self.of(each)
        return total

    def of(self, expr: Expr) -> New:
        """Raises `Unproven` if something new has a use in the expression that is not known to be harmless."""
        if expr not in self._found:
            self._found[expr] = self._work_out(expr)
        return self._found[expr]

    def _work_out(self, expr: Expr) -> New:
        if isinstance(expr, Ref):
            called = callee_of(expr, self.was)
            return self.of_call(expr, called) if called else self._of_designator(expr)
        if isinstance(expr, Range) and expr.step:
            self.check_is_not_zero(expr.step, "a step")
        if isinstance(expr, Op) and expr.op == "implied do":  # the array constructor around it refuses anything new
            items, *bounds = expr.operands
            for step in bounds[2:]:
                self.check_is_not_zero(step, "a step")
            return self.of_all((*children(items), *bounds))
        new = self.of_all(children(expr))
        if not (new and isinstance(expr, Op)) or expr.op == "?":
            return new
        if expr.op == "[]":
            refuse_any(new, "an array constructor")
        return self._of_operation(expr, expr.op, new)

    def _of_designator(self, ref: Ref) -> New:
        subscripts = self.of_all(children(ref))
        variable = self.was.variable(ref.name)
        if variable is None:
            return _NOTHING
        inlined = self._translate(ref)
        typed = type_of(ref, self.was)
        new = (self._associates.get(variable, _NOTHING) | subscripts) & New.SHAPE if typed.rank != 0 else _NOTHING
        extents = zip(varying_extents(ref, self.was), varying_extents(inlined, self.now), strict=False)
        if any(before and not after for before, after in extents):
            new |= New.SHAPE
        if length_varies(ref, self.was) and not length_varies(inlined, self.now):
            new |= New.LENGTH
        if typed.type == "character" and variable.associate:
            new |= self._associates.get(variable, _NOTHING) & New.LENGTH
        if (subscripts or varies(ref, self.was)) and not varies(inlined, self.now):
            new |= New.VALUE
        return new

    def of_call(self, call: Ref, called: Callee | None) -> New:
        new = self.of_all(children(call))
        if not (called and called.library):
            return self._of_procedure(call, called, new) if called else _NOTHING
        name = intrinsics.generic_name(call.name)
        if name in intrinsics.GIVES_ADDRESS and call.args:
            self.check_contiguity(value_of(call.args[0]))
        elif name in intrinsics.INQUIRY:
            return self._of_inquiry(call, new) if name in _SIZES else _NOTHING
        if name == "merge" and not varies(self._translate(call), self.now):
            new |= New.VALUE  # its mask may have been `present` or `is_contiguous`
        if name in ("mod", "modulo"):
            self.check_is_not_zero(value_of(intrinsics.in_standard_order(call).args[-1]), f"'{name}'")
        if name in ("spread", "cshift"):
            refuse_any(self.of(intrinsics.by_keyword(call).get("dim", Range())), f"the 'dim' of '{name}'")
        return self._of_operation(call, name, new) if new else _NOTHING

    def _of_procedure(self, call: Ref, called: Callee, new: New) -> New:
        for specific in called.specifics:
            for name, actual in called.actuals(specific, call).items():
                dummy = specific.variable(name)
                if not dummy or character_length(dummy.symbol) != "*":
                    refuse_any(self.of(actual) & New.LENGTH, f"a call of '{called.name}'")
        is_elemental = any("elemental" in each.unit.prefix for each in called.specifics)
        return new & New.SHAPE if is_elemental else _NOTHING

    def _of_inquiry(self, call: Ref, new: New) -> New:
        refuse_any(self.of_all(intrinsics.in_standard_order(call).args[1:]), f"'{call.name}'")
        if not new or varies(self._translate(call), self.now):
            return _NOTHING
        if not is_wide_integer(call, self.was):
            refuse_any(New.VALUE, f"'{call.name}' of a narrow kind")
        return New.VALUE

    def _of_operation(self, expr: Op | Ref, name: str, operands: New) -> New:
        """For an operator or an intrinsic, with what is new in its operands."""
        inlined = self._translate(expr)
        is_folded = New.VALUE in operands and not varies(inlined, self.now)
        accepted = _NOTHING
        if name in _TAKE_A_SHAPE or (isinstance(expr, Op) and (name[0] != "." or name in LOGICAL_OPERATORS)):
            accepted |= New.SHAPE
        if name in _TAKE_A_LENGTH:
            accepted |= New.LENGTH
        if self._folds_harmlessly(inlined, name) if is_folded else name in _TAKE_A_VALUE:
            accepted |= New.VALUE
        refuse_any(operands & ~accepted, f"'{name}'")
        new = New.VALUE if is_folded else _NOTHING
        if name in _KEEP_A_LENGTH:
            new |= operands & New.LENGTH
        if type_of(expr, self.was).rank != 0 and (New.SHAPE in operands or name == "spread"):
            new |= New.SHAPE
        return new

    def _folds_harmlessly(self, inlined: Expr, name: str) -> bool:
        if name in _LOGICAL:
            return True
        if type_of(inlined, self.now).type == "integer" and not is_wide_integer(inlined, self.now):
            return False
        value = number_of(inlined, self.now)
        if value is None:
            return name in ("+", "-", "min", "max")
        if isinstance(value, int):
            return abs(value) <= _LARGEST_INTEGER
        return name in _ROUNDED_ALIKE and (value == 0 or _SAFE_REALS[0] < abs(value) < _SAFE_REALS[1])
