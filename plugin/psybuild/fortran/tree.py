"""A file as an immutable, lossless tree.

Its leaves are nodes, which hold every character of the source. Units and statements are built over their lines.
Printing a node that was read gives back its source; only a new node is laid out, in the file's own form.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from io import StringIO
from typing import NamedTuple

from psybuild.errors import UsageError
from psybuild.fortran.layout import CONDITIONAL, INDENT, indent_of, laid_out, with_single_blanks
from psybuild.fortran.lexing.joining import CODE, comments_in
from psybuild.fortran.lexing.keywords import OPENERS, kind_of
from psybuild.fortran.lexing.source import Line, read_lines
from psybuild.fortran.parsing.unit_reader import read_units
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.printer import Unwritable


class Node(NamedTuple):
    """Whole rows of source and the lines in them: usually one, none for comments, and several if they share a row."""

    rows: tuple[str, ...]  # physical lines, with their endings
    origins: Sequence[int]  # for each row, the row of the file as it was read that it is, or stands for
    lines: tuple[Line, ...] = ()
    first: int = 1  # the number of its first row

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1

    @property
    def identity(self) -> int:
        """The same for a node in every tree that holds it."""
        return id(self.rows)

    def starts_with(self, line: Line) -> bool:
        return line.source.leads and line.number == self.first

    def ends_with(self, line: Line) -> bool:
        return line.source.trails and line.source.last == self.last

    def moved_to(self, first: int) -> "Node":
        if first == self.first:
            return self
        return Node(self.rows, self.origins, tuple([line.moved(first - self.first) for line in self.lines]), first)

    def succeeding(self, line: Line) -> "Node":
        """This new node as the rewritten form of a line, so that hints and the node map follow it."""
        return self._replace(lines=tuple(replace(each, key=line.key, lowered=line.lowered) for each in self.lines))

    def standing_for(self, origin: int) -> "Node":
        return self._replace(origins=[origin] * len(self.rows))

    def lowered(self) -> "Node":
        """This new node as a part of the loops for a statement on whole arrays."""
        return self._replace(lines=tuple(replace(each, lowered=True) for each in self.lines))


class Tree:
    def __init__(self, nodes: Iterable[Node], fixed_form: bool) -> None:
        """The nodes are numbered anew, from the first row, when they are first needed."""
        self._given = nodes
        self.fixed_form = fixed_form

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        numbered = []
        first = 1
        for node in self._given:
            numbered.append(node if node.first == first else node.moved_to(first))
            first += len(node.rows)
        self._given = ()
        return tuple(numbered)

    @cached_property
    def lines(self) -> tuple[Line, ...]:
        return tuple([line for node in self.nodes for line in node.lines])

    @cached_property
    def units(self) -> list[Unit]:
        """Raises UsageError if the lines do not nest."""
        return read_units(list(self.lines))

    @cached_property
    def rows(self) -> list[str]:
        return [row for node in self.nodes for row in node.rows]

    @cached_property
    def origins(self) -> Sequence[int]:
        return tuple([origin for node in self.nodes for origin in node.origins])

    @cached_property
    def newline(self) -> str:
        first = self.rows[0] if self.rows else ""
        return first[len(first.rstrip("\r\n")) :] or "\n"

    def index_of(self, row: int) -> int:
        """The position among the nodes of the one that holds this row."""
        return bisect_right(self.nodes, row, key=lambda node: node.first) - 1

    def node_at(self, row: int) -> Node:
        return self.nodes[self.index_of(row)]

    def nodes_between(self, first: int, last: int) -> tuple[Node, ...]:
        """The nodes that hold these rows."""
        return self.nodes[self.index_of(first) : self.index_of(last) + 1]

    def new_node(
        self, text: str, beside: int, sentinel: str = "", label: str = "", deeper: int = 0, stands_for: int = 0
    ) -> Node:
        """A statement or directive that is indented like the row `beside`, and stands for it or for `stands_for`.

        Its line is read from its rows, so a tree holds just what a reader would find in its printed text.
        """
        indent = indent_of(self.rows[beside - 1], self.fixed_form) + INDENT * deeper
        rows, lines = _laid_out_and_read(text, self.fixed_form, indent, sentinel, label, self.newline)
        origin = self.origins[(stands_for or beside) - 1]
        return Node(tuple(rows), [origin] * len(rows), tuple([line.anew() for line in lines]))

    def verbatim(self, rows: Iterable[str], origin: int) -> list[Node]:
        """Nodes for whole rows that are already in the file's form. Raises UsageError if they cannot be read."""
        text = "".join(row + self.newline for row in rows)
        return [node.standing_for(origin) for node in read_tree(text, self.fixed_form).nodes]

    def separated(self, node: Node) -> list[Node]:
        """The statements that share a node's rows, each on rows of its own, after the comments among them."""
        if any(line.source.kind != CODE or line.source.hollerith for line in node.lines):
            raise Unwritable
        made = []
        for at, comment in comments_in(node.rows, self.fixed_form):
            made.append(Node((comment + self.newline,), [node.origins[at]]))
        for line, depth in zip(node.lines, _depths(node.lines), strict=True):
            sentinel = CONDITIONAL if line.conditional else ""
            text = with_single_blanks(line.source.text).lstrip("0123456789 ") or "continue"
            made.append(self.new_node(text, node.first, sentinel, line.label, depth, line.number).succeeding(line))
        return made

    def has_room_before(self, line: Line) -> bool:
        """Whether a node can go just before the line, if need be by separating the statements of its row."""
        node = self.node_at(line.number)
        return node.starts_with(line) or self._is_separable(node)

    def has_room_after(self, line: Line) -> bool:
        node = self.node_at(line.number)
        return node.ends_with(line) or self._is_separable(node)

    def _is_separable(self, node: Node) -> bool:
        try:
            self.separated(node)
        except Unwritable:
            return False
        return True


@lru_cache(maxsize=20_000)  # each round of proposals writes most of the lines of the last
def _laid_out_and_read(
    text: str, fixed_form: bool, indent: int, sentinel: str, label: str, newline: str
) -> tuple[list[str], list[Line]]:
    rows = [row + newline for row in laid_out(text, fixed_form, indent, sentinel, label)]
    try:
        return rows, read_lines("".join(rows), fixed_form)
    except UsageError:
        raise Unwritable from None


def read_tree(text: str, fixed_form: bool) -> Tree:
    """Raises UsageError, with the line, for text that is not Fortran."""
    rows = StringIO(text, newline="").readlines()
    return _tree_of(rows, tuple(read_lines(text, fixed_form)), range(1, len(rows) + 1), fixed_form)


def _tree_of(rows: list[str], lines: tuple[Line, ...], origins: Sequence[int], fixed_form: bool) -> Tree:
    tree = Tree(_nodes(rows, lines, origins), fixed_form)
    # With these, a tree that is never changed needs no nodes.
    tree.rows = rows
    tree.lines = lines
    tree.origins = origins
    return tree


def print_tree(tree: Tree) -> str:
    return "".join(tree.rows)


def read_back(tree: Tree) -> Tree:
    """The tree of the printed text, which is what a compiler is given. It must have the same lines."""
    again = read_tree(print_tree(tree), tree.fixed_form)
    assert [x.source for x in again.lines] == [x.source for x in tree.lines], "the printed text is not its tree"
    return _tree_of(again.rows, again.lines, tree.origins, tree.fixed_form)


def _depths(lines: Sequence[Line]) -> Iterator[int]:
    """How deep each line is in the constructs that those before it open."""
    depth = 0
    for kind in (kind_of(line.text) for line in lines):
        if kind in OPENERS.values():
            depth = max(depth - 1, 0)
        yield max(depth - 1, 0) if kind.startswith(("else", "case")) else depth
        depth += kind in OPENERS


def _nodes(rows: list[str], lines: Sequence[Line], origins: Sequence[int]) -> Iterator[Node]:
    def node(first: int, last: int, held: Sequence[Line] = ()) -> Node:
        return Node(tuple(rows[first - 1 : last]), origins[first - 1 : last], tuple(held), first)

    done = 0
    for held, last in _sharing_rows(lines):
        first = held[0].number
        if first > done + 1:
            yield node(done + 1, first - 1)
        yield node(first, last, held)
        done = last
    if done < len(rows):
        yield node(done + 1, len(rows))


def _sharing_rows(lines: Sequence[Line]) -> Iterator[tuple[list[Line], int]]:
    """Each run of lines whose rows overlap, with its last row."""
    run: list[Line] = []
    last = 0
    for line in lines:
        if run and line.number > last:
            yield run, last
            run = []
        run.append(line)
        last = max(last, line.source.last)
    if run:
        yield run, last
