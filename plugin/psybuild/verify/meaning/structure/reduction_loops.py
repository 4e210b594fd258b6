"""Whether added loops compute a reduction of a whole array, such as `sum` or `maxval`."""

from itertools import permutations

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, ZERO, Expr, Literal, Op, Ref, named
from psybuild.fortran.sameness import same_statements
from psybuild.program.arrays.whole_arrays import reduction
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.proof.model import Guesses, Unsupported
from psybuild.verify.meaning.proof.places import Value
from psybuild.verify.meaning.proof.rearranged import lengths_of
from psybuild.verify.meaning.proof.values import Evaluator
from psybuild.verify.meaning.version import Version
from psybuild.verify.symbolic.terms import Term

TRUE = Literal(".true.", "logical")
FALSE = Literal(".false.", "logical")


def computes(statements: s.Body, result: Ref, call: Ref, scope: Scope) -> bool:
    """Whether the statements leave the value of a reduction in `result`, but for the order of a sum or a product.

    They set it, and update it in one nest. An extreme that is never updated must be left to the call itself, which
    alone knows the value for an empty array or for NaNs.
    """
    made = reduction(call, scope)
    if not made or len(statements) < 2:
        return False
    nest: list[s.Do] = []
    body = statements[1:2]
    while len(body) == 1 and isinstance(loop := body[0], s.Do) and loop.kind == "do" and loop.step == ONE:
        nest.append(loop)
        body = loop.body
    masks: list[tuple[Expr, Expr]] = []
    if made.mask:
        if not (len(body) == 1 and isinstance(test := body[0], s.If) and not test.otherwise):
            return False
        masks.append((test.condition, made.mask))
        body = test.then
    if len(body) != 1 or not (element := _element_in(body[0], made.name)):
        return False
    start, update = _steps(made.name, result, element)
    expected = [s.Assign(0, result, start), update]
    if made.name in ("maxval", "minval"):
        expected.append(s.If(0, Op("==", (result, start)), (s.Assign(0, result, call),)))
    if not same_statements((statements[0], *body, *statements[2:]), tuple(expected)):
        return False
    try:
        return any(_visits(order, [(element, made.values), *masks], scope) for order in permutations(nest[::-1]))
    except Unsupported:
        return False


def _element_in(update: s.Statement, name: str) -> Expr | None:
    found = update.condition if isinstance(update, s.If) else update.value if isinstance(update, s.Assign) else None
    if name in ("any", "count"):
        return found
    return found.operands[-1 if name in ("sum", "product") else 0] if isinstance(found, Op) else None


def _steps(name: str, result: Ref, element: Expr) -> tuple[Expr, s.Statement]:
    """A reduction's first value, and the statement that takes in one element."""
    huge = named("huge", result)
    steps: dict[str, tuple[Expr, Expr | None, Expr]] = {
        "sum": (ZERO, None, Op("+", (result, element))),
        "product": (ONE, None, Op("*", (result, element))),
        "count": (ZERO, element, Op("+", (result, ONE))),
        "any": (FALSE, element, TRUE),
        "all": (TRUE, Op(".not.", (element,)), FALSE),
        "maxval": (Op("-", (huge,)), Op(">", (element, result)), element),
        "minval": (huge, Op("<", (element, result)), element),
    }
    start, test, value = steps[name]
    update = s.Assign(0, result, value)
    return start, s.If(0, test, (update,)) if test else update


def _visits(nest: tuple[s.Do, ...], pairs: list[tuple[Expr, Expr]], scope: Scope) -> bool:
    """Whether these loops, one for each dimension, make each scalar expression every element of its array once."""
    places = Evaluator(Version(set(), adds_counters=True), scope, Guesses())

    def current_bounds() -> list[tuple[Term, Term]]:
        return [(places.integer(loop.lower), places.integer(loop.upper)) for loop in nest]

    _, first_array = pairs[0]
    lengths = lengths_of(first_array, places)
    positions = [places.fresh("element") for _ in nest]
    bounds = current_bounds()
    if len(nest) != len(lengths):
        return False
    for (lower, upper), candidates in zip(bounds, lengths, strict=True):
        if upper - lower + 1 not in candidates:
            return False
    with places.within(scope, list(positions)):
        elements = [places.value(array) for _, array in pairs]
    for loop, (lower, _), position in zip(nest, bounds, positions, strict=True):
        counter = scope.variable(loop.variable)
        if counter is None or counter in places.names:
            return False
        places.names[counter] = Value(lower + position)
    is_rectangular = bounds == current_bounds()
    return is_rectangular and elements == [places.value(scalar) for scalar, _ in pairs]
