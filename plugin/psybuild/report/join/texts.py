"""A compiled file's loops, and the mapping from a line in a compiler's output to a statement."""

from bisect import bisect_right
from functools import cached_property

from psybuild.fortran.lexing.joining import PREPROCESSOR
from psybuild.records.origins import Place
from psybuild.report.code.loop import Loop
from psybuild.report.code.loop_forest import LoopForest
from psybuild.report.code.statements import is_code
from psybuild.report.model import Call
from psybuild.report.units import CompiledFile, Unit, View
from psybuild.toolchain.flags import is_fixed_form


def written_forest(unit: Unit) -> LoopForest:
    return LoopForest(unit.written(), unit.is_fixed)


class CompiledText:
    def __init__(self, listing: CompiledFile, written: LoopForest) -> None:
        self.listing = listing
        self.forest = LoopForest(listing.lines(), is_fixed_form(listing.path)) if listing.unit.record else written
        self.calls: dict[int | None, dict[str, Call]] = {}  # by statement and callee

    def place(self, index: int) -> Place | None:
        """Where a statement was written."""
        return self.listing.origin(self.forest.statements[index].number)

    def line(self, loop: Loop) -> int:
        return self.forest.statements[loop.start].number

    def index(self, view: View, line: int) -> int | None:
        return self.index_of(Place(view.written, line)) if view.written else self.forest.index_at(line)

    def index_of(self, place: Place) -> int | None:
        """The index of the statement that an original line became: of several, the innermost loop, else the first."""
        lines, indices = self._by_place.get(place.file, ([], []))
        at = bisect_right(lines, place.line)
        return indices[at - 1] if at else None

    def around(self, index: int) -> list[Loop]:
        """The loops that a statement opens or is inside, innermost first."""
        loop = self.forest.loops.get(index) or self.forest.innermost(index)
        return [loop, *loop.ancestors()] if loop else []

    @cached_property
    def _by_place(self) -> dict[str, tuple[list[int], list[int]]]:
        chosen: dict[Place, int] = {}
        for index, statement in enumerate(self.forest.statements):
            place = self.place(index)
            if place and statement.source.kind != PREPROCESSOR:
                code = index if is_code(statement) else self.forest.index_at(statement.number)
                if code is not None and (place not in chosen or index in self.forest.loops):
                    chosen[place] = code
        by_file: dict[str, tuple[list[int], list[int]]] = {}
        for place in sorted(chosen, key=lambda each: each.line):
            lines, indices = by_file.setdefault(place.file, ([], []))
            lines.append(place.line)
            indices.append(chosen[place])
        return by_file
