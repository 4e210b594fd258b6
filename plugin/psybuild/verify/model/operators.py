"""Fortran's operators and intrinsics on terms. Whatever is not integer or logical stays opaque."""

from functools import reduce

from psybuild.fortran.expressions import Literal
from psybuild.program import intrinsics
from psybuild.program.integers.folding import LOGICAL_OPERATORS, RELATIONS, fold, integer_value, literal_value
from psybuild.verify.symbolic import terms
from psybuild.verify.symbolic.terms import Term, all_of, any_of, apply, at_least, negate, truth

TEAM_SIZE = apply("call omp_get_num_threads")


def literal(value: Literal) -> Term:
    if value.type == "integer":
        return Term(integer_value(value))
    if value.type == "logical":
        return Term(0 if literal_value(value) else -1)
    return apply(f"literal {value.text}", integer=False)


def is_defined(op: str) -> bool:
    """Whether an operator is user-defined."""
    return op.startswith(".") and op not in LOGICAL_OPERATORS


def operate(op: str, operands: list[Term]) -> Term:
    left = operands[0] if operands else Term()
    right = operands[-1] if operands else Term()
    if op in RELATIONS:
        return truth(_compare(op, left, right))
    if op in (".and.", ".or."):
        return truth((all_of if op == ".and." else any_of)(map(at_least, operands)))
    if op == ".not.":
        return truth(negate(at_least(left)))
    if op in (".eqv.", ".neqv."):
        first = at_least(left)
        second = at_least(right) if op == ".eqv." else negate(at_least(right))
        both = all_of([first, second])
        neither = all_of([negate(first), negate(second)])
        return truth(any_of([both, neither]))
    if not all(operand.integral for operand in operands):
        return apply(f"real {op}", *operands, integer=False)
    if op in ("+", "-"):
        return (left if len(operands) == 2 else Term()) + (right if op == "+" else -right)
    if op in ("*", "/"):
        return terms.multiply(left, right) if op == "*" else terms.divide(left, right)
    if (
        op == "**"
        and not (left.terms or right.terms)
        and (power := fold(op, left.constant, right.constant)) is not None
    ):
        return Term(power)
    return apply(f"operator {op}", *operands, integer=None)


def _compare(op: str, left: Term, right: Term) -> Term:
    types = {atom.integer for atom, _ in left.terms + right.terms}
    counted = any(atom.function == "index" for atom, _ in left.terms + right.terms)
    # Integer reasoning is unsound for reals, so values that may be real are compared by the sign of their difference.
    if False in types or (None in types and op not in ("==", "/=") and not counted):
        first, second = sorted((left, right), key=str)
        sign = apply("sign", first, second)
        left = sign if first is left else -sign
        right = Term()
    if op in ("==", "/="):
        return terms.equal(left, right) if op == "==" else terms.differ(left, right)
    return at_least(left, right + (op == ">")) if op[0] == ">" else at_least(right, left + (op == "<"))


def intrinsic(name: str, args: list[Term]) -> Term:
    if name in intrinsics.INTEGER_ARITHMETIC:
        name = intrinsics.generic_name(name)
    if name in ("omp_get_num_threads", "omp_get_max_threads"):
        return TEAM_SIZE
    if args and all(arg.integral for arg in args) and (value := _of_integers(name, args)):
        return value
    return apply(f"call {name}", *args, integer=_gives_integer(name, args))


def _of_integers(name: str, args: list[Term]) -> Term | None:
    """An intrinsic of integers in the terms that the solver interprets, or None if it has no such form."""
    first = args[0]
    if name in ("min", "max"):
        return reduce(lambda left, right: terms.extreme(name, left, right), args)
    if name == "abs":
        return terms.extreme("max", first, -first)
    if name in ("mod", "modulo") and len(args) == 2:
        return _remainder(name, *args)
    if name == "merge" and len(args) == 3:
        yes, no, mask = args
        return terms.choose(at_least(mask), yes, no)
    if name == "int" and all(atom.integer for atom, _ in first.terms):
        return first
    return None


def _remainder(name: str, dividend: Term, divisor: Term) -> Term | None:
    if not divisor.terms:
        quotient = terms.divide(dividend, divisor, "div" if name == "mod" else "floor")
        return dividend - quotient.scaled(divisor.constant)
    if name == "mod" and dividend.indices and not divisor.indices:
        return dividend - terms.multiply(terms.divide(dividend, divisor), divisor)
    return None


def _gives_integer(name: str, args: list[Term]) -> bool | None:
    result = intrinsics.result_of(name)
    if result == "integer":
        return True
    if result == "real" or not all(arg.integral for arg in args):
        return False
    return None


def in_range(counter: Term, lower: Term, upper: Term, step: Term) -> Term:
    """Whether `lower + step * counter` is one of the values from `lower` to `upper`."""
    value = lower + terms.multiply(counter, step)
    if not step.terms and step.constant:
        return all_of([at_least(counter), at_least(upper, value) if step.constant > 0 else at_least(value, upper)])
    rising = all_of([at_least(step, 1), at_least(upper, value)])
    falling = all_of([at_least(-step, 1), at_least(value, upper)])
    return all_of([at_least(counter), any_of([rising, falling])])


def extent(lower: Term, upper: Term, step: Term) -> Term:
    return lower - upper if not step.terms and step.constant < 0 else upper - lower


def trip_count(lower: Term, upper: Term, step: Term) -> Term:
    return terms.divide(upper - lower + step, step)
