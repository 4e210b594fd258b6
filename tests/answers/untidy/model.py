"""What the parts of the generator share: the model so far, its program units, and the fields that a statement can name.

A field holds nx by ny reals. `it` is the step, from 1 to 3.
"""

import random
from collections import defaultdict
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Field:
    name: str
    storage: str  # the same for every name of the same memory
    lower: int = 1
    level: str = ""  # a third subscript
    offset: str | None = None  # where it starts in an array of rank one
    column: bool = False  # it is one column, and has no j
    writable: bool = True
    whole: bool = True  # its name alone means nx by ny elements
    sequence: bool = True  # an element may stand for the rest

    def _subscript(self, index):
        if self.lower == 1:
            return index
        return str(int(index) - 1) if index.isdigit() else f"{index} - 1"

    def at(self, i, j):
        if self.column:
            return f"{self.name}({i})"
        if self.offset is not None:
            return f"{self.name}({self.offset}{i} + ({j} - 1)*nx)"
        return f"{self.name}({self._subscript(i)}, {self._subscript(j)}{self.level})"

    @property
    def shaped(self):
        return self.offset is None

    def section(self, rows=("1", "nx"), columns=("1", "ny"), stride=""):
        first, second = (":".join(map(self._subscript, each)) for each in (rows, columns))
        return f"{self.name}({first}, {second}{stride}{self.level})"

    def buffer(self, j):
        """Column j, as an argument."""
        return self.at("1", j) if self.sequence else self.section(columns=(j,))


@dataclass
class Unit:
    """A program unit. `kind` is main, module, external, fixed or library."""

    name: str
    kind: str
    uses: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    internals: list[str] = field(default_factory=list)

    def use(self, text):
        if f"use {text}" not in self.uses:
            self.uses.append(f"use {text}")

    def declare(self, *lines):
        self.declarations += [line for line in lines if line not in self.declarations]

    @property
    def sees_modules(self):
        """Whether it may use the modules of the model's routines."""
        return self.kind not in ("fixed", "library")


class Model:
    def __init__(self, seed, block, callback):
        self.chance = random.Random(seed)
        self.pick = self.chance.choice
        self.block, self.callback = block, callback  # from blocks.py, which imports all that calls them
        self.settings = None
        self.features = set()
        self.names = 0
        self.budget = 0  # how many more routines and constructs there may be

        self.main = Unit("model", "main")
        self.files = defaultdict(list)  # the statements of each
        self.verbatim = {}  # the texts of other files
        self.state = []  # declarations for the module `state`
        self.set_up, self.tear_down = [], []  # statements for either side of the time loop
        self.swaps = []  # ways in which the main program can move its fields

        self.globals = []  # the fields in that module or in common
        self.common = {}  # the declarations that each of the latter needs
        self.pinned = []  # the global fields that never move
        self.targets = []  # those of them with the TARGET attribute
        self.kept = {}  # the field whose address each library has
        self.requests = self.window = ""  # MPI's handles for such fields

    def odds(self, probability):
        return self.chance.random() < probability

    def weighted(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0]

    def note(self, feature):
        self.features.add(feature)

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def label(self):
        return self.fresh("") + "0"

    def allows(self, year):
        return self.settings.year >= year


@dataclass(frozen=True)
class Scope:
    model: Model
    unit: Unit
    fields: tuple[Field, ...]
    hidden: frozenset[str] = frozenset()  # storage that has another name here, or that MPI is using
    guarded: tuple[tuple[str, Field], ...] = ()  # fields that may be used only under a condition
    depth: int = 0
    may_contain: bool = True
    narrowed: bool = False  # ny is less than the model's

    def inner(self, **changes):
        return replace(self, depth=self.depth + 1, **changes)

    def without(self, *taken):
        storage = {each.storage for each in taken}
        fields = tuple(each for each in self.fields if each.storage not in storage)
        return self.inner(fields=fields, hidden=self.hidden | storage)

    @property
    def targets(self):
        return [each for each in self.fields if each.writable]

    def target(self):
        return self.model.pick(self.targets)

    def source(self, besides=None):
        others = [each for each in self.fields if each != besides]
        return self.model.pick(others or self.fields)

    def free_globals(self):
        return [each for each in self.model.globals if each.storage not in self.hidden]


def first_that_applies(model, weights, *arguments):
    """The result of a writer that is drawn by weight. One that does not apply returns None."""
    while True:
        lines = model.weighted(weights)(*arguments)
        if lines is not None:
            return lines
