"""The one linear form: a constant plus integer multiples of atoms. It knows no Fortran.

`program/integers/linear.py` has expressions as its atoms, and the verifier's `Term` has symbolic functions.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

if TYPE_CHECKING:
    from typing_extensions import Self  # in `typing` from Python 3.11

A = TypeVar("A", bound=Hashable)


class LinearForm(Generic[A]):
    """It is immutable. Its terms are in a fixed order and have no zero factor, so equal forms compare equal.

    It is not a dataclass, as making and comparing these is most of the verifier's work.
    """

    __slots__ = ("_hash", "constant", "terms")
    sort_key: ClassVar[Callable[[Any], Any] | None] = None  # of a term, for atoms that have no order of their own

    def __init__(self, constant: int = 0, terms: tuple[tuple[A, int], ...] = ()) -> None:
        self.constant = constant
        self.terms = terms  # each atom with its factor
        self._hash = 0

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = hash((self.constant, self.terms))
        return self._hash

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return isinstance(other, LinearForm) and self.constant == other.constant and self.terms == other.terms

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.constant}, {self.terms})"

    def __reduce__(self) -> tuple[type[Self], tuple[int, tuple[tuple[A, int], ...]]]:
        """Leaves the hash out of a pickle, as a string's differs from process to process."""
        return type(self), (self.constant, self.terms)

    def plus(self, other: Self | int, times: int = 1) -> Self:
        """`self + other * times`"""
        kind = type(self)
        if isinstance(other, int):
            return kind(self.constant + other * times, self.terms)
        constant = self.constant + other.constant * times
        if not other.terms:
            return kind(constant, self.terms)
        if not self.terms and times == 1:
            return kind(constant, other.terms)
        factors = dict(self.terms)
        for atom, factor in other.terms:
            factors[atom] = factors.get(atom, 0) + factor * times
        terms = [term for term in factors.items() if term[1]]
        if len(terms) > 1:
            terms.sort(key=kind.sort_key)
        return kind(constant, tuple(terms))

    __add__ = plus

    def __sub__(self, other: Self | int) -> Self:
        return self.plus(other, -1)

    def __neg__(self) -> Self:
        return self.scaled(-1)

    def scaled(self, by: int) -> Self:
        if by == 1:
            return self
        terms = [(atom, factor * by) for atom, factor in self.terms] if by else []
        return type(self)(self.constant * by, tuple(terms))

    def factor_of(self, atom: A) -> int:
        for each, factor in self.terms:
            if each == atom:
                return factor
        return 0

    def without(self, atom: A) -> Self:
        return type(self)(self.constant, tuple(term for term in self.terms if term[0] != atom))

    def above(self, other: Self) -> int | None:
        """`self - other`, if that is a constant; otherwise None."""
        return self.constant - other.constant if self.terms == other.terms else None
