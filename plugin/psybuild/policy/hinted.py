"""Which hints reach each loop and routine of the text."""

from collections.abc import Iterable, Iterator, Sequence

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, references
from psybuild.hints import matching
from psybuild.hints.kinds import SHARING
from psybuild.hints.matching import Given
from psybuild.hints.rules import Rule
from psybuild.program.callees import callee_of
from psybuild.program.effects import effects_of
from psybuild.program.survey import kernel_types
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
        self.source, tree = source, Tree(source)
        for node, given in matching.reached(rules, tree):
            matching.give(self.of(node), given)
        for rule in (rule for rule in rules if rule.skip):
            for kind in (hint.kind for hint in rule.hints if hint.kind in SHARING):
                self._skipped |= {(kind, self._key(node)): rule for node in matching.within(rule.scope, tree)}

    def _key(self, node: Loop | Routine) -> int | str:
        if isinstance(node, Routine):
            return node.unit.path
        return node.head.key if node.is_written else node.routine.unit.path

    def of(self, node: Loop | Routine) -> Hints:
        """The node's hints. A loop that no `loops` scope can select, such as an array assignment, has its routine's."""
        return self._hints.setdefault(self._key(node), {})

    def names(self, loop: Loop, kind: str) -> tuple[str, ...]:
        return self.of(loop)[kind].value if kind in self.of(loop) else ()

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


class Tree:
    """The source text, as the `matching.Tree` that rules are matched against."""

    is_layer = False

    def __init__(self, source: Source) -> None:
        self._source = source

    def routines(self) -> list[Routine]:
        return self._source.routines

    def loops(self, routine: Routine) -> list[Loop]:
        return [loop for loop in routine.loops if loop.counts]

    def routine_names(self, routine: Routine) -> list[str]:
        return [routine.unit.name]

    def kernel_names(self, routine: Routine) -> list[str]:
        types = kernel_types(routine.unit)
        return [*types, routine.unit.name, routine.unit.top.name] if types else []

    def offered(self, kind: str, criterion: str, loop: Loop) -> list[str]:
        if criterion == "routine":
            return self.routine_names(loop.routine)
        if criterion in ("names", "inside"):
            return [each.variable for each in ([loop] if criterion == "names" else loop.enclosing)]
        if criterion == "bound":
            return [name for ref in references(*s.expressions(loop.statement)) for name in spellings(ref)]
        body = s.nested(loop.statement)
        if criterion == "calls":
            return [name for ref in calls_in(body, loop) for name in (*spellings(ref), ref.parts[-1].name)]
        counters = {each.variable for each in loop.walk()}
        targets = (name for x in s.walk(body) if isinstance(x, s.Assign) for name in spellings(x.target))
        return [*targets, *(each.name for each, _ in effects_of(body, loop.scope).writes if each.name not in counters)]

    def depth(self, loop: Loop) -> int:
        return sum(each.counts for each in loop.enclosing) + 1

    def is_innermost(self, loop: Loop) -> bool:
        return not any(each.counts for inner in loop.inner for each in inner.walk())

    def names_used(self, node: Loop | Routine) -> set[str]:
        routine = node if isinstance(node, Routine) else node.routine
        body = () if routine.unread else routine.unit.body if isinstance(node, Routine) else (node.statement,)
        known = {name for ref in references(*_expressions(body)) for name in (*spellings(ref), ref.parts[-1].name)}
        known |= {x.variable for x in s.walk(body) if isinstance(x, s.Do)}
        return known | {each.name for each in effects_of(body, routine.scope).unseen}


def spellings(ref: Ref) -> list[str]:
    """Each prefix of the designator, without subscripts: `a`, `a%b` and so on."""
    names = [part.name for part in ref.parts]
    return ["%".join(names[: count + 1]) for count in range(len(names))]


def calls_in(body: s.Body, loop: Loop, library: bool = True) -> Iterator[Ref]:
    for x in s.walk(body):
        for ref in references(*s.expressions(x)):
            callee = callee_of(ref, loop.scope, isinstance(x, s.Call) and ref == x.callee)
            if callee and (library or not callee.library):
                yield ref


def _expressions(body: s.Body) -> Iterable[Expr]:
    return (expr for x in s.walk(body) for expr in s.expressions(x))
