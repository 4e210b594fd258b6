"""Looks for an input on which a change gives another result, by running both texts on small made-up data."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Literal, children, references
from psybuild.fortran.lexing.text import Malformed
from psybuild.program import intrinsics
from psybuild.program.scopes.names import Variable
from psybuild.verify.meaning.changes import Change, Piece
from psybuild.verify.meaning.execution import machine
from psybuild.verify.meaning.execution.frames import Frame, World
from psybuild.verify.meaning.execution.invocation import invoke
from psybuild.verify.meaning.execution.memory import Inconclusive, Sample, Scalar, Store
from psybuild.verify.meaning.version import is_hoisted

# Budgets for one run and for one change, in statements run and array elements touched.
_RUN_BUDGET = 40_000
_CHANGE_BUDGET = 120_000
_ENOUGH_RUNS = 3


@dataclass(frozen=True)
class Counterexample:
    inputs: str
    variable: str
    difference: str


class Search:
    """The search for counterexamples. One budget serves a whole file, so many unproven changes cannot make it slow."""

    def __init__(self, budget: int) -> None:
        self.budget = budget

    def counterexample(self, change: Change) -> Counterexample | None:
        """An input on which the change differs, or None.

        The change alone may be run from a state that its routine never reaches. So a difference is discarded if enough
        runs of the whole routine show none.
        """
        found = next(filter(None, self._runs(change, whole=False)), None)
        if found is None:
            return None
        runs = 0
        for confirmed in self._runs(change, whole=True):
            if confirmed:
                return found
            runs += 1
        return None if runs >= _ENOUGH_RUNS else found

    def _runs(self, change: Change, whole: bool) -> Iterator[Counterexample | None]:
        """The outcome of each valid sample that reaches the change."""
        pieces = (change.old, change.new)
        floor = max(0, self.budget - _CHANGE_BUDGET)
        indexing = frozenset(name for piece in pieces for name in _indexing(piece.routine if whole else piece.body))

        def observed(variable: Variable) -> bool:
            if variable.has("parameter") or is_hoisted(variable):
                return False
            if variable.kind != "local":
                return not change.is_new(variable.name)
            hosted = variable.scope.unit.name != change.old.scope.unit.name
            return hosted or (not whole and (variable.associate is not None or change.is_live(variable.name)))

        def starts_defined(variable: Variable) -> bool:
            if whole and variable.scope.unit.name == change.old.scope.unit.name:
                return variable.kind != "local" and not variable.has("intent(out)")
            return not change.is_new(variable.name)

        for sample in _samples(change):
            if self.budget <= floor:
                return
            try:
                (old, old_end), (new, new_end) = (
                    self._run(p, whole, sample, indexing, starts_defined, p is change.old) for p in pieces
                )
                renamed = (n for n, owner in new.owners.items() if is_hoisted(owner) and change.is_new(owner.name))
                if any(new.stores[name].inputs for name in renamed):
                    continue  # the two texts did not start from the same values
                if change.old.line in old.lines or change.new.line in new.lines:
                    yield _compare(old, new, observed) or (
                        _counterexample(old, "", "it leaves by another route") if old_end != new_end else None
                    )
            except (Inconclusive, UsageError, Malformed):
                continue

    def _run(
        self,
        piece: Piece,
        whole: bool,
        sample: Sample,
        indexing: frozenset[str],
        defined: Callable[[Variable], bool],
        strict: bool,
    ) -> tuple[World, str]:
        world = World(piece.version, sample, _RUN_BUDGET, indexing, defined, invoke, strict)
        frame = Frame(world, piece.scope.program.scope(piece.scope.unit) if whole else piece.scope)
        try:
            if whole:
                machine.enter(frame)
            machine.run(frame, piece.routine if whole else piece.body)
        except machine.Leaving as jump:
            return world, "" if jump.kind == "return" and (
                whole or piece.body[-1:] == piece.routine[-1:]
            ) else jump.kind + jump.target
        finally:
            self.budget -= min(_RUN_BUDGET, _RUN_BUDGET - world.budget) + 20
        return world, ""


def _samples(change: Change) -> Iterator[Sample]:
    for seed, size in enumerate((4, 7, 6, 1, 0, 2, 9)):
        yield Sample(seed, size, True)
    for seed, scale in enumerate((400.0, 1e-4, 1e5), 10):
        yield Sample(seed, 5, True, scale)
    longest = _longest_step(change.new.body)
    if longest > 3:  # more than one chunk
        yield Sample(20, longest + 3, True)
        yield Sample(20, 2 * longest + 1, True)
    # A bound or an offset in the text may matter only once the input reaches it.
    constants = _constants_in(change.old.body + change.new.body)
    marks = sorted(constant for constant in constants if max(7, longest + 1) < constant <= 1000)
    for mark in marks[:3]:
        yield Sample(21, mark, True)
        yield Sample(21, 2 * mark + 1, True)
    for seed in range(30, 54):
        yield Sample(seed, 3 + seed % 5, False)


def _longest_step(body: s.Body) -> int:
    steps = [loop.step for loop in s.walk(body) if isinstance(loop, s.Do) and loop.variable]
    operands = [operand for step in steps for operand in (step, *children(step))]
    return max(_whole_numbers(operands), default=0)


def _constants_in(body: s.Body) -> set[int]:
    found = [expr for statement in s.walk(body) for expr in s.expressions(statement)]
    for expr in found:  # it grows, until it holds every subexpression
        found += children(expr)
    return _whole_numbers(found)


def _whole_numbers(exprs: list[Expr]) -> set[int]:
    return {int(expr.text) for expr in exprs if isinstance(expr, Literal) and expr.text.isdigit()}


def _indexing(body: s.Body) -> Iterator[str]:
    for statement in s.walk(body):
        own = s.expressions(statement)
        inner = (
            own
            if isinstance(statement, s.Do)
            else [c for r in references(*own) if _is_array(r.name) for c in children(r)]
        )
        yield from (ref.parts[-1].name for ref in references(*(() if isinstance(statement, s.Call) else inner)))


def _is_array(name: str) -> bool:
    return not intrinsics.knows(name)


def _differ(old: Scalar, new: Scalar) -> bool:
    """Whether two results differ. Rounding does not count, nor does giving a value to what was undefined."""
    if isinstance(old, int | float) and isinstance(new, int | float):
        return not math.isclose(old, new, rel_tol=1e-7, abs_tol=1e-12)
    return old is not None and bool(old != new)


def _lists_differ(old: list[Scalar], new: list[Scalar]) -> bool:
    return len(old) != len(new) or any(map(_differ, old, new))


def _compare(old: World, new: World, observed: Callable[[Variable], bool]) -> Counterexample | None:
    if _signatures(old) != _signatures(new) or new.skipped != old.skipped:
        raise Inconclusive  # an unseen callee may have been inlined, or be called in pieces
    for name, owner in {**new.owners, **old.owners}.items():
        if "#" not in name and observed(owner) and (found := _compare_stores(old, new, name, owner)):
            return found
    if _lists_differ(_printed(old), _printed(new)):
        return _counterexample(old, "", "the output differs")
    for name, values in old.calls:
        if all(_lists_differ(values, others) for other, others in new.calls if other == name):
            return _counterexample(old, name, f"'{name}' is given other values")
    return None


def _signatures(world: World) -> list[tuple[str, int]]:
    """The calls of unseen routines, each with its number of values."""
    return sorted((name, len(values)) for name, values in world.calls)


def _printed(world: World) -> list[Scalar]:
    return [item for _, items in world.output for item in items]


def _compare_stores(old: World, new: World, name: str, owner: Variable) -> Counterexample | None:
    ours = old.stores.get(name)
    theirs = new.stores.get(name)
    if not (ours and theirs) and owner.static and (_moved(name, old) or _moved(name, new)):
        return None
    ours = ours or _untouched(theirs)
    theirs = theirs or _untouched(ours)
    for index in sorted(ours.cells.keys() | theirs.cells.keys()):
        if _differ(ours.get(index), theirs.get(index)):
            variable = name.rpartition(":")[2]
            element = f"{variable}({','.join(map(str, index))})" if index else variable
            return _counterexample(old, variable.partition("%")[0], f"{element} ends with another value")
    return None


def _moved(name: str, world: World) -> bool:
    """Whether the other text keeps a variable of this name elsewhere, as after inlining."""
    return any(other != name and other.rpartition(":")[2] == name.rpartition(":")[2] for other in world.stores)


def _untouched(store: Store | None) -> Store:
    assert store
    return Store(store.name, store.type, store.sample, store.defined, indexes=store.indexes)


def _counterexample(world: World, variable: str, difference: str) -> Counterexample:
    sizes = [
        (name.rpartition(":")[2], store.inputs.get(()))
        for name, store in world.stores.items()
        if store.type == "integer"
    ]
    given = [f"{name} = {value}" for name, value in sizes if value is not None]
    return Counterexample(", ".join(given[:5]), variable, difference)
