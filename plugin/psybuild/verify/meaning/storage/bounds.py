"""Checks that an array that a transformation adds exists wherever it is used, and is large enough.

Elsewhere subscripts are taken to be within their bounds, as the program's author chose both. Here nobody did.
"""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Expr, Range, Ref, named, references
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.fortran.printer import show
from psybuild.program.dataflow.steadiness import is_steady
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Scope, Variable
from psybuild.verify.meaning.proof.model import WORLD, Axis, Guesses, IndexRange, Place, Unsupported
from psybuild.verify.meaning.proof.places import Value
from psybuild.verify.meaning.proof.values import Evaluator
from psybuild.verify.meaning.storage.routine import Routine, Unproven, names_in_expressions, own_names, with_loops
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Term, all_of, at_least, negate

Bounds = tuple[Term, Term]


def without_allocation(array: Variable, original: Variable, old: Routine, new: Routine) -> Routine:
    """Check the array that stands for `original`, and return the result without the array's allocations."""
    rank = len(original.symbol.shape)
    try:
        if not array.has("allocatable"):
            _Subscripts(array, new, new.body, new.scope).check_declared(rank)
            return new
        lifetimes = _lifetimes(array.name, new)
        own = Evaluator(old.version, old.scope, Guesses()).whole(original)
        assert isinstance(own, Place)
        own_bounds = [(axis.first, axis.last) for axis in own.dimensions if isinstance(axis, Axis)]
        for lifetime in lifetimes:
            _Subscripts(array, new, lifetime[1:-1], new.scope_of(lifetime[0])).check_allocated(lifetime[0], own_bounds)
    except Unsupported:
        raise Unproven(f"the bounds or subscripts of '{array.name}' cannot be analysed") from None
    return new.replacing({x: () for lifetime in lifetimes for x in (lifetime[0], lifetime[-1])})


def check_contracted(array: Variable, new: Routine) -> None:
    """Check an array that has lost a dimension. Old code may run over the end of a column into one that is now gone."""
    try:
        _Subscripts(array, new, new.body, new.scope, allows_sections=True).check_declared(0)
    except Unsupported:
        raise Unproven(f"the bounds or subscripts of '{array.name}' cannot be analysed") from None


def _lifetimes(name: str, new: Routine) -> list[s.Body]:
    """Each run of statements from an `allocate` of the array to its `deallocate`. Together they hold all its uses."""
    found = []
    nested = [body for statement in s.walk(new.body) for body in s.bodies(statement)]
    for body in (new.body, *nested):
        starts = [n for n, x in enumerate(body) if _is_action(x, "allocate", name)]
        ends = [n for n, x in enumerate(body) if _is_action(x, "deallocate", name)]
        found += [body[start : end + 1] for start, end in zip(starts, ends, strict=False) if start < end]
    covered = {x for lifetime in found for x in s.walk(lifetime)}
    if any(name in own_names(x) and x not in covered for x in s.walk(new.body)):
        raise Unproven(f"'{name}' is not allocated before each use and deallocated after it")
    for lifetime in found:
        inside = lifetime[1:-1]
        if any(isinstance(x, s.Action) and named(name) in _allocated_by(x) for x in s.walk(inside)):
            raise Unproven(f"'{name}' may be allocated or deallocated twice")
        if _may_jump_across(inside):
            raise Unproven(f"a jump may pass the allocation or deallocation of '{name}'")
    return found


def _allocated_by(action: s.Action) -> list[Ref]:
    return [named(ref.name) for ref in action.writes] if action.keyword in ("allocate", "deallocate") else []


def _is_action(statement: s.Statement, keyword: str, name: str) -> bool:
    return (
        isinstance(statement, s.Action)
        and statement.keyword == keyword
        and not statement.reads
        and _allocated_by(statement) == [named(name)]
    )


def _may_jump_across(body: s.Body) -> bool:
    labels = {x.label for x in s.walk(body) if isinstance(x, s.Label)}
    for statement, loops in with_loops(body):
        if isinstance(statement, s.Label) and not loops:  # nothing may jump into a loop
            return True
        if isinstance(statement, s.Jump) and statement.kind == "goto" and statement.target not in labels:
            return True
        is_for_a_loop = isinstance(statement, s.Jump) and statement.kind in ("exit", "cycle")
        if is_for_a_loop and not any(getattr(statement, "target", "") in ("", loop.name) for loop in loops):
            return True
    return False


class _Subscripts(Evaluator):
    """Evaluates the subscripts in some statements. Whatever those may write has an unknown value at each read."""

    def __init__(
        self, array: Variable, new: Routine, body: s.Body, scope: Scope, allows_sections: bool = False
    ) -> None:
        super().__init__(new.version, scope, Guesses())
        self.array = array
        self.statements = body
        self.allows_sections = allows_sections
        effects = new.version.effects(body, scope)
        places = (self.whole(variable) for variable, _ in effects.writes)
        self.guesses.written.update(place.storage for place in places if isinstance(place, Place))
        if effects.changes_anything:
            self.guesses.written.add(WORLD)

    def check_declared(self, rank: int) -> None:
        bounds = []
        for text in self.array.symbol.shape[rank:]:
            ends = [parse_expression(each) for each in split(text, ":") if each not in ("", "*")]
            if len(ends) != len(split(text, ":")) or not all(map(self._is_known_on_entry, ends)):
                raise Unproven(f"the bounds of '{self.array.name}' may have no value on entry, or another one later")
            bounds.append((self._bound(ends[0] if ends[1:] else ONE), self._bound(ends[-1])))
        self._check(self.statements, bounds, ())

    def check_allocated(self, allocation: s.Statement, own: list[Bounds]) -> None:
        assert isinstance(allocation, s.Action)
        bounds = []
        for extent in allocation.writes[0].args:
            if not (isinstance(extent, Range) and extent.lower and extent.upper) or extent.step:
                raise Unsupported
            bounds.append((self._bound(extent.lower), self._bound(extent.upper)))
        if len(bounds) != len(self.array.symbol.shape) or bounds[: len(own)] != own:
            raise Unproven(f"'{self.array.name}' is not allocated with the bounds of the array that it stands for")
        self._check(self.statements, bounds[len(own) :], ())

    def _is_known_on_entry(self, bound: Expr) -> bool:
        for ref in references(bound):
            variable = None if self.version.callee(ref, self.scope) else self.scope.variable(ref.name)
            if variable and variable.has("intent(out)"):
                return False
            if variable and variable.scope is self.scope and not variable.has("parameter", "value"):
                is_result = ref.name == self.scope.unit.result
                if is_result or variable.kind in ("local", "saved"):
                    return False
        return is_steady(bound, self.scope, self.scope)

    def _bound(self, expr: Expr) -> Term:
        """The value of a bound. It must not fault, unless the loop that comes next would do so anyway."""
        self.risks = []
        value = self.integer(expr)
        first = next((x for x in self.statements if getattr(x, "keyword", "") != "allocate"), None)
        is_needed_anyway = self.array.has("allocatable") and isinstance(first, s.Do) and expr in s.expressions(first)
        if self.risks and not is_needed_anyway:
            raise Unproven(f"a bound of '{self.array.name}' needs {self.risks[0].what} where the original did not")
        if type_of(expr, self.scope).type not in ("integer", "") or self.array.name in names_in_expressions([expr]):
            raise Unsupported
        return value

    def _check(self, body: s.Body, bounds: list[Bounds], known: tuple[Term, ...]) -> None:
        for statement in body:
            for ref in references(*s.expressions(statement)):
                if ref.name == self.array.name:
                    self._check_reference(ref, bounds, known)
            if not any(self.array.name in own_names(inner) for inner in s.walk(s.nested(statement))):
                continue
            if (
                isinstance(statement, s.Block) and statement.declarations
            ):  # which may give a bound's name another meaning
                raise Unsupported
            if isinstance(statement, s.If):
                holds = self._condition(statement)
                self._check(statement.then, bounds, (*known, *holds))
                self._check(statement.otherwise, bounds, (*known, *map(negate, holds)))
            elif isinstance(statement, s.Do) and statement.variable:
                self._check_loop(statement, bounds, known)
            else:
                with self.within(self.scope.block(statement) if isinstance(statement, s.Block) else self.scope, None):
                    self._check(s.nested(statement), bounds, known)

    def _condition(self, branch: s.If) -> list[Term]:
        try:
            return [] if branch.where else [at_least(self.value(branch.condition))]
        except Unsupported:
            return []

    def _check_loop(self, loop: s.Do, bounds: list[Bounds], known: tuple[Term, ...]) -> None:
        counter = self.scope.variable(loop.variable)
        outer = self.names
        assert counter
        span = IndexRange(
            self.fresh(loop.variable), loop.variable, *map(self.integer, (loop.lower, loop.upper, loop.step))
        )
        self.names = {**outer, counter: Value(span.index)}
        self._check(loop.body, bounds, (*known, span.domain))
        self.names = outer

    def _check_reference(self, ref: Ref, bounds: list[Bounds], known: tuple[Term, ...]) -> None:
        if ref.bare and self.allows_sections:
            return
        if len(ref.args) != len(self.array.symbol.shape):
            raise Unproven(f"'{self.array.name}' is used whole")
        for subscript, (lower, upper) in zip(ref.args[-len(bounds) :], bounds, strict=True):
            if type_of(subscript, self.scope).rank == 0:
                first = last = self.integer(subscript)
            elif self.allows_sections and isinstance(subscript, Range) and not subscript.step:
                first = self.integer(subscript.lower) if subscript.lower else lower
                last = self.integer(subscript.upper) if subscript.upper else upper
            else:
                raise Unproven(f"{show(ref)} is a section that cannot be analysed")
            is_inside = all_of([at_least(first, lower), at_least(upper, last)])
            if possible(*known, at_least(last, first), negate(is_inside)):
                raise Unproven(f"{show(ref)} may be out of its bounds")
