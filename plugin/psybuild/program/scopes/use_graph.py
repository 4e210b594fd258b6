"""Which modules matter to a name, among all that a `use` with no `only` leads to.

In older models that is most of the build, and nearly all of those modules only pass the name on. What is found here
serves every file, which then reads only the modules that have something to say.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from psybuild.fortran.parsing.declarations import Declarations
from psybuild.fortran.parsing.units import Unit
from psybuild.program.memo import UNSETTLED, Memo
from psybuild.program.scopes.known_modules import is_sought
from psybuild.recursion import SHALLOW, allow_deep_recursion

ANY_OPERATOR = "operator()"  # stands for the name of any defined operator or assignment
_OPERATOR = re.compile(r"(operator|assignment)\(")


class Use(NamedTuple):
    """A `use` statement with no `only`."""

    user: str  # the module that it is in, or "" for the scope that asks
    module: str


class _Module(NamedTuple):
    mentions: frozenset[str] | None  # the names that it declares, imports or lists; None if it may be any
    hides: frozenset[str]  # those of them that it makes private or renames
    is_private: bool
    wildcards: tuple[str, ...]


class _Node(NamedTuple):
    """A module in this process's graph. A set of modules is an integer with a bit for each."""

    module: _Module | None
    bit: int
    reach: int  # itself, and the modules whose names it passes on


def is_operator(name: str) -> bool:
    return _OPERATOR.match(name) is not None


class UseGraph:
    """The memo's `uses MODULE` is answered by `work_out`. Its digest covers every module that this one leads to."""

    def __init__(self, memo: Memo, find: Callable[[str], Unit | None]) -> None:
        self._memo = memo
        self._find = find
        self._active: set[str] = set()
        self._nodes: dict[str, _Node] = {}
        self._names: list[str] = []  # of the nodes, by the position of their bits
        self._mentioning: dict[str, int] = {}
        self._found: dict[tuple[str, int], list[Use]] = {}

    def uses_for(self, module: str, name: str) -> list[Use]:
        """What a `use` of the module comes to for a name: uses of unseen modules, and of those that mention it."""
        if is_sought(module):
            self._memo.depend_on(f"uses {module}")
        node = self._node(module, 0)
        wanted = node.reach & self._mentioning.get(name, 0)
        if wanted.bit_count() == 1:  # the usual case, which needs no walk
            home = self._names[wanted.bit_length() - 1]
            declared = self._nodes[home].module
            if declared and name not in declared.hides:
                return [Use("", home), *self._uses(module, 0)]
        return self._uses(module, wanted)

    def _uses(self, module: str, wanted: int) -> list[Use]:
        found, bit, reach = self._nodes[module]
        if found is None or found.mentions is None or wanted & bit:
            return [Use("", module)]
        key = (module, wanted & reach)
        if key not in self._found:
            first: dict[str, Use] = {}
            for wildcard in () if found.is_private else found.wildcards:
                for use in self._uses(wildcard, wanted):
                    first.setdefault(use.module, use if use.user else Use(module, use.module))
            self._found[key] = list(first.values())
        return self._found[key]

    def _node(self, module: str, depth: int) -> _Node:
        if module in self._nodes:
            return self._nodes[module]
        if depth == SHALLOW:
            allow_deep_recursion()
        with self._memo.listening():
            found: _Module | None = self._memo.value(f"uses {module}") if is_sought(module) else None
        reach = bit = 1 << len(self._names)
        self._names.append(module)
        if found and found.mentions is not None:
            for name in found.mentions:
                self._mentioning[name] = self._mentioning.get(name, 0) | bit
            for wildcard in () if found.is_private else found.wildcards:
                reach |= self._node(wildcard, depth + 1).reach
        self._nodes[module] = _Node(found, bit, reach)
        return self._nodes[module]

    def work_out(self, module: str) -> tuple[_Module | None, object]:
        unit = self._find(module)
        if unit is None:
            return None, None
        declared = unit.declarations
        self._active.add(module)
        if len(self._active) == SHALLOW:
            allow_deep_recursion()
        try:
            is_in_cycle = not self._active.isdisjoint(declared.wildcards)
            used = [each for each in declared.wildcards if is_sought(each) and each not in self._active]
            digests = [self._memo.depend_on(f"uses {each}") for each in used]
        finally:
            self._active.discard(module)
        if is_in_cycle:
            self._memo.note({UNSETTLED: ""})
        mentions = None if is_in_cycle or declared.incomplete else _mentions(unit)
        is_private = declared.access.get("") == "private"
        found = _Module(mentions, _hidden(mentions or (), declared), is_private, tuple(declared.wildcards))
        return found, [self._memo.digest(f"unit module {module}"), *digests]


def _mentions(unit: Unit) -> frozenset[str]:
    declared = unit.declarations
    names = {*declared.symbols, *declared.imports, *declared.access, *declared.namelists}
    names.update(unit.generics, unit.types, unit.routines, *declared.namelists.values())
    names.update(remote for _, remote in declared.renamed)
    if any(map(is_operator, names)):
        names.add(ANY_OPERATOR)
    return frozenset(names - {""})


def _hidden(names: Iterable[str], declared: Declarations) -> frozenset[str]:
    access = declared.access
    private = {name for name in names if access.get(name, access.get("")) == "private"}
    return frozenset(private.union(remote for _, remote in declared.renamed))
