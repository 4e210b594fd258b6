"""Runs the stages of unfolding, keeps what the verifier proves of each, and folds the text back."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace

from psybuild.device.unfolding.concurrency import write_as_plain_loops
from psybuild.device.unfolding.nests import write_as_loops
from psybuild.device.unfolding.own_threads import take_threads_off
from psybuild.device.unfolding.reductions import take_reductions_out
from psybuild.device.unfolding.splitting import split_lines
from psybuild.device.unfolding.stage import Span, Stage
from psybuild.device.unfolding.temporaries import add_temporaries
from psybuild.policy.hinted import Hinted
from psybuild.transform.document import Edited, Edits, Row, text_of
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Routine, Source
from psybuild.verify.api import verify_rewrites

THREADS, CONCURRENCY, SPLITS, REDUCTIONS, TEMPORARIES, NESTS = range(6)  # the stages, in the order of `unfold`


@dataclass(frozen=True)
class Fold:
    """A range of unfolded lines, and the rows that it can be folded back to."""

    first: int  # lines of the unfolded text
    last: int
    rows: tuple[Row, ...]  # what they stand for
    stage: int
    routine: str  # its path
    line: int = 0  # where it began before its stage


@dataclass
class Unfolded:
    folds: list[Fold] = field(default_factory=list)  # each before those inside it
    declarations: list[Fold] = field(default_factory=list)  # of the variables that a stage adds to a routine
    refusals: dict[int, Refusal] = field(default_factory=dict)  # by the line of an array assignment that stays
    private: dict[int, frozenset[str]] = field(default_factory=dict)  # in the source's own regions, by their lines

    @property
    def regions(self) -> list[Fold]:
        """The source's own parallel regions, whose directives are taken off."""
        return [each for each in self.folds if each.stage == THREADS]

    def folded(self, edited: Edited, kept: Container[int]) -> list[Row]:
        """The edited rows, with untouched ranges folded back. `kept` are the lines of kernels, which stay as loops."""
        place = {line: at for at, line in enumerate(edited.old) if at + 1 not in edited.added}

        def is_intact(fold: Fold) -> bool:
            lines = range(fold.first, fold.last + 1)
            together = all(line in place for line in lines) and place[fold.last] - place[fold.first] == len(lines) - 1
            inside = (each for each in self.folds if each.stage != SPLITS and each.first in lines)
            return together and not any(line in kept for each in inside for line in (each.first, each.last))

        edits, done, needed = Edits(), 0, set[tuple[int, str]]()
        for fold in (each for each in self.folds if each.first > done):
            if is_intact(fold):
                edits.replace(place[fold.first] + 1, place[fold.last] + 1, fold.rows)
                done = fold.last
            else:
                needed.add((fold.stage, fold.routine))
        for fold in (each for each in self.declarations if (each.stage, each.routine) not in needed):
            edits.replace(place[fold.first] + 1, place[fold.last] + 1, ())
        return edits.apply(edited.rows).rows


def unfold(hinted: Hinted, paths: Container[str], spared: Container[int]) -> Unfolded:
    """Unfolds the routines with these paths, but for the parallel regions on the `spared` lines.

    `hinted.source` becomes the result.
    """
    original, made = hinted.source, Unfolded()
    stages: list[Callable[[Routine, Stage], None]] = [
        lambda routine, stage: made.private.update(take_threads_off(routine, stage, spared)),
        write_as_plain_loops,
        split_lines,
        lambda routine, stage: take_reductions_out(routine, stage, "reductions" in hinted.of(routine)),
        add_temporaries,
        write_as_loops,
    ]
    for number, work in enumerate(stages):
        stage = Stage(hinted.source)
        for routine in (each for each in stage.source.routines if each.unit.path in paths):
            work(routine, stage)
        _drop(stage, {x: "its lines hold several statements" for x in stage.replaced if _cuts(x, made.folds)})
        while stage.replaced and (wrong := _faulty(stage, original)):
            _drop(stage, wrong, "changed-statement")
        hinted.source = _applied(stage, number, made)
    made.folds.sort(key=lambda each: (each.first, each.stage))
    return made


def _cuts(span: Span, folds: list[Fold]) -> bool:
    """Whether the span holds an end of an earlier fold, and is not inside it."""
    first, last = span
    return any(x.first <= last and first <= x.last and not x.first <= first <= last <= x.last for x in folds)


def _drop(stage: Stage, reasons: dict[Span, str], check: str = "") -> None:
    for (first, last), why in reasons.items():
        del stage.replaced[first, last]
        stage.refusals |= {line: Refusal(why, 0, check) for line in range(first, last + 1)}


def _routine_at(line: int, source: Source) -> Routine:
    return next(x for x in source.routines if x.unit.lines and x.unit.line <= line <= x.unit.lines[-1].number)


def _declarations(stage: Stage) -> dict[Routine, list[Row]]:
    source = stage.source
    rewritten = {_routine_at(first, source) for first, _ in stage.replaced} if stage.declared else set()
    return {
        routine: [
            row
            for declaration, names in declared.items()
            for row in source.written(f"{declaration} :: {', '.join(sorted(names))}", source.declarations_like(routine))
        ]
        for routine, declared in stage.declared.items()
        if routine in rewritten
    }


def _edited(stage: Stage) -> Edited:
    edits = Edits()
    for routine, rows in _declarations(stage).items():
        edits.before(stage.source.place_to_declare(routine), rows)
    for (first, last), rows in stage.replaced.items():
        edits.replace(first, last, rows)
    return edits.apply(stage.source.rows)


def _faulty(stage: Stage, original: Source) -> dict[Span, str]:
    edited, wrong = _edited(stage), dict[Span, str]()
    text, paths = text_of(edited.rows), {_routine_at(first, stage.source).unit.path for first, _ in stage.replaced}
    for finding in verify_rewrites(text, original.text, original.fixed_form, original.build, original.file, paths):
        line = edited.old[finding.line - 1]
        covering = [span for span in stage.replaced if span[0] <= line <= span[1]]
        wrong |= dict.fromkeys(covering or stage.replaced, finding.message)
    return wrong


def _applied(stage: Stage, number: int, made: Unfolded) -> Source:
    """The stage's result. Its folds join those in `made`, which are moved to their new lines."""
    source, edited = stage.source, _edited(stage)
    declared = []
    for routine, rows in _declarations(stage).items():
        first = edited.old.index(source.place_to_declare(routine)) + 1
        declared.append(Fold(first, first + len(rows) - 1, (), number, routine.unit.path))
    skipped = {line for fold in declared for line in range(fold.first, fold.last + 1)}

    def start(line: int) -> int:
        found = bisect_left(edited.old, line) + 1
        while found in skipped:
            found += 1
        return found

    def moved(fold: Fold) -> Fold:
        return replace(fold, first=start(fold.first), last=bisect_right(edited.old, fold.last))

    own = (
        Fold(first, last, tuple(source.rows[first - 1 : last]), number, _routine_at(first, source).unit.path, first)
        for first, last in stage.replaced
    )
    made.folds = list(map(moved, (*made.folds, *own)))
    made.declarations = [*map(moved, made.declarations), *declared]
    made.refusals = {start(line): Refusal(why.reason, 0, why.check) for line, why in stage.refusals.items()}
    return source.rewritten(edited.rows) if stage.replaced else source
