"""Puts the tree of an edit together, from old nodes and new ones."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from psybuild.fortran.lexing.encoding import without_byte_order_mark
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.tree import Node, Tree
from psybuild.transform.result import Result
from psybuild.transform.source import Source
from psybuild.transform.storage import StorageMap


class Places:
    """A tree's nodes, with statements that share a row set apart wherever a change falls between them."""

    def __init__(self, tree: Tree, before: Collection[Line], after: Collection[Line]) -> None:
        self._tree = tree
        # The nodes before the first change, which are often most of a file, need no place.
        start = min((tree.index_of(x.number) for x in (*before, *after)), default=len(tree.nodes))
        self.untouched = tree.nodes[:start]
        shared = {tree.index_of(x.number) for x in before if not tree.node_at(x.number).starts_with(x)}
        shared |= {tree.index_of(x.number) for x in after if not tree.node_at(x.number).ends_with(x)}
        self.nodes: list[tuple[Node, Sequence[int]]] = []  # each with the old row of each of its rows
        self._starts: dict[int, int] = {}  # for each of the tree's nodes, its first position among those
        self._parts: dict[tuple[int, int], int] = {}  # by a line's row and key, its position if it was set apart
        for at, node in enumerate(tree.nodes[start:], start):
            self._starts[at] = len(self.nodes)
            if at in shared:
                self._set_apart(node)
            else:
                self.nodes.append((node, range(node.first, node.last + 1)))

    def _set_apart(self, node: Node) -> None:
        lines = iter(node.lines)
        for part in self._tree.separated(node):
            row = node.first
            if part.lines:
                line = next(lines)
                row = line.number
                self._parts[row, line.key] = len(self.nodes)
            self.nodes.append((part, [row] * len(part.rows)))

    def position(self, line: Line) -> int:
        return self._parts.get((line.number, line.key), self.position_of_row(line.number))

    def position_of_row(self, row: int) -> int:
        return self._starts[self._tree.index_of(row)]

    def by_position(self, placed: Mapping[Line, list[Node]]) -> dict[int, list[Node]]:
        found: dict[int, list[Node]] = {}
        for line, nodes in placed.items():
            found.setdefault(self.position(line), []).extend(nodes)
        return found


class Assembly:
    def __init__(self, original: Source, untouched: Sequence[Node]) -> None:
        """It starts with the `untouched` nodes, which are the first of the original's."""
        self._original = original
        self._nodes = list(untouched)
        self._old_rows = list(range(1, untouched[-1].last + 1)) if untouched else []
        self._added: set[int] = set()
        self._declared: set[int] = set()

    def keep(self, node: Node, old_rows: Iterable[int]) -> None:
        if self._nodes and self._nodes[-1].rows[-1][-1] not in "\r\n":
            self._end_last_row()
        if self._nodes and node.first == 1 and (bare := without_byte_order_mark(node.rows[0])) != node.rows[0]:
            node = node._replace(rows=(bare, *node.rows[1:]))  # the mark may stand only at the very start
        self._nodes.append(node)
        self._old_rows += old_rows

    def add(self, nodes: Iterable[Node], beside: int, are_declarations: bool = False) -> None:
        for node in nodes:
            first = len(self._old_rows) + 1
            self.keep(node, [beside] * len(node.rows))
            rows = range(first, first + len(node.rows))
            self._added.update(rows)
            if are_declarations:
                self._declared.update(rows)

    def _end_last_row(self) -> None:
        """A file's last row may have no line ending, or have the old mark for the end of a file."""
        *rows, last = self._nodes[-1].rows
        ended = last.rstrip("\x1a") + self._original.tree.newline
        self._nodes[-1] = self._nodes[-1]._replace(rows=(*rows, ended))

    def result(self, storage: StorageMap) -> Result:
        tree = Tree(self._nodes, self._original.fixed_form)
        return Result(self._original, tree, storage, self._old_rows, frozenset(self._added), frozenset(self._declared))
