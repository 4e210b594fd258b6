"""A loop's work as a Fortran expression, for a test at run time of whether a fork pays."""

from dataclasses import dataclass

from psybuild.costs import BARRIER_WORK, MAX_GUARD_TERMS, NOMINAL_TRIPS, SMALL_RUN_TRIPS
from psybuild.fortran.expressions import Expr, Literal, Op, Part, Ref, map_children, references
from psybuild.fortran.printer import Unwritable, operand, printed, with_brackets
from psybuild.program import intrinsics
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import declarations_along
from psybuild.program.scopes.constants import constant
from psybuild.program.scopes.names import GLOBAL, Variable
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.source import Source

_HARMLESS = (intrinsics.INTEGER_ARITHMETIC - intrinsics.MAY_FAULT) | intrinsics.BOUND_INQUIRIES
_LARGEST_INTEGER = 2**31 - 1
_MAY_BE_ABSENT = {"pointer", "allocatable", "optional"}

Terms = dict[tuple[str, ...], float]  # so many operations for each product of Fortran expressions


@dataclass(frozen=True)
class WorkTest:
    """A run-time test of whether a loop's work, the sum of `terms`, reaches `least`."""

    terms: Terms
    least: float
    names: frozenset[str]
    is_safe: bool  # it can be evaluated even where the loop may never be reached

    def condition(self, relation: str) -> str:
        """The test as Fortran, with only its largest terms."""
        largest = sorted(self.terms, key=lambda factors: -self.terms[factors] * NOMINAL_TRIPS ** len(factors))
        products = []
        for factors in largest[:MAX_GUARD_TERMS]:
            count = max(round(self.terms[factors]), 1)
            # In double precision, as a product of extents may overflow an integer.
            products.append("*".join((f"{count}d0", *factors)))
        return f"{' + '.join(products)} {relation} {min(round(self.least), _LARGEST_INTEGER)}"

    @property
    def may_well_fail(self) -> bool:
        return sum(count * SMALL_RUN_TRIPS ** len(factors) for factors, count in self.terms.items()) < self.least


def add_term(terms: Terms, factors: tuple[str, ...], count: float) -> None:
    terms[factors] = terms.get(factors, 0) + count


def merged_test(tests: list[WorkTest]) -> WorkTest:
    """One test for loops that share a region. Each extra loop adds a barrier, which costs less than a fork."""
    terms = Terms()
    names = set[str]()
    for test in tests:
        names |= test.names
        for factors, count in test.terms.items():
            add_term(terms, factors, count)
    least = max(test.least for test in tests) + (len(tests) - 1) * BARRIER_WORK
    return WorkTest(terms, least, frozenset(names), all(test.is_safe for test in tests))


class ExtentPrinter:
    """Rewrites the extents in a summary of work as Fortran expressions that are valid just before the loop."""

    def __init__(self, analysis: LoopAnalysis, source: Source) -> None:
        self._analysis = analysis
        self._scope = analysis.scope
        self._source = source
        self._local = {variable.identity: name for variable, name in analysis.names.items()}
        self.names: set[str] = set()
        self.all_safe = True

    def factor(self, extent: Expr, is_evaluated: bool) -> str:
        """The extent as Fortran, or empty if it cannot be written here.

        It must be safe to evaluate, unless the loop evaluates it anyway (`is_evaluated`).
        """
        try:
            local = self._localised(extent, is_evaluated)
            text = printed(operand(with_brackets(local)))
        except Unwritable:
            return ""
        safe = self._is_safe(local)
        if not (safe or is_evaluated):
            return ""
        self.all_safe &= safe
        self.names.update(ref.name for ref in references(local))
        return text

    def _localised(self, expr: Expr, is_evaluated: bool) -> Expr:
        expr = map_children(expr, lambda child: self._localised(child, is_evaluated))
        if not isinstance(expr, Ref):
            return expr
        scope = self._scope
        name = expr.name
        if name[0] == GLOBAL:
            name = self._local.get(name) or self._in_sight(name)
        elif callee := callee_of(expr, scope):
            if not callee.library or not means_intrinsic(name, scope):
                raise Unwritable
        elif name[0] == "#" or scope.find(name) is not scope.routine.find(name):
            raise Unwritable
        localised = Ref((Part(name, expr.parts[0].args), *expr.parts[1:]))
        # A component may be private to a callee's module, so use only those that the loop itself names.
        if localised.parts[1:] and not is_evaluated and _path(localised) not in self._paths():
            raise Unwritable
        return localised

    def _in_sight(self, identity: str) -> str:
        variable = self._scope.program.variables.get(identity)
        name = variable.name if variable else identity.rpartition(":")[2].partition("@")[0]
        found = self._scope.find(name) if name in self._source.names.words else None
        if not (isinstance(found, Variable) and found.identity == identity):
            raise Unwritable
        return name

    def _paths(self) -> set[tuple[str, ...]]:
        return {_path(ref) for ref, _, _ in self._analysis.references if ref.parts[1:]}

    def _is_safe(self, expr: Expr) -> bool:
        """Whether evaluating the expression can do no harm, whatever its variables hold."""
        if isinstance(expr, Op):
            divides = expr.op in ("/", "**") and not constant(expr.operands[1], self._scope)
            return not divides and all(map(self._is_safe, expr.operands))
        if not isinstance(expr, Ref):
            return isinstance(expr, Literal)
        if callee_of(expr, self._scope):
            return expr.name in _HARMLESS and all(map(self._is_safe, expr.args))
        variable = self._scope.variable(expr.name)
        along = declarations_along(expr, variable) if variable and variable.seen else []
        plain = all(part.args is None for part in expr.parts) and len(along) == len(expr.parts)
        return plain and all(symbol.attributes.isdisjoint(_MAY_BE_ABSENT) for symbol, _ in along)


def _path(ref: Ref) -> tuple[str, ...]:
    return tuple(part.name for part in ref.parts)
