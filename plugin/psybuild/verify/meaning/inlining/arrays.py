"""Which element of the actual argument each element of an array dummy is."""

from collections.abc import Callable
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Expr, Op, Part, Range, Ref, children, named, references, value_of
from psybuild.program.array_bounds import bounds_of, declared_bounds, difference, span
from psybuild.program.arrays.data import may_have_gaps
from psybuild.program.arrays.passing import is_assumed_shape, may_be_copied
from psybuild.program.expressions.callees import Callee, callee_of
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.scopes.names import DerivedType, Procedure, Scope, Variable, scoped
from psybuild.verify.meaning.inlining.subscripts import may_be_rearranged
from psybuild.verify.meaning.storage.routine import Unproven

Translate = Callable[[Expr], Expr]


class _Dimension(NamedTuple):
    lower: Expr  # the dummy's bound
    first: Expr  # the actual's subscript there
    whole: Range  # what all of the dimension is, of the actual's
    is_shifted: bool  # the actual's subscripts are not simply the dummy's

    def element(self, subscript: Expr) -> Expr:
        if not self.is_shifted:
            return subscript
        offset = Op("-", (subscript, self.lower))
        return Op("+", (self.first, Op("*", (self.whole.step, offset)) if self.whole.step else offset))

    def section(self, taken: Range) -> Range:
        if self.whole.step and taken.step and not taken.upper:
            raise Unproven("a section with a stride is taken of another")
        first = self.element(taken.lower) if taken.lower else self.whole.lower
        last = self.element(taken.upper) if taken.upper else self.whole.upper
        if self.whole.step and taken.step:
            return Range(first, last, Op("*", (self.whole.step, taken.step)))
        return Range(first, last, self.whole.step or taken.step)


class Elements:
    def __init__(
        self, dummy: Variable, actual: Ref, scope: Scope, translate: Translate, on_entry: Translate, expand: Translate
    ) -> None:
        """`translate` puts a bound in the caller's terms, `on_entry` fixes its value, and `expand` undoes copies."""
        self._dummy = dummy
        self._scope = scope
        self._expand = expand
        variable = scope.variable(actual.name)
        assert variable
        along = declarations_along(actual, variable)
        ranked = [at for at in range(len(along)) if type_of(Ref(actual.parts[: at + 1]), scope).rank]
        self._position = ranked[0] if ranked else len(along) - 1
        self._symbol = along[self._position][0]
        self._actual = Ref(tuple(Part(x.name, x.args and tuple(map(on_entry, x.args))) for x in actual.parts))
        self._is_element = not ranked
        self._subscripts: list[_Dimension | Expr] = []
        self._is_same_array = not actual.args and self._position == len(along) - 1
        self._is_same_array &= self._symbol.attributes.isdisjoint(("allocatable", "pointer"))
        self._lay_over(actual, lambda bound: on_entry(translate(bound)), on_entry)
        self._check_uses(is_packed=may_be_copied(actual, scope, dummy))

    def _lay_over(self, actual: Ref, dummy_bound: Translate, on_entry: Translate) -> None:
        dummy = self._dummy
        scope = self._scope
        rank = len(self._dummy.symbol.shape)
        part = self._actual.parts[self._position]
        array = Ref((*self._actual.parts[: self._position], Part(part.name)))
        given = part.args or (Range(),) * len(self._symbol.shape)
        free = [at for at, each in enumerate(given) if self._is_element or isinstance(each, Range)]
        is_vector = any(type_of(each, scope).rank != 0 for each in given if not isinstance(each, Range))
        if is_vector or len(given) != len(self._symbol.shape) or len(free) < rank or dummy.symbol.shape == ("..",):
            raise Unproven(f"the elements of '{dummy.name}' cannot be matched with those of '{actual.name}'")
        if is_assumed_shape(dummy) and (self._is_element or len(free) != rank):
            raise Unproven(f"'{dummy.name}' has another rank than '{actual.name}'")
        for at, subscript in enumerate(given):
            if at not in free:
                self._subscripts.append(subscript)
                continue
            taken = subscript if isinstance(subscript, Range) else Range(subscript)
            start, end = bounds_of(array, at, scope)
            if start is None:
                raise Unproven(f"the bounds of '{actual.name}' are not known")
            first = taken.lower or on_entry(start)
            number = free.index(at)
            if number >= rank:
                self._subscripts.append(first)
                self._is_same_array = False
                continue
            lower, upper = (bound and dummy_bound(bound) for bound in declared_bounds(dummy.symbol, number))
            assert lower
            is_shifted = bool(taken.step) or difference(first, lower, scope) != 0
            dimension = _Dimension(lower, first, taken, is_shifted)
            self._is_same_array &= not is_shifted
            if is_shifted:
                self._check_terms((first, lower, taken.step or ONE, upper or ONE), scope)
            if not is_assumed_shape(dummy):
                is_last = number == rank - 1
                if at != free[-1]:
                    self._check_fits(dimension, upper, (start, taken.upper or end), is_last)
                if is_last and upper:
                    dimension = dimension._replace(whole=taken._replace(upper=dimension.element(upper)))
                    self._is_same_array &= bool(end) and difference(dimension.element(upper), end or ONE, scope) == 0
            self._subscripts.append(dimension)

    def _check_fits(self, own: _Dimension, upper: Expr | None, bounds: tuple[Expr, Expr | None], is_last: bool) -> None:
        """Checks that storage order takes a dimension of the dummy along just one of the actual's."""
        start, end = bounds
        room = None
        if upper and end and not own.whole.step:
            room = difference(self._expand(span(own.first, end)), self._expand(span(own.lower, upper)), self._scope)
        is_from_start = not self._is_element or difference(self._expand(own.first), start, self._scope) == 0
        # Old code declares `x(1)` for an array of any length.
        fits = room is not None and (room >= 0 and not self._is_open_ended if is_last else room == 0 and is_from_start)
        if not fits:
            raise Unproven(f"the extents of '{self._dummy.name}' are not shown to be those of '{self._actual.name}'")

    def _check_terms(self, terms: tuple[Expr, ...], scope: Scope) -> None:
        """Checks the terms that a mapped subscript is the sum of."""
        if not all(may_be_rearranged(term, scope) for term in terms):
            raise Unproven(
                f"the subscripts of '{self._dummy.name}' must be mapped, "
                "and one may have side effects or be of less than the default integer kind"
            )

    @property
    def _is_open_ended(self) -> bool:
        return self._dummy.symbol.shape[-1] == "1" or self._dummy.symbol.shape[-1].endswith("*")

    def designator(self, subscripts: tuple[Expr, ...] | None) -> Ref:
        if subscripts is None and (self._is_same_array or self._dummy.symbol.shape[-1].endswith("*")):
            return self._actual
        rank = len(self._dummy.symbol.shape)
        if len(subscripts or range(rank)) != rank:
            raise Unproven(f"a substring is taken of an element of '{self._dummy.name}'")
        given = iter(subscripts or (Range(),) * rank)
        mapped = []
        for each in self._subscripts:
            if isinstance(each, _Dimension):
                taken = next(given)
                each = each.section(taken) if isinstance(taken, Range) else each.element(taken)
            mapped.append(each)
        parts = list(self._actual.parts)
        parts[self._position] = Part(parts[self._position].name, tuple(mapped))
        return Ref(tuple(parts))

    def _check_uses(self, is_packed: bool) -> None:
        """Checks that the callee sees no more of the dummy than its elements, unless the actual shows the same."""
        dummy = self._dummy
        callee = self._dummy.scope
        lowers = (each.lower for each in self._subscripts if isinstance(each, _Dimension))
        keeps_bounds = self._is_same_array or all(difference(each, ONE, self._scope) == 0 for each in lowers)
        has_gaps = is_packed or may_have_gaps(self._symbol) or "pointer" in self._symbol.attributes
        if is_packed and dummy.has("target"):
            raise Unproven(f"'{dummy.name}' is a target, and may be a packed copy")
        for x, scope in scoped(callee.unit.body, callee):
            if not keeps_bounds and named(dummy.name) in _passing_on_bounds(x, scope):
                raise Unproven(f"the bounds of '{dummy.name}' matter, and are not those of what it is given")
            for ref in references(*s.expressions(x)):
                if ref.name == dummy.name:
                    self._check_subscripts(ref.parts[0].args or (), scope)
                called = callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee)
                for arg in map(value_of, ref.args if called else ()):
                    if called and isinstance(arg, Ref) and arg.name == dummy.name:
                        self._check_argument(arg, ref, called, scope, has_gaps)

    def _check_subscripts(self, subscripts: tuple[Expr, ...], scope: Scope) -> None:
        dimensions = (each for each in self._subscripts if isinstance(each, _Dimension))
        for dimension, subscript in zip(dimensions, subscripts, strict=False):
            if dimension.is_shifted:
                self._check_terms(children(subscript) if isinstance(subscript, Range) else (subscript,), scope)

    def _check_argument(self, arg: Ref, call: Ref, called: Callee, scope: Scope, has_gaps: bool) -> None:
        name = self._dummy.name
        if arg.bare and self._is_open_ended and not self._is_same_array:
            entity = scope.find(call.name)
            is_generic = called.bound or (isinstance(entity, Procedure) and entity.generic)
            if called.library or is_generic or self._dummy.symbol.shape[-1] == "1":
                raise Unproven(f"'{call.name}' is given all of '{name}', whose size is not known")
        if not has_gaps or (is_assumed_shape(self._dummy) and not self._dummy.has("contiguous")):
            return
        if called.library:
            needs_sequence = call.name in ("loc", "c_loc", "is_contiguous")
        else:
            dummies = (
                each.variable(dummy)
                for each in called.specifics
                for dummy, actual in called.actuals(each, call).items()
                if actual == arg
            )
            may_be_array = not called.specifics or any(each and each.symbol.shape for each in dummies)
            needs_sequence = may_be_array and (not type_of(arg, scope).rank or (arg.bare and self._is_element))
        if needs_sequence:
            raise Unproven(f"'{call.name}' may need the elements of '{name}' to be contiguous")


def _passing_on_bounds(x: s.Statement, scope: Scope) -> list[Expr]:
    """The operands of a statement whose lower bounds something may take over, or ask for."""
    found: list[Expr] = []
    if isinstance(x, s.Assign):
        variable = scope.variable(x.target.name)
        along = declarations_along(x.target, variable) if variable and variable.seen else []
        is_fixed = len(along) == len(x.target.parts) and "allocatable" not in along[-1][0].attributes
        if x.pointer or not (x.target.args or is_fixed):
            found.append(x.value)
    elif isinstance(x, s.Block) or (isinstance(x, s.Action) and x.keyword == "allocate"):
        found += map(value_of, s.expressions(x))
    for ref in references(*s.expressions(x)):
        called = callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee)
        if called and _sees_bounds(ref, called, scope):
            found += map(value_of, ref.args)
    return found


def _sees_bounds(call: Ref, called: Callee, scope: Scope) -> bool:
    if called.library:
        return call.name in ("lbound", "ubound") or isinstance(scope.find(call.name), DerivedType)
    dummies = (each.variable(name) for each in called.specifics for name in each.unit.arguments if name != "*")
    is_of_unseen_module = not called.specifics and not called.described and scope.open
    return is_of_unseen_module or any(x and (x.has("pointer") or x.symbol.shape == ("..",)) for x in dummies)
