"""Which hints reach each loop and routine of the text."""

from collections.abc import Sequence

from psybuild.hints import matching
from psybuild.hints.kinds import SHARING
from psybuild.hints.matching import Given
from psybuild.hints.rules import Rule
from psybuild.policy.matching_tree import MatchingTree
from psybuild.transform.routines import Loop, Routine
from psybuild.transform.source import Source

Hints = dict[str, Given]


class HintedSource:
    """A source and the hints of each loop and routine. Kept by lines' keys, they survive edits."""

    def __init__(self, rules: Sequence[Rule], source: Source) -> None:
        self.taken: set[Loop] = set()  # loops that offloading has claimed, which must not be threaded
        self.apart: set[Routine] = set()  # routines whose loops share no region, as device lines may come between
        self._hints: dict[int | str, Hints] = {}
        self._skipped: dict[tuple[str, int | str], Rule] = {}
        self.source = source
        tree = MatchingTree(source)
        for node, given in matching.reached(rules, tree):
            matching.give(self.of(node), given)
        for rule in rules:
            if rule.skip:
                self._note_skipped(rule, tree)

    def _note_skipped(self, rule: Rule, tree: MatchingTree) -> None:
        for hint in rule.hints:
            if hint.kind in SHARING:
                for node in matching.within(rule.scope, tree):
                    self._skipped[hint.kind, self._key(node)] = rule

    def _key(self, node: Loop | Routine) -> int | str:
        if isinstance(node, Routine):
            return node.unit.path
        return node.head.key if node.is_written else node.routine.unit.path

    def of(self, node: Loop | Routine) -> Hints:
        """The node's hints. A loop that no `loops` scope can select, such as an array assignment, has its routine's."""
        return self._hints.setdefault(self._key(node), {})

    def names(self, loop: Loop, kind: str) -> tuple[str, ...]:
        given = self.of(loop).get(kind)
        return given.value if given else ()

    def around(self, loop: Loop, kind: str) -> Given | None:
        """The hint of the loop itself, or of the nearest loop or routine around it."""
        nodes: list[Loop | Routine] = [loop, *loop.enclosing, loop.routine]
        return next((self.of(node)[kind] for node in nodes if kind in self.of(node)), None)

    def having(self, kind: str) -> list[tuple[Loop, Given]]:
        loops = (loop for routine in self.source.routines for loop in routine.loops if loop.counts)
        return [(loop, self.of(loop)[kind]) for loop in loops if kind in self.of(loop)]

    def skipping(self, loop: Loop | Routine, kind: str) -> Rule | None:
        """For a loop with no such hint: the rule that would have given it one, but for its `skip`."""
        return self._skipped.get((kind, self._key(loop)))
