"""Matches rules to loops and routines, in PSyclone's tree or in the source text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from psybuild.errors import UsageError, did_you_mean
from psybuild.hints.kinds import KINDS
from psybuild.hints.rules import Rule
from psybuild.hints.scopes import WHOLE, Scope
from psybuild.hints.values import matches
from psybuild.records.origins import Place

SERIAL = "a hint keeps it serial"
_CRITERIA = ("names", "routine", "writes", "bound", "calls", "inside")


@dataclass(frozen=True)
class Given:
    """A hint as given to one loop or routine by a matching rule."""

    kind: str
    value: Any
    place: Place
    required: bool
    blanket: bool = False  # it was given to a whole routine, and not to this loop in particular


class Tree(Protocol):
    """The view of a file that matching needs, over either PSyclone's tree or the source text."""

    is_layer: bool  # a PSy layer, whose routines are invokes

    def routines(self) -> Sequence[Any]: ...

    def loops(self, routine: Any) -> Sequence[Any]: ...

    def routine_names(self, routine: Any) -> list[str]: ...

    def kernel_names(self, routine: Any) -> list[str]:
        """In plain Fortran, the kernel names of a routine whose module holds a kernel's metadata."""

    def offered(self, kind: str, criterion: str, loop: Any) -> list[str]:
        """The loop's names that a criterion, such as `writes`, is matched against in this kind of scope."""

    def depth(self, loop: Any) -> int: ...

    def is_innermost(self, loop: Any) -> bool: ...

    def names_used(self, node: Any) -> set[str]: ...


def give(hints: dict[str, Given], given: Given) -> None:
    """Add a hint to a node's hints. Of two of one kind the later wins, except that lists of names are joined."""
    if (earlier := hints.get(given.kind)) and KINDS[given.kind].lists_names:
        given = replace(given, value=tuple(dict.fromkeys(earlier.value + given.value)))
    hints[given.kind] = given


def held_serial(given: Given, own: dict[str, Given], around: Given | None) -> Given | None:
    """The `serial` hint that overrules `given`, a loop's `parallel` or `offload`, or None.

    `around` is the nearest `serial`, on the loop itself or further out.
    """
    is_own = "serial" in own and not own["serial"].blanket
    return around if is_own or given.blanket else None


def reached(rules: Sequence[Rule], tree: Tree) -> Iterator[tuple[Any, Given]]:
    """Each loop or routine that a rule selects, paired with each of the rule's hints."""
    routines = {id(routine) for routine in tree.routines()}
    for rule in rules:
        blanket = rule.scope.kind in WHOLE
        for node in select(rule, tree):
            for hint in rule.hints:
                # `profile` on a routine times the routine, and not each of its loops.
                if not (blanket and hint.kind == "profile" and id(node) not in routines):
                    yield node, Given(hint.kind, hint.value, hint.place, rule.required, blanket)


def select(rule: Rule, tree: Tree) -> list[Any]:
    skipped = {id(node) for node in within(rule.skip, tree)} if rule.skip else set()
    return [node for node in within(rule.scope, tree) if id(node) not in skipped]


def within(scope: Scope, tree: Tree) -> Iterator[Any]:
    for routine in tree.routines():
        if scope.routines and not matches(scope.routines, tree.routine_names(routine)):
            continue
        if scope.kind == "kernels" and not tree.is_layer:
            if matches(scope.names or ["*"], tree.kernel_names(routine)):
                yield from (routine, *tree.loops(routine))
        elif scope.kind in WHOLE:
            yield from (routine, *tree.loops(routine))
        else:
            found = [loop for loop in tree.loops(routine) if _fits(scope, loop, tree)]
            for index, loop in enumerate(found):
                if not scope.position or index + 1 in scope.position or index - len(found) in scope.position:
                    yield loop


def _fits(scope: Scope, loop: Any, tree: Tree) -> bool:
    given = vars(scope)
    return (
        (scope.kind == "loops" or bool(tree.offered(scope.kind, "names", loop)))
        and (not scope.depth or tree.depth(loop) in scope.depth)
        and (scope.innermost is None or scope.innermost == tree.is_innermost(loop))
        and all(matches(given[key], tree.offered(scope.kind, key, loop)) for key in _CRITERIA if given[key])
    )


def idle_rules(rules: Sequence[Rule], tree: Tree, source: str, shared: bool) -> Iterator[tuple[Place, str]]:
    """A note for each rule that matches nothing.

    Raises instead if the script serves one file and the rule is not optional.
    """
    for rule in rules:
        if not select(rule, tree):
            message = rule.scope.matches_nothing_in(source)
            if not (shared or rule.optional):
                raise UsageError(message + _near_miss(rule.scope, tree), rule.scope.place.file, rule.scope.place.line)
            yield rule.scope.place, message


def check_names(rules: Sequence[Rule], tree: Tree, also: frozenset[str] = frozenset()) -> None:
    """Raise if a hint lists a name that its scope does not use. Only for a script that serves one file."""
    for rule in (rule for rule in rules if not rule.optional):
        for hint in (hint for hint in rule.hints if KINDS[hint.kind].lists_names):
            known = {name for node in select(rule, tree) for name in tree.names_used(node)} | also
            if unused := [name for name in hint.value if not matches([name], known)]:
                message = f"{hint.kind} names {', '.join(map(repr, unused))}, which {rule.scope} does not use"
                raise UsageError(message + did_you_mean(unused[0], known), hint.place.file, hint.place.line)


def _near_miss(scope: Scope, tree: Tree) -> str:
    for criterion in (key for key in _CRITERIA if vars(scope)[key]):
        known = sorted({name.lower() for name in _offered(scope, criterion, tree)} - {""})
        if not matches(vars(scope)[criterion], known):
            shown = [*known[:12], "..."] if len(known) > 12 else known
            listed = f"; it has {', '.join(shown)}" if known else ""
            return did_you_mean(vars(scope)[criterion][0], known) or listed
    return ""


def _offered(scope: Scope, criterion: str, tree: Tree) -> Iterator[str]:
    """All the names in a file that one criterion of a scope could match."""
    for routine in tree.routines():
        if scope.kind in WHOLE:
            yield from tree.routine_names(routine)
            continue
        for loop in tree.loops(routine):
            yield from tree.offered(scope.kind, criterion, loop)
