"""What a transformation returns: the new tree, where each old node went, and where storage lives now."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from psybuild.fortran.lexing.source import Line
from psybuild.fortran.tree import Node, Tree
from psybuild.transform.source import Source
from psybuild.transform.storage import StorageMap


@dataclass(frozen=True)
class Result:
    original: Source
    tree: Tree
    storage: StorageMap
    old_rows: list[int]  # for each row, the row of the original that it was, or was added beside
    added: frozenset[int]  # the rows that are new. Those of a statement that was only laid out anew are not
    declared: frozenset[int]  # those of them that declare or import something

    def source(self) -> Source:
        """The new tree with its routines and loops, for the next transformation."""
        return Source(self.tree, self.original.build, self.original.file)

    def successors(self, line: Line) -> list[Line]:
        """What an old line became: itself, its rewritten forms, or nothing."""
        return [each for each in self.tree.lines if each.key == line.key]

    def old_row(self, row: int) -> int:
        """The original's row for one of the new tree; 0 if there is no such row."""
        return self.old_rows[row - 1] if 0 < row <= len(self.old_rows) else 0

    def new_rows(self, first: int, last: int) -> tuple[int, int]:
        """The first and last row of what stands for these rows of the original."""
        start = bisect_left(self.old_rows, first) + 1
        while start in self.declared:
            start += 1
        return start, bisect_right(self.old_rows, last)

    def new_nodes(self, first: int, last: int) -> tuple[Node, ...]:
        return self.tree.nodes_between(*self.new_rows(first, last))
