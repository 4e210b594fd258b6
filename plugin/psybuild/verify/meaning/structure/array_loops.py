"""Whether added loops do what an array assignment, a `where` or a reduction of a whole array does."""

from itertools import permutations

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, ZERO, Expr, Literal, Op, Part, Range, Ref, named
from psybuild.fortran.sameness import same_statements
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.names import Scope
from psybuild.program.whole_arrays import reduction
from psybuild.verify.meaning.changes import Change, Piece
from psybuild.verify.meaning.proof.equivalence import prove
from psybuild.verify.meaning.proof.places import Value
from psybuild.verify.meaning.proof.rearranged import lengths_of
from psybuild.verify.meaning.proof.touches import Guesses, Unsupported
from psybuild.verify.meaning.proof.values import Evaluator
from psybuild.verify.meaning.side import Side

TRUE, FALSE = Literal(".true.", "logical"), Literal(".false.", "logical")


def doubt_about_loops(original: s.Assign, loops: s.Body, failed: list[Expr], passed: list[Expr], scope: Scope) -> str:
    """Why the loops may differ from the assignment; empty if they are proven equal.

    They run if some conditions have `failed` and others `passed`, which must show that nothing would be allocated.
    """
    target, variable = original.target, scope.variable(original.target.name)
    if variable and not target.args and "allocatable" in declarations_along(target, variable)[-1][0].attributes:
        is_allocated = failed[:1] == [Op(".not.", (named("allocated", target),))]
        if not (is_allocated and _keeps_shape(original, passed, scope)):
            return "the assignment may allocate its target"
        whole = (Range(),) * (type_of(target, scope).rank or 0)
        section = Ref((*target.parts[:-1], Part(target.parts[-1].name, whole)))
        original = s.Assign(original.line, section, original.value)
    return doubt_about_elements(original, loops, scope)


def doubt_about_elements(original: s.Statement, loops: s.Body, scope: Scope) -> str:
    """Why the loops may differ from a `where`, a `forall` or an assignment that allocates nothing, or empty."""
    side = Side(set(), adds_counters=True)
    old, new = (Piece(side, body, scope, body, original.line) for body in ((original,), loops))
    doubt = prove(Change(old, new))
    return f"as loops, it may be that {doubt.message}" if doubt else ""


def _keeps_shape(original: s.Assign, passed: list[Expr], scope: Scope) -> bool:
    """Whether the conditions show that the value has the shape of the target."""
    if type_of(original.value, scope).rank == 0:
        return True
    places = Evaluator(Side(set(), adds_counters=True), scope, Guesses())
    try:
        tests = [test for condition in passed for test in _conjuncts(condition)]
        known = {each for test in tests for each in _lengths_shown(test, original.target, places)}
        lengths = lengths_of(original.value, places)
    except Unsupported:
        return False
    return bool(lengths) and all(any((at, each) in known for each in some) for at, some in enumerate(lengths))


def has_shape(value: Expr, extents: tuple[Expr, ...], scope: Scope) -> bool:
    places = Evaluator(Side(set(), adds_counters=True), scope, Guesses())
    try:
        lengths = lengths_of(value, places)
        return len(lengths) == len(extents) and all(
            places.integer(x) in y for x, y in zip(extents, lengths, strict=True)
        )
    except Unsupported:
        return False


def _conjuncts(test: Expr) -> list[Expr]:
    is_joined = isinstance(test, Op) and test.op == ".and."
    return [x for each in test.operands for x in _conjuncts(each)] if isinstance(test, Op) and is_joined else [test]


def _lengths_shown(test: Expr, target: Ref, places: Evaluator) -> list[tuple[int, object]]:
    """What `all(shape(target) == shape(x))` or `size(target, 1) == n` shows of the target's dimensions."""
    inner = test.args[0] if isinstance(test, Ref) and test.name == "all" and len(test.args) == 1 else test
    ours, theirs = inner.operands if isinstance(inner, Op) and inner.op == "==" else (None, None)
    if ours == named("shape", target) and inner is not test and isinstance(theirs, Ref) and theirs.name == "shape":
        return [(at, each[0]) for at, each in enumerate(lengths_of(theirs.args[0], places))]
    if theirs and isinstance(ours, Ref) and (ours.name, *ours.args[:1]) == ("size", target) and ours.args[1:]:
        at = places.integer(ours.args[1])
        return [] if at.terms else [(at.constant - 1, places.integer(theirs))]
    return []


def computes(statements: s.Body, result: Ref, call: Ref, scope: Scope) -> bool:
    """Whether the statements leave the value of a reduction in `result`, but for the order of a sum or a product.

    They set it, and update it in one nest. An extreme that is never updated must be left to the call itself, which
    alone knows the value for an empty array or for NaNs.
    """
    if not (made := reduction(call, scope)) or not statements[1:]:
        return False
    nest, body = list[s.Do](), statements[1:2]
    while len(body) == 1 and isinstance(body[0], s.Do) and body[0].kind == "do" and body[0].step == ONE:
        nest, body = [*nest, body[0]], body[0].body
    pairs: list[tuple[Expr, Expr]] = []
    if made.mask and len(body) == 1 and isinstance(body[0], s.If) and not body[0].otherwise:
        pairs, body = [(body[0].condition, made.mask)], body[0].then
    if len(body) != 1 or len(pairs) != bool(made.mask) or not (element := _element_in(body[0], made.name)):
        return False
    start, update = _steps(made.name, result, element)
    is_extreme = made.name in ("maxval", "minval")
    last = (s.If(0, Op("==", (result, start)), (s.Assign(0, result, call),)),) * is_extreme
    if not same_statements((statements[0], *body, *statements[2:]), (s.Assign(0, result, start), update, *last)):
        return False
    try:
        return any(_visits(order, [(element, made.values), *pairs], scope) for order in permutations(nest[::-1]))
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
    places = Evaluator(Side(set(), adds_counters=True), scope, Guesses())
    lengths, positions = lengths_of(pairs[0][1], places), [places.fresh("element") for _ in nest]
    bounds = [(places.integer(each.lower), places.integer(each.upper)) for each in nest]
    if len(nest) != len(lengths) or any(b - a + 1 not in each for (a, b), each in zip(bounds, lengths, strict=True)):
        return False
    with places.within(scope, list(positions)):
        theirs = [places.value(array) for _, array in pairs]
    for loop, (lower, _), position in zip(nest, bounds, positions, strict=True):
        if (counter := scope.variable(loop.variable)) is None or counter in places.names:
            return False
        places.names[counter] = Value(lower + position)
    is_steady = bounds == [(places.integer(each.lower), places.integer(each.upper)) for each in nest]
    return is_steady and theirs == [places.value(scalar) for scalar, _ in pairs]
