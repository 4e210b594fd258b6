"""Joins the paths that meet after a branch, a loop or a label, and keeps what is known on all of them."""

from itertools import compress, count
from operator import is_not

from psybuild.program.scopes.names import Variable
from psybuild.verify.model.state.builder import Builder, initial_value
from psybuild.verify.model.state.paths import Path
from psybuild.verify.symbolic.terms import TRUE, Term, all_of, any_of, choose, negate


def merge(builder: Builder, paths: list[Path], condition: Term | None = None) -> None:
    """Join the paths and continue from there. If `condition` selects the first of two, values may depend on it."""
    alive = [path for path in paths if path.ends]
    builder.path = merged = alive[0] if alive else paths[0]
    if len(alive) < 2:
        return
    merged.guards = _merged_guards([path.guards for path in alive])
    merged.locks = frozenset.intersection(*(path.locks for path in alive))
    for other in alive[1:]:
        merged.ends = merged.ends + other.ends
        merged.targets = {key: view for key, view in merged.targets.items() if other.targets.get(key) == view}
        for variable, part in merged.differences(other):
            _merge_value(builder, variable, part, other.values.get((variable, part)), condition)


def _merged_guards(guards: list[tuple[Term, ...]]) -> tuple[Term, ...]:
    """The guards that all the paths start with, and then the condition that one of them is taken."""
    common = min(_common_length(guards[0], other) for other in guards[1:])
    shared = guards[0][:common]
    branches = [all_of(own[common:]) for own in guards]
    if any(negate(branch) in branches for branch in branches):
        return shared
    either = any_of(branches)
    return shared if either == TRUE else (*shared, either)


def _merge_value(builder: Builder, variable: Variable, part: str, theirs: Term | None, condition: Term | None) -> None:
    """Merge into the current path what another holds in a variable. `theirs` is None if that path never set it."""
    values = builder.path.values
    ours = builder.value(variable, part)
    if variable.symbol.shape and not part:
        newest = max(ours, theirs or ours, key=_age)
        if _age(newest):  # only one path has seen this version of the array, so it can serve as the merged value
            values[variable, part] = newest
            return
    if variable.regions and variable.regions[-1] not in builder.regions:
        values.pop((variable, part), None)  # a private copy whose construct has ended
        return
    if condition and variable.scalar and variable.symbol.type in ("integer", "logical") and _is_exact(ours):
        otherwise = theirs or initial_value(variable, part, builder.regions)
        if _is_exact(otherwise):
            values[variable, part] = choose(condition, ours, otherwise)
            return
    if ours != theirs:
        builder.forget(variable, part)


def _is_exact(value: Term) -> bool:
    return not value.function.startswith("?") and _simple(value)


def _common_length(first: tuple[Term, ...], second: tuple[Term, ...]) -> int:
    """How many guards two paths start with alike. Those from before they forked are the same objects."""
    differing = (at for at in compress(count(), map(is_not, first, second)) if first[at] != second[at])
    return next(differing, min(len(first), len(second)))


def _age(value: Term) -> int:
    return int(value.function[1:]) if value.function.startswith("?") else 0


def _simple(value: Term, depth: int = 2) -> bool:
    """Whether conditional values nest at most `depth` deep. Deeper ones cost the solver more than they tell it."""
    choices = [atom for atom, _ in value.terms if atom.function == "if"]
    return not choices or (depth > 0 and all(_simple(arg, depth - 1) for atom in choices for arg in atom.args[1:]))
