"""Whether added loops do what an array assignment, a `where` or a `forall` does."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Part, Range, Ref, named
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.changes import Change, Piece
from psybuild.verify.meaning.proof.equivalence import prove
from psybuild.verify.meaning.proof.model import Guesses, Unsupported
from psybuild.verify.meaning.proof.rearranged import lengths_of
from psybuild.verify.meaning.proof.values import Evaluator
from psybuild.verify.meaning.version import Version


def doubt_about_loops(original: s.Assign, loops: s.Body, failed: list[Expr], passed: list[Expr], scope: Scope) -> str:
    """Why the loops may differ from the assignment; empty if they are proven equal.

    They run if some conditions have `failed` and others `passed`, which must show that nothing would be allocated.
    """
    target = original.target
    variable = scope.variable(original.target.name)
    if variable and not target.args and "allocatable" in declarations_along(target, variable)[-1][0].attributes:
        is_allocated = failed[:1] == [Op(".not.", (named("allocated", target),))]
        if not (is_allocated and _keeps_shape(original, passed, scope)):
            return "the assignment may allocate its target"
        rank = type_of(target, scope).rank or 0
        whole = tuple(Range() for _ in range(rank))
        section = Ref((*target.parts[:-1], Part(target.parts[-1].name, whole)))
        original = s.Assign(original.line, section, original.value)
    return doubt_about_elements(original, loops, scope)


def doubt_about_elements(original: s.Statement, loops: s.Body, scope: Scope) -> str:
    """Why the loops may differ from a `where`, a `forall` or an assignment that allocates nothing, or empty."""
    version = Version(set(), adds_counters=True)
    old, new = (Piece(version, body, scope, body, original.line) for body in ((original,), loops))
    doubt = prove(Change(old, new))
    return f"as loops, it may be that {doubt.message}" if doubt else ""


def _keeps_shape(original: s.Assign, passed: list[Expr], scope: Scope) -> bool:
    """Whether the conditions show that the value has the shape of the target."""
    if type_of(original.value, scope).rank == 0:
        return True
    places = Evaluator(Version(set(), adds_counters=True), scope, Guesses())
    try:
        tests = [test for condition in passed for test in _conjuncts(condition)]
        known = {each for test in tests for each in _lengths_shown(test, original.target, places)}
        lengths = lengths_of(original.value, places)
    except Unsupported:
        return False
    for dimension, candidates in enumerate(lengths):
        if not any((dimension, length) in known for length in candidates):
            return False
    return bool(lengths)


def has_shape(value: Expr, extents: tuple[Expr, ...], scope: Scope) -> bool:
    places = Evaluator(Version(set(), adds_counters=True), scope, Guesses())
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
    is_of_all = isinstance(test, Ref) and test.name == "all" and len(test.args) == 1
    equality = test.args[0] if isinstance(test, Ref) and is_of_all else test
    if not (isinstance(equality, Op) and equality.op == "=="):
        return []
    ours, theirs = equality.operands
    if is_of_all and ours == named("shape", target) and isinstance(theirs, Ref) and theirs.name == "shape":
        lengths = lengths_of(theirs.args[0], places)
        return [(dimension, candidates[0]) for dimension, candidates in enumerate(lengths)]
    if isinstance(ours, Ref) and ours.name == "size" and len(ours.args) > 1 and ours.args[0] == target:
        dimension = places.integer(ours.args[1])
        if not dimension.terms:
            return [(dimension.constant - 1, places.integer(theirs))]
    return []
