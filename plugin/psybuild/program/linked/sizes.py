"""Which sizes are evidently the same under different names, by the build's assignments, allocations and calls.

The order of statements is ignored, so an answer is a reason to doubt a subscript, and never a proof of one.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from psybuild.fortran.expressions import Expr, Literal, Ref, named, references, replace_names
from psybuild.program.call_graph import reachable
from psybuild.program.integers.linear import linear_of
from psybuild.program.linked.size_facts import EXTENT, LOWER, Bindings, SizeFacts, size_facts_in
from psybuild.program.memo import Memo
from psybuild.program.scopes.program import Program

_MAX_STEPS = 5000
_MAX_DEPTH = 40
_MAX_CALLS = 200
Sizes = tuple[Expr, ...]  # the values of some quantities, in terms of those that cannot be traced further


class _Build(Protocol):
    """What the questions need of `build.Build`."""

    memo: Memo

    def in_file(self, file: str, work: Callable[[Program], Any]) -> Any: ...


@dataclass
class _Facts(SizeFacts):
    """Those of the whole build. Only the results that a callee does set are kept."""

    passed: dict[str, dict[Expr | None, None]] = field(default_factory=dict)  # by dummy


def questions(build: _Build) -> dict[str, Callable[[str], tuple[Any, object]]]:
    """The kinds of question that `Build.sizes` needs its memo to answer."""
    kinds = {"size-facts": _in_file, "all-size-facts": _in_build, "sizes": _sizes}
    return {kind: partial(work, build) for kind, work in kinds.items()}


def _in_file(build: _Build, file: str) -> tuple[SizeFacts, object]:
    found = build.in_file(file, size_facts_in)
    return found, repr(found)


def _in_build(build: _Build, _: str) -> tuple[_Facts, object]:
    asked = [f"size-facts {file}" for file in build.memo.depend_on("files ").splitlines()]
    found = _Facts()
    for facts in map(build.memo.value, asked):
        for table, entries in vars(facts).items():
            for name, more in entries.items():
                getattr(found, table).setdefault(name, {}).update(more)
    for calls in found.calls.values():
        for _, arguments in calls:
            for dummy, value in arguments:
                found.passed.setdefault(dummy, {})[value] = None
    _drop_unset_results(found)
    return found, [build.memo.digest(each) for each in asked]


def _drop_unset_results(facts: _Facts) -> None:
    actuals: dict[str, list[str]] = {}
    for name, results in facts.results.items():
        for result in results:
            actuals.setdefault(result.dummy, []).append(name)
    is_set = reachable(facts.stores, lambda name: actuals.get(name, ()))
    for name, results in facts.results.items():
        facts.results[name] = {each: None for each in results if each.dummy in is_set}


def _sizes(build: _Build, subject: str) -> tuple[list[Sizes], object]:
    """The values of quantities in a routine: one set for each chain of calls that gives it different ones."""
    routine, *names = subject.split("\n")
    tracer = _Tracer(build.memo.value("all-size-facts "))
    found = list(dict.fromkeys(tracer.by_caller(routine, tuple(map(named, names)), ())))
    return found, repr(found)


class _Tracer:
    def __init__(self, facts: _Facts) -> None:
        self._facts = facts
        self._known: dict[str, Expr] = {}
        self._active: list[str] = []
        self._steps = 0
        self._visited: set[tuple[str, Sizes]] = set()

    def by_caller(self, routine: str, values: Sizes, callees: tuple[str, ...]) -> Iterator[Sizes]:
        values = tuple(map(self._traced, values))
        if (routine, values) in self._visited or len(self._visited) > _MAX_CALLS:
            return
        self._visited.add((routine, values))
        yield values
        dummies = {ref.name for ref in references(*values) if self._is_only_passed(ref.name)}
        if not dummies or routine in callees or len(callees) > _MAX_DEPTH:
            return
        calls = list(self._facts.calls.get(routine, ()))
        if not calls and "." in routine.rpartition("#")[2]:  # it may use the dummies of its host
            calls = [(routine.rpartition(".")[0], ())]
        for caller, arguments in calls:
            given = tuple(each for each in arguments if each[0] in dummies)
            yield from self.by_caller(caller, tuple(_given(each, given) for each in values), (*callees, routine))

    def _is_only_passed(self, name: str) -> bool:
        facts = self._facts
        return name in facts.passed and not (name in facts.stores or facts.results.get(name))

    def _traced(self, value: Expr) -> Expr:
        sources = {ref.name: self._source(ref.name) or ref for ref in references(value)}
        return linear_of(replace_names(value, sources)).expr

    def _source(self, name: str) -> Expr | None:
        """The one value that a quantity is given, or else its own name. None if it only copies one being traced."""
        self._steps += 1
        if name in self._known or name in self._active:
            return self._known.get(name)
        if self._steps > _MAX_STEPS or len(self._active) > _MAX_DEPTH:
            return named(name)
        self._active.append(name)
        found = self._agreed(name, self._values_of(name))
        self._active.pop()
        if found is None and self._active:
            return None
        return self._known.setdefault(name, found or named(name))

    def _agreed(self, name: str, values: Sequence[Expr | None]) -> Expr | None:
        if not values or None in values:
            return named(name)
        found = None
        for value in filter(None, values):
            traced = self._source(value.name) if isinstance(value, Ref) else self._traced(value)
            if traced and (traced != (found or traced) or named(name) in references(traced)):
                return named(name)
            found = found or traced
        return found

    def _values_of(self, name: str) -> list[Expr | None]:
        facts = self._facts
        if self._is_only_passed(name):
            return list(facts.passed[name])
        values = list(facts.stores.get(name, ()))
        for result in facts.results.get(name, ()):
            left = self._source(result.dummy)
            values.append(left and _given(left, result.arguments))
        is_bound = name.startswith((LOWER, EXTENT))
        for candidates in (values, facts.defaults.get(name, ())):
            if found := [each for each in candidates if is_bound or not _is_placeholder(each)]:
                return found
        return []


def _given(value: Expr, arguments: Bindings) -> Expr:
    return replace_names(value, {dummy: actual for dummy, actual in arguments if actual})


def _is_placeholder(value: Expr | None) -> bool:
    """Whether it is a constant such as 0 or -1, which a size holds only until it is set or read."""
    if value is None or references(value):
        return False
    return not isinstance(value, Literal) or int(value.text) <= 1
