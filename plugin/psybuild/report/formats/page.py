"""What the HTML page of one file shows."""

import os
from collections import defaultdict
from dataclasses import dataclass, field

from markupsafe import Markup

from psybuild.report.formats.side_by_side import Row, highlight, rows, script_change
from psybuild.report.model import File, Loop
from psybuild.report.sources import Sources
from psybuild.report.units import Listing, Unit

Card = tuple[int, Loop]  # with its number in the file


@dataclass
class Pane:
    """The original, beside one generated file if there is one."""

    name: str = ""
    prefix: str = "G"  # of its lines' anchors
    code: list[Markup] = field(default_factory=list)
    origins: list[int] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    cards: dict[int, list[Card]] = field(default_factory=lambda: defaultdict(list))  # by the row that they follow
    kernels: dict[int, list[Card]] = field(default_factory=lambda: defaultdict(list))  # by the row of their invoke
    added: set[int] = field(default_factory=set)
    hunks: list[tuple[str, str]] | None = None  # None when there is no pass without the script to compare with
    is_layer: bool = False


@dataclass
class Page:
    original: list[Markup]
    panes: list[Pane]
    unplaced: list[Card]  # loops in included files
    blamed: set[int]
    is_preprocessed: bool  # the source itself is not on this machine


def page(file: File, sources: Sources, plain: str | None) -> Page:
    """`plain` is the directory of the same build with no scripts."""
    unit = sources.unit(file)
    lines = sources.lines(unit.path)
    is_preprocessed = not lines and bool(unit.record) and file.readable
    if is_preprocessed:
        lines = _from_preprocessed(unit)
    listings = unit.listings if unit.record and file.readable else []
    panes = [_pane(listing, sources, len(lines), plain) for listing in listings]
    panes = panes or [Pane(rows=[Row(line, 0) for line in range(1, len(lines) + 1)])]
    by_left = {row.left: index for index, row in enumerate(panes[0].rows)}
    by_right = {row.right: index for index, row in enumerate(panes[-1].rows)}
    unplaced = []
    for card in enumerate(file.loops):
        loop = card[1]
        if loop.kind == "kernel" and loop.generated[0].line in by_right:
            panes[-1].cards[by_right[loop.generated[0].line]].append(card)
            panes[0].kernels[by_left.get(loop.end_line, -1) if loop.place.file == file.source else -1].append(card)
        elif loop.place.file == file.source and loop.place.line in by_left:
            panes[0].cards[by_left[loop.place.line]].append(card)
        else:
            unplaced.append(card)
    blames = [loop.vector.blame.place for loop in file.loops if loop.vector.blame]
    blamed = {place.line for place in blames if place.file == file.source}
    return Page(highlight(lines, unit.is_fixed), panes, unplaced, blamed, is_preprocessed)


def _pane(listing: Listing, sources: Sources, count: int, plain: str | None) -> Pane:
    unit, lines = listing.unit, sources.lines(listing.path)
    places = (listing.origin(line) for line in range(1, len(lines) + 1))
    pane = Pane(listing.name, code=highlight(lines), is_layer=listing.is_psy_layer)
    pane.origins = [place.line if place and place.file == unit.name else 0 for place in places]
    if pane.is_layer:
        pane.prefix = "P"
        pane.rows = [Row(0, line) for line in range(1, len(lines) + 1)]
    else:
        pane.rows = list(rows(count, lines, pane.origins))
    if plain and (without := sources.lines(os.path.join(plain, os.path.relpath(listing.path, unit.out)))):
        pane.added, pane.hunks = script_change(without, lines)
    return pane


def _from_preprocessed(unit: Unit) -> list[str]:
    places = ((unit.origins.place(number), line) for number, line in enumerate(unit.written(), 1))
    own = {place.line: line for place, line in places if place and place.file == unit.name}
    return [own.get(number, "") for number in range(1, max(own, default=0) + 1)]
