"""What integer variables hold during a walk over some statements, in terms of what was known at their start."""

from psybuild.fortran.expressions import BRACKETS, Expr, Literal, Op, Part, Range, Ref, named, value_of
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program import intrinsics
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.integers.folding import integer_value
from psybuild.program.integers.linear import TEMPORARY, Linear, atom, temporary
from psybuild.program.scopes.constants import constant, value_of_constant
from psybuild.program.scopes.derived import Member
from psybuild.program.scopes.names import Scope, Variable

Bounds = tuple[Linear | None, Linear | None]
_UNSTEADY = ("volatile", "equivalence", "cray", "pointer", "target")


class Values:
    def __init__(self, routine: Scope, whole: bool) -> None:
        """`whole` says that the walk covers the whole routine, whose locals then start with no value."""
        self.routine = routine
        self.whole = whole
        self.held: dict[Variable, Linear | None] = {}  # the value of each written variable; None if it is not known
        self.reshaped: set[Variable] = set()
        self.statics_changed = False  # unseen code may have changed module or saved variables
        self.count = 0

    def arrives(self, variable: Variable) -> bool:
        """Whether the variable exists before the statements and outlives them."""
        if not self.whole or variable.static or variable.scope.unit is not self.routine.unit:
            return True
        return variable.kind == "dummy" and variable.name != self.routine.unit.result

    def fresh(self) -> Linear:
        """A new temporary, which stands for a value that is not known."""
        self.count += 1
        return atom(temporary(self.count))

    def name_of(self, variable: Variable) -> str:
        """A variable's name in a summary: its own for the routine's dummies and locals, and otherwise its identity."""
        return variable.name if variable.scope is self.routine and not variable.static else variable.identity

    def is_as_it_arrived(self, variable: Variable) -> bool:
        changed = variable in self.held or (self.statics_changed and variable.static and not variable.has("parameter"))
        return not changed and variable.associate is None and self.arrives(variable) and not variable.has("volatile")

    def of(self, expr: Expr, scope: Scope) -> Linear | None:
        """The value of an integer scalar expression in linear form, or None if it cannot be expressed."""
        if isinstance(expr, Literal):
            return Linear(integer_value(expr)) if expr.type == "integer" else None
        if isinstance(expr, Op):
            return self._operation(expr, scope)
        if not isinstance(expr, Ref):
            return None
        if expr.name[0] == TEMPORARY:
            return atom(expr)
        if expr.bare:
            variable = scope.variable(expr.name)
            held = self.held.get(variable) if variable and variable.kind == "local" else None
            if held and variable and not variable.symbol.attributes:
                return held
            return self._scalar(variable) if variable else None
        if callee := callee_of(expr, scope):
            return self._intrinsic(intrinsics.by_position(expr), scope) if callee.library and not callee.bound else None
        found = type_of(expr, scope)
        made = self.designator(expr, scope) if (found.type, found.rank) == ("integer", 0) else None
        return atom(made) if made else None

    def _scalar(self, variable: Variable) -> Linear | None:
        if variable.associate is not None and variable.scope.host:
            return self.held.get(variable) or self._of_selector(variable.associate, variable.scope.host)
        if (known := value_of_constant(variable)) is not None:
            return Linear(known)
        if variable.symbol.type not in ("integer", "") or variable.symbol.shape:
            return None
        if self.is_as_it_arrived(variable) and not variable.has("equivalence", "cray"):
            return atom(named(self.name_of(variable)))
        if variable.has(*_UNSTEADY) or (variable.static and self.statics_changed):
            return None
        value = self.held[variable] = self.held.get(variable) or self.fresh()
        return value

    def _of_selector(self, selector: Expr, scope: Scope) -> Linear | None:
        fixed = isinstance(selector, Ref) and all(part.args is None for part in selector.parts)
        return self.of(selector, scope) if fixed else None

    def designator(self, ref: Ref, scope: Scope) -> Ref | None:
        """A designator with its subscripts evaluated; None if its variable has changed, or a subscript is unknown."""
        variable = scope.variable(ref.name)
        if variable is None or not self.is_as_it_arrived(variable):
            return None
        parts = []
        for position, part in enumerate(ref.parts):
            args = [self.of(arg, scope) for arg in part.args or ()]
            if None in args:
                return None
            name = part.name if position else self.name_of(variable)
            parts.append(Part(name, tuple(arg.expr for arg in args if arg) or None))
        return Ref(tuple(parts))

    def _operation(self, op: Op, scope: Scope) -> Linear | None:
        if op.op not in ("+", "-", "*", "/", "**", BRACKETS):
            return None
        right = self.of(op.operands[-1], scope)
        left = self.of(op.operands[0], scope) if right and len(op.operands) == 2 else Linear()
        if left is None or right is None:
            return None
        if op.op in ("+", "-", BRACKETS):
            return left.plus(right, -1 if op.op == "-" else 1)
        if op.op == "*" and not (left.terms and right.terms):
            return left.scaled(right.constant) if left.terms else right.scaled(left.constant)
        made = Op(op.op, (left.expr, right.expr))
        known = None if left.terms or right.terms else constant(made, scope)
        return atom(made) if known is None else Linear(known)

    def _intrinsic(self, call: Ref, scope: Scope) -> Linear | None:
        if call.name in intrinsics.BOUND_INQUIRIES and call.args:
            return self._inquiry(call, scope)
        args = [self.of(arg, scope) for arg in call.args] if call.name in intrinsics.INTEGER_ARITHMETIC else [None]
        if None in args or self.routine.find(call.name):
            return None
        made = named(call.name, *(arg.expr for arg in args if arg))
        known = constant(made, self.routine) if not any(arg and arg.terms for arg in args) else None
        return atom(made) if known is None else Linear(known)

    def size(self, array: Ref, dimension: int, scope: Scope) -> Linear | None:
        return self._inquiry(named("size", array, Linear(dimension + 1).expr), scope)

    def _inquiry(self, call: Ref, scope: Scope) -> Linear | None:
        array = value_of(call.args[0])
        rank = type_of(call.args[0], scope).rank
        which = constant(value_of(call.args[1]), scope) if call.args[1:] else int(call.name == "size" and rank == 1)
        if not isinstance(array, Ref) or not which or not rank or not 0 < which <= rank:
            return None
        ranges = [(at, arg) for at, arg in enumerate(array.args) if isinstance(arg, Range)]
        if array.args and (call.name != "size" or len(ranges) != rank or ranges[which - 1][1].step):
            return None
        dimension, taken = ranges[which - 1] if ranges else (which - 1, Range())
        lower, upper = self.bounds(Ref((*array.parts[:-1], Part(array.parts[-1].name))), dimension, scope)
        asked = lower.expr if call.name == "size" and taken == Range() and lower else None
        if isinstance(asked, Ref) and asked.name == "lbound" and isinstance(asked.args[0], Ref):
            return self._asked("size", asked.args[0], dimension)
        lower = self.of(taken.lower, scope) if taken.lower else lower
        upper = self.of(taken.upper, scope) if taken.upper else upper
        if call.name == "size":
            return upper.plus(lower, -1).plus(1) if lower and upper else None
        return lower if call.name == "lbound" else upper

    def bounds(self, array: Ref, dimension: int, scope: Scope) -> Bounds:
        """The bounds of one dimension of a whole array, which may be a component."""
        variable = scope.variable(array.name)
        along = declarations_along(array, variable) if variable else []
        if not variable or len(along) < len(array.parts) or dimension >= len(along[-1][0].shape):
            return None, None
        if variable.associate is not None and array.bare:
            return None, None
        if along[-1][0].attributes.isdisjoint(("allocatable", "pointer")):
            return self._declared(variable, along[-1], dimension)
        steady = variable not in self.reshaped and self.arrives(variable) and not self.statics_changed
        whole = named(self.name_of(variable)) if array.bare else self.designator(array, scope)
        if not (steady and whole):
            return None, None
        return self._asked("lbound", whole, dimension), self._asked("ubound", whole, dimension)

    def _declared(self, variable: Variable, declared: Member, dimension: int) -> Bounds:
        symbol, home = declared
        key = ("bounds", symbol.name, symbol.line, dimension, self.routine, self.whole)
        if key not in home.known:
            values = Values(self.routine, self.whole)
            *first, last = split(symbol.shape[dimension], ":") or [""]
            lower = values.of(parse_expression(first[0]), home) if first and first[0] else Linear(1)
            upper = values.of(parse_expression(last), home) if last not in ("", "*", "..") else None
            if not last and lower and (size := self._asked("size", named(self.name_of(variable)), dimension)):
                upper = lower.plus(size).plus(-1)
            # Variables in a bound may have changed since the array was created, unless it was created on entry.
            stale = self.whole and home is not self.routine
            known = (
                each if each and not each.temporaries and not (stale and each.terms) else None
                for each in (lower, upper)
            )
            home.known[key] = tuple(known)
        found: Bounds = home.known[key]
        return found

    def _asked(self, inquiry: str, array: Ref, dimension: int) -> Linear | None:
        hidden = self.routine.find(inquiry) is not None
        return None if hidden else atom(named(inquiry, array, Linear(dimension + 1).expr))
