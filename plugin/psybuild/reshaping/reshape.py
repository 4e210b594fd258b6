"""Hints that rewrite loops in place. Each edit is kept only if the verifier proves it equal to what it replaces."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Range
from psybuild.fortran.printer import Unwritable
from psybuild.hints import matching
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.program.linked.calls import Calls
from psybuild.records.finding import NOT_PROVEN, NOTE, VIOLATION, Finding
from psybuild.reshaping.reordering import may_be_reordered
from psybuild.transform.arrays.assignment_loops import section_to_loops
from psybuild.transform.edit import Edit, nested_edits
from psybuild.transform.loops.fuse import fuse
from psybuild.transform.loops.interchange import interchange
from psybuild.transform.loops.tile import tile
from psybuild.transform.refusal import Refusal
from psybuild.transform.result import Result
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source
from psybuild.verify.api import Options, verify


@dataclass(eq=False)
class _Step:
    given: Given
    loop: Loop
    edit: Edit
    first: int  # the first row that it concerns
    options: dict[str, object] = field(default_factory=dict)


def expand(hinted: HintedSource, ledger: Ledger) -> Source:
    """Rewrites assignments to array sections as loops. It comes before loops are matched, as it adds new ones."""
    source = hinted.source
    wanted = []
    for routine in (each for each in source.routines if "expand" in hinted.of(each)):
        for loop in routine.loops:
            parts = loop.statement.target.parts if isinstance(loop.statement, s.Assign) else ()
            if any(isinstance(arg, Range) for part in parts for arg in part.args or ()):
                wanted.append((loop, hinted.of(routine)["expand"]))
    _carry_out(hinted, ledger, wanted, lambda loop, _: section_to_loops(source, loop))
    return hinted.source


def reshape(hinted: HintedSource, calls: Calls, ledger: Ledger) -> None:
    """Applies `fuse`, `interchange`, `tile` and `split`, in that order. `hinted.source` becomes the result."""
    _fuse_all(hinted, ledger)
    swaps = _outermost(hinted, "interchange")
    _carry_out(hinted, ledger, swaps, lambda x, _: interchange(hinted.source, x), calls)
    tiles = _outermost(hinted, "tile")
    _carry_out(hinted, ledger, tiles, lambda x, given: tile(hinted.source, x, given.value), calls)
    _carry_out(hinted, ledger, hinted.having("split"), lambda x, g: tile(hinted.source, x, (g.value,)))


def _outermost(hinted: HintedSource, kind: str) -> list[tuple[Loop, Given]]:
    """The outermost loops with this hint. A nest is swapped or tiled once, however many of its loops have it."""
    return [
        (loop, given) for loop, given in hinted.having(kind) if not (loop.outer and hinted.around(loop.outer, kind))
    ]


def _fuse_all(hinted: HintedSource, ledger: Ledger) -> None:
    """Fuses loops from the outside in, since joining two loops makes neighbours of the loops inside them."""
    for depth in sorted({len(loop.enclosing) for loop, _ in hinted.having("fuse")}):
        level = {loop.statement: (loop, given) for loop, given in hinted.having("fuse") if len(loop.enclosing) == depth}
        for loop, given in level.values():
            beside = (_neighbour(loop, level, -1), _neighbour(loop, level, 1))
            if not (any(beside) or given.blanket or (loop.outer and hinted.around(loop.outer, "fuse"))):
                ledger.refuse(given, loop, hinted.source, Refusal("no other loop of the scope is next to it"))
        done: set[int] = set()  # the keys of loops that have been tried with the one before
        while pairs := _pairs(hinted, depth, done):
            source = hinted.source
            hints = {loop: (hinted.of(first), hinted.of(loop)) for loop, first in pairs.items()}
            done.update(loop.head.key for loop in pairs)
            wanted = [(loop, hints[loop][1]["fuse"]) for loop in pairs]
            for loop in _carry_out(hinted, ledger, wanted, lambda x, _: fuse(source, pairs[x], x)):  # noqa: B023
                kept, absorbed = hints[loop]
                for given in [*absorbed.values(), *kept.values()]:  # where they differ, the first loop's win
                    matching.give(kept, given)


def _neighbour(loop: Loop, level: dict[s.Do | s.Assign, tuple[Loop, Given]], side: int) -> Loop | None:
    at = loop.siblings.index(loop.statement) + side
    other = loop.siblings[at] if 0 <= at < len(loop.siblings) else None
    return level[other][0] if isinstance(other, s.Do) and other in level else None


def _pairs(hinted: HintedSource, depth: int, done: set[int]) -> dict[Loop, Loop]:
    """The next loops to fuse, each mapped to the loop before it. No loop is in two pairs."""
    level = {loop.statement: (loop, given) for loop, given in hinted.having("fuse") if len(loop.enclosing) == depth}
    pairs: dict[Loop, Loop] = {}
    waiting: set[Loop] = set()
    for loop, _ in level.values():
        if (first := _neighbour(loop, level, -1)) and loop.head.key not in done:
            if first in pairs or first in waiting:
                waiting.add(loop)
            else:
                pairs[loop] = first
    return pairs


def _carry_out(
    hinted: HintedSource,
    ledger: Ledger,
    wanted: Iterable[tuple[Loop, Given]],
    rewrite: Callable[[Loop, Given], Edit],
    calls: Calls | None = None,
) -> list[Loop]:
    """Makes the rewrites that the verifier accepts, and returns their loops.

    Give `calls` if the rewrites only reorder a nest's iterations: a proof that it could be threaded may then do.
    """
    source = hinted.source
    steps = []
    for loop, given in wanted:
        try:
            sizes = given.value if isinstance(given.value, tuple) else (given.value,) if given.value else ()
            edit = rewrite(loop, given)
            steps.append(_Step(given, loop, edit, min(edit.first_row, loop.first), {"sizes": sizes}))
        except (Refusal, Unwritable) as error:
            refusal = error if isinstance(error, Refusal) else Refusal("its lines cannot be written anew")
            ledger.refuse(given, loop, source, refusal)
    doubted = list(steps)
    while doubted and (refused := _faulty(doubted, hinted)):
        doubted = [step for step in doubted if step not in refused]
        for step, refusal in refused.items():
            is_shallow = len(step.given.value or ()) <= 2 if calls else False
            if not (calls and is_shallow and may_be_reordered(step.loop, hinted, calls)):
                ledger.refuse(step.given, step.loop, source, refusal)
                steps.remove(step)
    steps = [step for step in steps if ledger.reserve(1 + len(_promises(step, hinted)))]
    for step in steps:
        ledger.applied(step.given, [step.loop], source, step.options)
        for promise in _promises(step, hinted):
            ledger.applied(promise, [step.loop], source, {"names": promise.value})
    if steps:
        hinted.source = _result(steps, source).source()
    return [step.loop for step in steps]


def _promises(step: _Step, hinted: HintedSource) -> list[Given]:
    hints = hinted.of(step.loop)
    used = step.loop.names if step.given.kind in ("interchange", "tile") else ()
    kinds = (kind for kind in ("assume_independent", "assume_pure") if kind in hints)
    named = ((kind, tuple(sorted(name for name in used if matches(hints[kind].value, [name])))) for kind in kinds)
    return [replace(hints[kind], value=names) for kind, names in named if names]


def _result(steps: list[_Step], source: Source) -> Result:
    return nested_edits(source, (step.edit for step in steps)).apply()


def _faulty(steps: list[_Step], hinted: HintedSource) -> dict[_Step, Refusal]:
    source = hinted.source
    refused = {}
    result = _result(steps, source)
    try:
        found = verify(result.tree, source.tree, result.storage, Options(source.build, source.file))
    except UsageError as error:
        return dict.fromkeys(steps, Refusal(f"the verifier cannot read the result: {error.message}"))
    for finding in (each for each in found.findings if each.verdict != NOTE and _is_of_a_change(each)):
        line = finding.line if finding.in_original else result.old_row(finding.line)
        near = [step for step in steps if step.loop.routine.unit.name == finding.routine]
        covering = [step for step in near if step.first <= line <= step.loop.last]
        for step in covering[-1:] or near:
            if step not in refused and not _is_excused(finding, step, hinted):
                how = "shows it to be wrong" if finding.verdict == VIOLATION else "cannot prove it right"
                refused[step] = Refusal(f"the verifier {how}: {finding.message}", line, finding.check)
    return refused


def _is_of_a_change(finding: Finding) -> bool:
    changes = ("changed-", "dropped-", "reversed-", "repeated-")
    return finding.check.startswith(changes) or finding.check in (
        "lost-value",
        "pointer-alias",
        "unseen-callee",
        "unmodelled",
    )


def _is_excused(finding: Finding, step: _Step, hinted: HintedSource) -> bool:
    """Whether a finding on a reordered nest can be ignored. Iterations promised independent may be reordered."""
    if step.given.kind not in ("interchange", "tile", "split"):
        return False
    name = finding.variable.partition("%")[0]
    independent = [each.partition("%")[0] for each in hinted.names(step.loop, "assume_independent")]
    if finding.check in ("reversed-dependence", "pointer-alias") and matches(independent, [name]):
        return True
    if finding.check == "unseen-callee" and matches(hinted.names(step.loop, "assume_pure"), [name]):
        return True
    return finding.verdict == NOT_PROVEN and finding.check == "pointer-alias" and not hinted.around(step.loop, "proven")
