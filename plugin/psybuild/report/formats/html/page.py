"""What the page of one file shows: its lines, with a card under each loop and each finding."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from html import escape

from markupsafe import Markup

from psybuild.records.origins import Place
from psybuild.report import wording
from psybuild.report.formats.html.changes import Comparer, ScriptChange
from psybuild.report.formats.html.side_by_side import Row, rows
from psybuild.report.model import File, Finding, Loop
from psybuild.report.sources import Sources
from psybuild.report.units import CompiledFile, Unit

Card = tuple[str, Loop | Finding]  # loop, finding, or kernel for a pointer from an invoke to its kernel's loop
_LONGEST = 2000  # characters shown of a line


@dataclass
class Pane:
    """A table of the original beside one generated file, or of either alone."""

    rows: list[Row]
    original: list[str] | None  # None for a PSy layer
    name: str = ""  # of the generated file
    generated: list[str] = field(default_factory=list)
    origins: list[int] = field(default_factory=list)  # of each generated line
    change: ScriptChange | None = None
    cards: dict[int, list[Card]] = field(default_factory=lambda: defaultdict(list))  # by the row that they follow
    marks: dict[tuple[str, int], str] = field(default_factory=dict)  # the class of a line, by prefix and number

    @property
    def prefix(self) -> str:
        """The prefix of the anchors of this pane's generated lines."""
        return "P" if self.original is None else "G"

    def blocks(self) -> Iterator[tuple[Markup, list[Card]]]:
        """Runs of rows as HTML, each with the cards under it. A template would be too slow for a whole model."""
        left = self._cells("L", self.original) if self.original is not None else [""]
        right = self._cells(self.prefix, self.generated, self.origins) if self.name else [""]
        markup = [f"<tr>{left[ours]}{right[theirs]}" for ours, theirs in self.rows]
        start = 0
        for end in sorted({*self.cards, len(markup) - 1}):
            yield Markup("".join(markup[start : end + 1])), self.cards.get(end, [])
            start = end + 1

    def _cells(self, prefix: str, lines: list[str], origins: Sequence[int] = ()) -> list[str]:
        """The HTML cells for each line, its number and its text, after an empty pair for line 0."""
        shown = (line if len(line) <= _LONGEST else line[:_LONGEST] + " ..." for line in lines)
        texts = escape("\n".join(shown), quote=False).split("\n")
        came_from = {number: f" data-from={origin}" for number, origin in enumerate(origins, 1) if origin}
        marks = {number: f" class={mark}" for (side, number), mark in self.marks.items() if side == prefix}
        cells = (
            f"<th id={prefix}{number}{came_from.get(number, '')}>{number}<td{marks.get(number, '')}>{text}"
            for number, text in enumerate(texts, 1)
        )
        return ["<th><td>", *cells]


@dataclass
class Page:
    panes: list[Pane]
    unplaced: list[Card]  # cards for lines in included files, or for no line
    is_preprocessed: bool  # the preprocessed text is shown, because the source is not on this machine
    is_fixed_form: bool
    line_at: Callable[[Place], str]
    script_path: Callable[[str], str | None]


def page(file: File, sources: Sources, comparer: Comparer) -> Page:
    unit = sources.unit(file)
    lines = sources.lines(unit.path)
    is_preprocessed = not lines and bool(unit.record) and file.readable
    if is_preprocessed:
        lines = _from_preprocessed(unit)
    listings = unit.listings if unit.record and file.readable else []
    panes = [_pane(each, sources, lines, comparer.change(file, each) if file.script else None) for each in listings]
    panes = panes or [Pane([Row(line, 0) for line in range(1, len(lines) + 1)], lines)]
    unplaced = _place_cards(file, panes[0], panes[-1])
    _mark_lines(file, panes)
    line_at = partial(sources.line, unit)
    script_path = partial(sources.script, unit)
    return Page(panes, unplaced, is_preprocessed, unit.is_fixed, line_at, script_path)


def _pane(listing: CompiledFile, sources: Sources, original: list[str], change: ScriptChange | None) -> Pane:
    lines = sources.lines(listing.path)
    places = (listing.origin(line) for line in range(1, len(lines) + 1))
    origins = [place.line if place and place.file == listing.unit.name else 0 for place in places]
    if listing.is_psy_layer:
        return Pane([Row(0, line) for line in range(1, len(lines) + 1)], None, listing.name, lines, origins, change)
    return Pane(list(rows(len(original), lines, origins)), original, listing.name, lines, origins, change)


def _place_cards(file: File, first: Pane, last: Pane) -> list[Card]:
    """Attach each loop's and finding's card to a row, and return the cards that have no line on this page.

    Cards about a PSy layer go on its generated lines, in the last pane.
    """
    by_left = {row.left: at for at, row in enumerate(first.rows) if row.left}
    in_layer = {row.right: at for at, row in enumerate(last.rows)} if last.original is None else {}
    unplaced: list[Card] = []

    def put(card: Card, place: Place | None, generated: Place | None) -> None:
        if generated and generated.file == last.name and generated.line in in_layer:
            last.cards[in_layer[generated.line]].append(card)
        elif place and place.file == file.source and place.line in by_left:
            first.cards[by_left[place.line]].append(card)
        elif card[0] != "kernel":
            unplaced.append(card)

    for loop in file.loops:
        put(("loop", loop), loop.place, loop.generated[0] if loop.kind == "kernel" else None)
        if loop.kind == "kernel":
            put(("kernel", loop), Place(loop.place.file, loop.end_line), None)
    for finding in file.all_findings():
        put(("finding", finding), finding.place, finding.generated)
    return unplaced


def _mark_lines(file: File, panes: list[Pane]) -> None:
    """Set the CSS class of added, blamed and faulty lines. If several apply, the last of those wins."""
    marked = [(loop.vector.blame.place, "blamed") for loop in file.loops if loop.vector.blame]
    violations = [each for each in file.all_findings() if wording.is_violation(each)]
    marked += [(each.place, "blamed") for finding in violations for each in finding.related if each.place]
    marked += [(each.place, "faulty") for each in violations if each.place]
    for pane in panes:
        pane.marks = {(pane.prefix, line): "added" for line in (pane.change.added if pane.change else ())}
        pane.marks |= {("L", place.line): mark for place, mark in marked if place.file == file.source}
        generated = (each.generated for each in violations if each.generated and each.generated.file == pane.name)
        pane.marks |= {(pane.prefix, place.line): "faulty" for place in generated}


def _from_preprocessed(unit: Unit) -> list[str]:
    places = ((unit.origins.place(number), line) for number, line in enumerate(unit.written(), 1))
    own = {place.line: line for place, line in places if place and place.file == unit.name}
    return [own.get(number, "") for number in range(1, max(own, default=0) + 1)]
