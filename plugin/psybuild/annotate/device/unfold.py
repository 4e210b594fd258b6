"""Unfolds a file so that lines can go anywhere: each statement on lines of its own, and array assignments as loops.

Where nothing is added in the end, the text is folded back to the lines that the user wrote.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import groupby

from psybuild.annotate.document import Edited, Edits, Row, text_of
from psybuild.annotate.elements import WIDE, Elements, elements_of
from psybuild.annotate.hinted import MADE, Hinted
from psybuild.annotate.ledger import Refusal
from psybuild.annotate.obstacles import check_place
from psybuild.annotate.source import Loop, Routine, Source
from psybuild.annotate.writing import Unwritable, outside_literals
from psybuild.fortran import statements as s
from psybuild.fortran.keywords import kind_of
from psybuild.fortran.source import Line
from psybuild.fortran.text import Malformed, closing
from psybuild.program.flow import jump_targets
from psybuild.verify.api import verify_rewrites

_LITERAL = re.compile(r"""'[^']*'|"[^"]*\"""")


@dataclass(frozen=True)
class Fold:
    """A range of unfolded lines, and the original rows that it can be folded back to."""

    first: int  # lines of the unfolded text
    last: int
    rows: tuple[Row, ...]  # what they stand for
    is_expanded_assignment: bool = False


@dataclass
class Unfolded:
    folds: list[Fold]  # each before those inside it
    declarations: list[tuple[Fold, Routine]]  # of the loops' counters
    refusals: dict[int, Refusal]  # by the line of an array assignment that stays as it is

    def is_expanded_assignment(self, line: int) -> bool:
        return any(each.is_expanded_assignment and each.first <= line <= each.last for each in self.folds)

    def folded(self, edited: Edited, kept: Container[int]) -> list[Row]:
        """The edited rows, with untouched ranges folded back. `kept` are the lines of kernels, which stay as loops."""
        place = {line: at for at, line in enumerate(edited.old) if at + 1 not in edited.added}

        def is_intact(fold: Fold) -> bool:
            lines = range(fold.first, fold.last + 1)
            together = all(line in place for line in lines) and place[fold.last] - place[fold.first] == len(lines) - 1
            return together and not any(line in kept for each in inside(fold) for line in (each.first, each.last))

        def inside(fold: Fold) -> Iterator[Fold]:
            return (
                each for each in self.folds if each.is_expanded_assignment and fold.first <= each.first <= fold.last
            )

        edits, done, open_loops = Edits(), 0, list[int]()
        for fold in (each for each in self.folds if each.first > done):
            if is_intact(fold):
                edits.replace(place[fold.first] + 1, place[fold.last] + 1, fold.rows)
                done = fold.last
            elif fold.is_expanded_assignment:
                open_loops.append(fold.first)
        for fold, routine in self.declarations:
            if not any(routine.unit.lines[0].number <= line <= routine.unit.lines[-1].number for line in open_loops):
                edits.replace(place[fold.first] + 1, place[fold.last] + 1, ())
        return edits.apply(edited.rows).rows


def unfold(hinted: Hinted, paths: Container[str]) -> Unfolded:
    """Unfolds the routines with these paths. `hinted.source` becomes the result."""
    source = hinted.source
    splits = dict(
        each for routine in source.routines if routine.unit.path in paths for each in _splits(routine, source)
    )
    while splits and (wrong := _faulty(source, splits, {})):
        splits = {span: rows for span, rows in splits.items() if span not in wrong}
    edited = _edits(splits, {}, source).apply(source.rows)
    outer = [Fold(*_span(edited, first, last), tuple(source.rows[first - 1 : last])) for first, last in splits]
    source = source.rewritten(edited.rows) if splits else source
    nests, counters, refusals = _nests(source, paths)
    while nests and (wrong := _faulty(source, nests, counters)):
        refusals |= {first: Refusal(why, first, "changed-statement") for (first, _), why in wrong.items()}
        nests = {span: rows for span, rows in nests.items() if span not in wrong}
    edited = _edits(nests, counters if nests else {}, source).apply(source.rows)
    hinted.source = result = source.rewritten(edited.rows) if nests else source
    declared = []
    for routine, rows in counters.items() if nests else ():
        first = edited.old.index(source.place_to_declare(routine)) + 1
        now = next(each for each in result.routines if each.unit.path == routine.unit.path)
        declared.append((Fold(first, first + len(rows) - 1, ()), now))
    skipped = {line for fold, _ in declared for line in range(fold.first, fold.last + 1)}
    folds = [Fold(*_span(edited, each.first, each.last, skipped), each.rows) for each in outer]
    folds += [Fold(*_span(edited, *span, skipped), tuple(source.rows[span[0] - 1 : span[1]]), True) for span in nests]
    moved = {_span(edited, line, line, skipped)[0]: Refusal(why.reason, 0, why.check) for line, why in refusals.items()}
    return Unfolded(sorted(folds, key=lambda each: (each.first, each.is_expanded_assignment)), declared, moved)


Replaced = dict[tuple[int, int], list[Row]]


def _span(edited: Edited, first: int, last: int, skipped: Container[int] = ()) -> tuple[int, int]:
    start = bisect_left(edited.old, first) + 1
    while start in skipped:
        start += 1
    return start, bisect_right(edited.old, last)


def _edits(replaced: Replaced, counters: dict[Routine, list[Row]], source: Source) -> Edits:
    edits = Edits()
    for routine, rows in counters.items():
        edits.before(source.place_to_declare(routine), rows)
    for (first, last), rows in replaced.items():
        edits.replace(first, last, rows)
    return edits


def _faulty(source: Source, replaced: Replaced, counters: dict[Routine, list[Row]]) -> dict[tuple[int, int], str]:
    edited, wrong = _edits(replaced, counters, source).apply(source.rows), dict[tuple[int, int], str]()
    for finding in verify_rewrites(text_of(edited.rows), source.text, source.fixed_form, source.build, source.file):
        line = edited.old[finding.line - 1]
        covering = [span for span in replaced if span[0] <= line <= span[1]]
        wrong |= dict.fromkeys(covering or replaced, finding.message)
    return wrong


def _splits(routine: Routine, source: Source) -> Iterator[tuple[tuple[int, int], list[Row]]]:
    lines, starts = routine.unit.lines, list[int]()
    ends = {label for line in lines for label in re.findall(r"^do0*(\d+)", line.text)}
    targets = jump_targets(routine.scope) - ends
    for line in lines:
        starts.append(line.number if line.source.leads or not starts else starts[-1])
    for _, pairs in groupby(zip(starts, lines, strict=True), key=lambda pair: pair[0]):
        group = [line for _, line in pairs]
        plain = all(x.text and x.source.first and not x.conditional and x.label not in ends for x in group)
        if not (plain and group[0].source.leads and group[-1].source.trails):
            continue
        try:
            pieces = [piece for line in group for piece in _pieces(line, targets)]
            first, tag = group[0].source.first, source.rows[group[0].source.first - 1].tag
            rows = [row for label, text, deeper in pieces for row in source.written(text, first, "", label, deeper)]
        except (Unwritable, Malformed):
            continue
        if pieces[1:]:
            yield (first, group[-1].source.last), [row._replace(tag=tag) for row in rows]


def _pieces(line: Line, targets: set[str]) -> list[tuple[str, str, int]]:
    """The statements that a line splits into, each as its label, its text and its depth of indentation."""
    text, kind = outside_literals(line.source.text, r"\s+", " ").lstrip("0123456789 "), kind_of(line.text)
    apart = line.label in targets and line.text != "continue" and not kind.startswith(("end", "else", "case"))
    head, label = ([(line.label, "continue", 0)], "") if apart else ([], line.label)
    if kind != "if" or re.search(r"\)\d+,\d+,\d+$", line.text):
        return [*head, (label, text or "continue", 0)]
    end = closing(_LITERAL.sub(lambda found: " " * len(found[0]), text), text.index("(")) + 1
    return [*head, (label, f"{text[:end]} then", 0), ("", text[end:].strip(), 1), ("", "end if", 0)]


def _nests(source: Source, paths: Container[str]) -> tuple[Replaced, dict[Routine, list[Row]], dict[int, Refusal]]:
    nests, counters, refusals = Replaced(), {}, {}
    for routine in (each for each in source.routines if each.unit.path in paths):
        names: set[str] = set()
        for loop in (each for each in routine.loops if isinstance(each.statement, s.Assign)):
            try:
                check_place(loop)
                if loop.lines[0].label:
                    raise Refusal("it has a label")
                elements = elements_of(loop, source, wide=True)
                nests[loop.first, loop.last] = _as_loops(loop, elements, source)
                names.update(elements.counters)
            except (Refusal, Unwritable) as error:
                refusals[loop.first] = error if isinstance(error, Refusal) else Refusal("it cannot be written as loops")
        if names:
            counters[routine] = source.written(
                f"{WIDE} :: {', '.join(sorted(names))}", source.declarations_like(routine)
            )
    return nests, counters, refusals


def _as_loops(loop: Loop, elements: Elements, source: Source) -> list[Row]:
    """The rows of an array assignment as loops. If it may allocate its target, the original stays for that case."""

    def code(text: str, deeper: int = 0) -> list[Row]:
        return [row._replace(tag=MADE) for row in source.written(text, loop.first, deeper=deeper)]

    start, depth = int(bool(elements.unallocated)), len(elements.headers)
    rows = [row for n, header in enumerate(elements.headers) for row in code(header, start + n)]
    rows += code(elements.assignment, start + depth)
    rows += [row for n in reversed(range(depth)) for row in code("end do", start + n)]
    if not elements.unallocated:
        return rows
    own = code(outside_literals(loop.lines[0].source.text, r"\s+", " ").strip(), 1)
    opening = [*code(f"if ({elements.unallocated}) then"), *own]
    if not elements.same_shape:
        return [*opening, *code("else"), *rows, *code("end if")]
    return [*opening, *code(f"else if ({elements.same_shape}) then"), *rows, *code("else"), *own, *code("end if")]
