"""Concrete memory for a sample run. What has not been written holds a value that depends only on the sample and the
location, so both texts start from the same input."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any
from zlib import crc32

Scalar = Any  # int, float, bool or str; None when it is undefined
Index = tuple[int, ...]


class Inconclusive(Exception):
    """The run shows nothing: its input is not valid, it is too long, or it needs a feature that cannot be run here."""


@dataclass(frozen=True)
class Sample:
    seed: int
    size: int  # of arrays whose bounds are not declared, and the largest integer input
    uniform: bool  # every integer input is `size`, which makes most arrays conform
    scale: float = 1.0

    def chance(self, *key: object) -> float:
        """A pseudo-random number from 0 up to 1 that depends only on the seed and the key."""
        mixed = crc32(repr((self.seed, key)).encode()) * 0x9E3779B1 % 2**32
        return (mixed ^ mixed >> 15) * 0x85EBCA6B % 2**32 / 2**32


@dataclass(eq=False)
class Store:
    """The memory of one variable or component."""

    name: str
    type: str
    sample: Sample
    defined: bool
    bounds: list[tuple[int, int]] = field(default_factory=list)
    checked: bool = False  # the bounds are declared, not made up
    indexes: bool = False  # it appears in subscripts
    cells: dict[Index, Scalar] = field(default_factory=dict)
    inputs: dict[Index, Scalar] = field(default_factory=dict)

    def get(self, index: Index) -> Scalar:
        if index in self.cells:
            return self.cells[index]
        if self.defined and index not in self.inputs:
            self.inputs[index] = self._input(index)
        return self.inputs.get(index)

    def _input(self, index: Index) -> Scalar:
        sample = self.sample
        chance = sample.chance(self.name, index)
        if self.type == "logical":
            return chance < 0.5
        if self.type in ("character", "type"):
            return f"{self.name}{index}"
        if self.type != "integer" and (self.type or (index and not self.indexes)):
            return (3 * chance - 1) * sample.scale
        if index:  # an index array is taken to repeat no value, as its callers may well guarantee
            return index[0] if self.indexes else int(chance * 7) - 2
        return sample.size if sample.uniform else int(chance * (sample.size + 1))

    def set(self, index: Index, value: Scalar) -> None:
        if isinstance(value, int | float) and self.type in ("integer", "real", "doubleprecision"):
            value = None if not abs(value) < 1e100 else int(value) if self.type == "integer" else float(value)
        self.cells[index] = value


@dataclass(frozen=True)
class Array:
    shape: tuple[int, ...]
    items: list[Scalar]  # in array element order


@dataclass(frozen=True)
class Section:
    """Some elements of a store. Each dimension is a subscript, or the subscripts that it runs through."""

    store: Store
    dimensions: tuple[int | range | list[int], ...]
    lowers: tuple[int, ...] = ()  # the lower bound, under this name, of each dimension that no subscript has fixed

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(each) for each in self.dimensions if not isinstance(each, int))

    def indices(self) -> Iterator[Index]:
        axes = [(each,) if isinstance(each, int) else each for each in reversed(self.dimensions)]
        return (index[::-1] for index in product(*axes))

    def load(self) -> Scalar | Array:
        items = [self.store.get(index) for index in self.indices()]
        return Array(self.shape, items) if self.shape else items[0]

    def select(self, subscripts: list[int | range | list[int]], strict: bool) -> "Section":
        """Apply subscripts to the last unfixed dimensions. If `strict`, leaving declared bounds is Inconclusive."""
        dimensions = list(self.dimensions)
        places = [n for n, each in enumerate(dimensions) if not isinstance(each, int)][-len(subscripts) :]
        if len(places) != len(subscripts):
            raise Inconclusive
        for n, lower, chosen in zip(places, self.lowers[-len(places) :], subscripts, strict=True):
            axis = dimensions[n]
            wanted = [chosen] if isinstance(chosen, int) else chosen
            if not isinstance(axis, range):
                raise Inconclusive
            if strict and self.store.checked and wanted and not lower <= min(wanted) <= max(wanted) < lower + len(axis):
                raise Inconclusive
            start = axis.start - lower * axis.step
            if isinstance(chosen, range):
                dimensions[n] = range(
                    start + chosen.start * axis.step, start + chosen.stop * axis.step, chosen.step * axis.step
                )
            else:
                found = [start + each * axis.step for each in wanted]
                dimensions[n] = found[0] if isinstance(chosen, int) else found
        lowers = tuple(1 for dimension in dimensions if not isinstance(dimension, int))
        return replace(self, dimensions=tuple(dimensions), lowers=lowers)


def whole(store: Store) -> Section:
    return Section(store, tuple(range(a, b + 1) for a, b in store.bounds), tuple(a for a, _ in store.bounds))
