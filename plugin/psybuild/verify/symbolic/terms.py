"""Symbolic values: integer linear forms over atoms, and conditions built from `term >= 0`.

An unknown value is an opaque function of the loop counters and thread numbers that it may vary with. So the value of
any term in another iteration is found by substituting those indices.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import blake2b
from math import gcd

from psybuild.program.integers.linear_form import LinearForm


class Atom(str):
    """A function applied to terms. Its text is canonical, so it hashes, compares and sorts as a string."""

    function: str
    args: "tuple[Term, ...]"
    indices: "frozenset[Atom]"
    integer: bool | None  # None when the declaration cannot be seen


_NONE: frozenset[Atom] = frozenset()
_MAX_ATOM_TEXT = 100  # a longer text is replaced by its digest


class Term(LinearForm[Atom]):
    __slots__ = ("_text", "args", "atom", "function")

    def __init__(self, constant: int = 0, terms: tuple[tuple[Atom, int], ...] = ()) -> None:
        # The base's fields are set here, as a call of its `__init__` would slow the verifier.
        self.constant = constant
        self.terms = terms
        self._hash = 0
        self._text = ""
        # These are set if the term is a single atom, with a factor of one and no constant.
        self.atom = atom = terms[0][0] if len(terms) == 1 and not constant and terms[0][1] == 1 else None
        self.function: str = atom.function if atom else ""
        self.args: tuple[Term, ...] = atom.args if atom else ()

    def __str__(self) -> str:
        if not self._text:
            self._text = "".join([f"{factor:+}{atom}" for atom, factor in self.terms]) + f"{self.constant:+}"
        return self._text

    @property
    def indices(self) -> frozenset[Atom]:
        if len(self.terms) == 1:
            return self.terms[0][0].indices
        return _NONE.union(*[atom.indices for atom, _ in self.terms])

    @property
    def integral(self) -> bool:
        return all(atom.integer is not False for atom, _ in self.terms)


INTERPRETED = {"ge", "and", "or", "div", "div/", "floor", "min", "max", "if", "mul"}


@lru_cache(maxsize=10_000)
def term(atom: Atom) -> Term:
    return Term(0, ((atom, 1),))


def apply(function: str, *args: Term, integer: bool | None = True) -> Term:
    """The term for a function applied to arguments, with no simplification."""
    text = f"{function}({','.join(map(str, args))})"
    if len(text) >= _MAX_ATOM_TEXT:
        digest = blake2b(text.encode(errors="surrogatepass"), digest_size=12)
        text = f"{function}#{digest.hexdigest()}"
    atom = Atom(text)
    atom.function = function
    atom.args = args
    atom.integer = integer
    atom.indices = args[0].indices if len(args) == 1 else _NONE.union(*[arg.indices for arg in args])
    return Term(0, ((atom, 1),))


@lru_cache(maxsize=10_000)
def index(name: str) -> Atom:
    """An index atom: a loop counter, a thread number or a position in a section."""
    atom = Atom(name)
    atom.function = "index"
    atom.args = ()
    atom.integer = True
    atom.indices = frozenset([atom])
    return atom


TRUE = apply("and")
FALSE = apply("or")


@lru_cache(maxsize=50_000)
def at_least(left: Term, right: Term | int = 0) -> Term:
    difference = left - right
    if not difference.terms:
        return TRUE if difference.constant >= 0 else FALSE
    if difference.function == "if" and difference.args[1:] == (Term(0), Term(-1)):
        return difference.args[0]
    divisor = gcd(*[factor for _, factor in difference.terms])
    if divisor == 1:
        return apply("ge", difference)
    parts = tuple((atom, factor // divisor) for atom, factor in difference.terms)
    return apply("ge", Term(difference.constant // divisor, parts))


@lru_cache(maxsize=50_000)
def equal(left: Term, right: Term) -> Term:
    return all_of([at_least(left, right), at_least(right, left)])


def differ(left: Term, right: Term) -> Term:
    return negate(equal(left, right))


def _connect(function: str, conditions: Iterable[Term], absorbing: Term) -> Term:
    flat: dict[Term, None] = {}
    for condition in conditions:
        if condition.function == function:
            flat.update(dict.fromkeys(condition.args))
        elif condition.args or condition != absorbing:
            flat[condition] = None
        else:
            return absorbing
    return next(iter(flat)) if len(flat) == 1 else apply(function, *flat)


def all_of(conditions: Iterable[Term]) -> Term:
    return _connect("and", conditions, FALSE)


def any_of(conditions: Iterable[Term]) -> Term:
    return _connect("or", conditions, TRUE)


@lru_cache(maxsize=50_000)
def negate(condition: Term) -> Term:
    if condition.function == "ge":
        return at_least(-condition.args[0], 1)
    return (any_of if condition.function == "and" else all_of)(map(negate, condition.args))


def choose(condition: Term, yes: Term, no: Term) -> Term:
    if yes == no or condition in (TRUE, FALSE):
        return no if condition == FALSE else yes
    return apply("if", condition, yes, no)


def truth(condition: Term) -> Term:
    """Encode a condition as a logical value, 0 for true and -1 for false; `at_least` turns it back."""
    return choose(condition, Term(0), Term(-1))


def multiply(left: Term, right: Term) -> Term:
    if not (left.terms and right.terms):
        return left.scaled(right.constant) if left.terms else right.scaled(left.constant)
    if right.indices and (not left.indices or any(atom.function == "index" for atom, _ in right.terms)):
        left, right = right, left
    # Do not distribute a varying atom over its stride, so that the solver can tell that two rows never overlap.
    product = right.scaled(left.constant)
    for atom, factor in left.terms:
        if atom.indices:
            product += apply("mul", term(atom), right).scaled(factor)
            continue
        product += term(atom).scaled(factor * right.constant)
        for other, by in right.terms:
            product += apply("mul", *map(term, sorted((atom, other)))).scaled(factor * by)
    return product


def divide(left: Term, right: Term, function: str = "div") -> Term:
    """Division that rounds towards zero, or with "floor" downwards."""
    by = right.constant
    if right.terms or not by:
        return apply(f"{function}/", left, right)
    if by < 0:
        return divide(-left, -right, function)
    if left.constant % by == 0 and all(factor % by == 0 for _, factor in left.terms):
        return Term(left.constant // by, tuple((atom, factor // by) for atom, factor in left.terms))
    if not left.terms:
        return Term(left.constant // by + (function == "div" and left.constant < 0))
    return apply(function, left, right)


def extreme(function: str, left: Term, right: Term) -> Term:
    """The "min" or "max" of two terms."""
    difference = left - right
    if difference.terms:
        return apply(function, *sorted((left, right), key=str))
    return left if (difference.constant <= 0) == (function == "min") else right


def substitute(value: Term, values: Mapping[Atom, Term]) -> Term:
    """Replace indices, all at once."""
    indices = value.indices
    pairs = [item for item in values.items() if item[0] in indices]
    return _substitute(value, tuple(pairs)) if pairs else value


@lru_cache(maxsize=100_000)
def _substitute(value: Term, pairs: tuple[tuple[Atom, Term], ...]) -> Term:
    if value.function in ("and", "or"):  # the same operands recur often, so cache each one
        return _rebuild(value.terms[0][0], [substitute(part, dict(pairs)) for part in value.args])
    values = dict(pairs)
    done: dict[Atom, Term] = dict(values)

    def visit(value: Term) -> Term:
        result = Term(value.constant, tuple(part for part in value.terms if part[0].indices.isdisjoint(values)))
        for atom, factor in value.terms:
            if not atom.indices.isdisjoint(values):
                if atom not in done:
                    done[atom] = _rebuild(atom, [visit(arg) for arg in atom.args])
                result = result.plus(done[atom], factor)
        return result

    return visit(value)


def replace_unknowns(value: Term, values: Mapping[Atom, Term]) -> Term:
    """Replace atoms of the kind that `unknowns` gives, all at once."""
    result = Term(value.constant)
    for atom, factor in value.terms:
        if atom.function in INTERPRETED:
            result += _rebuild(atom, [replace_unknowns(arg, values) for arg in atom.args]).scaled(factor)
        else:
            result += values.get(atom, term(atom)).scaled(factor)
    return result


def _rebuild(atom: Atom, args: list[Term]) -> Term:
    function = atom.function
    if function in ("and", "or"):
        return all_of(args) if function == "and" else any_of(args)
    if function in ("div", "floor"):
        return divide(args[0], args[1], function)
    if function in ("min", "max"):
        return extreme(function, *args)
    if function == "mul":
        return multiply(*args)
    if function in ("ge", "if"):
        return at_least(*args) if function == "ge" else choose(*args)
    return apply(function, *args, integer=atom.integer)


@lru_cache(maxsize=50_000)
def primed(value: Term, same: frozenset[Atom]) -> Term:
    """The term as another iteration or thread sees it: every index not in `same` is renamed with a prime."""
    others = value.indices - same
    return substitute(value, {atom: term(index(f"{atom}'")) for atom in others}) if others else value


def atoms_in(values: Iterable[Term], opaque_too: bool = False) -> Iterator[Atom]:
    """Yield each atom of the terms once, looking inside uninterpreted functions only if `opaque_too`."""
    seen: set[Atom] = set()
    stack = list(values)
    while stack:
        for atom, _ in stack.pop().terms:
            if atom not in seen:
                seen.add(atom)
                yield atom
                if opaque_too or atom.function in INTERPRETED:
                    stack += atom.args


def indices_in(values: Iterable[Term]) -> frozenset[Atom]:
    return _NONE.union(*[value.indices for value in values])


def unknowns(values: Iterable[Term]) -> set[Atom]:
    """The atoms of the terms that are neither indices nor functions that the solver interprets."""
    return {atom for atom in atoms_in(values) if atom.function not in INTERPRETED and atom.function != "index"}
