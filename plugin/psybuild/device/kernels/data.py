"""The data environment of a kernel: what it maps, and the associate names through which it must use that.

A kernel sees only plain arrays and values. Each component gets an associate name, so that no structure goes to the
device, and no host address is dereferenced there.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from psybuild.device.arrays.existence import OrderedTests
from psybuild.fortran.expressions import Ref, references
from psybuild.program.arrays.data import Datum, Located
from psybuild.program.scopes.names import Scope


@dataclass
class MappedArray:
    designator: Ref  # of the whole array
    located: Located
    written: bool
    is_renamed: bool
    refs: list[tuple[Ref, Scope]] = field(default_factory=list)

    @property
    def datum(self) -> Datum:
        return self.located.datum


@dataclass
class KernelData:
    arrays: dict[str, MappedArray] = field(default_factory=dict)  # by their text in the source
    values: dict[str, Ref] = field(default_factory=dict)  # scalars that need an associate name, likewise
    constants: dict[str, Ref] = field(default_factory=dict)  # parameter arrays that it indexes, likewise
    structures: set[str] = field(default_factory=set)  # structures of scalars alone, which it reads
    scalars: dict[str, str] = field(default_factory=dict)  # the other static scalars: names by identity
    tests: OrderedTests = field(default_factory=OrderedTests)  # unless they hold, the loop runs on the host
    noncontiguous: dict[str, Datum] = field(default_factory=dict)  # arrays whose declarations allow gaps
    conditions: dict[Datum, str] = field(default_factory=dict)  # of the arrays that only some switches make it use
    maps_frame: bool = False  # scalars that the host may change come back with it, so it cannot be queued
    may_map_none: set[str] = field(default_factory=set)  # arrays of which a clause can name an empty section

    @cached_property
    def first_subscripts(self) -> Counter[str]:
        """For each name, how many of the array references have it in their first subscript."""
        counts = Counter[str]()
        for array in self.arrays.values():
            for ref, _ in array.refs:
                if subscripts := ref.parts[max(array.located.at, 0)].args:
                    counts.update({inner.name for inner in references(subscripts[0])})
        return counts

    @property
    def renamed(self) -> dict[str, Ref]:
        arrays = {text: array.designator for text, array in self.arrays.items() if array.is_renamed}
        return arrays | self.values | self.constants

    @property
    def hidden(self) -> set[str]:
        """The variables that the kernel may use only by their associate names."""
        names = {ref.name for ref in self.renamed.values() if ref.name != "present" or not ref.args}
        return names - self.structures

    @property
    def switched(self) -> set[str]:
        """The arrays that only some switches make it use."""
        return {text for text, array in self.arrays.items() if array.datum in self.conditions}
