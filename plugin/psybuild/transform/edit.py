"""A change to one tree, stated on its lines. Changes to the same tree can be combined, and applied at once."""

from collections.abc import Iterable
from typing import NamedTuple

from psybuild.fortran.layout import CONDITIONAL
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node
from psybuild.transform.assembly import Assembly, Places
from psybuild.transform.result import Result
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source
from psybuild.transform.storage import Inlined, Relocation

Placed = dict[Line, list[Node]]


class _Declaration(NamedTuple):
    routine: Routine
    text: str  # whole statements, or the type that some variables share
    sentinel: str
    is_use: bool = False


class Edit:
    """Nodes for one place stay in the order in which they were given.

    A place may be in the middle of a row, whose statements then get rows of their own. A method raises Unwritable if
    there can be no node where it is asked to put one.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.storage: list[Relocation | Inlined] = []
        self._before: Placed = {}
        self._after: Placed = {}
        self._removed: list[tuple[Line, Line]] = []
        self._removed_comments: list[int] = []  # a row of each
        self._declarations: dict[_Declaration, set[str]] = {}  # with the variables of each type
        self._appended: list[Node] = []

    def before(self, line: Line, *nodes: Node) -> None:
        if nodes:
            self._need(self.source.tree.has_room_before(line))
            self._before.setdefault(line, []).extend(nodes)

    def after(self, line: Line, *nodes: Node) -> None:
        if nodes:
            self._need(self.source.tree.has_room_after(line))
            self._after.setdefault(line, []).extend(nodes)

    def replace(self, first: Line, last: Line, *nodes: Node) -> None:
        """Puts the nodes in place of these lines and all between them, comments too."""
        self._need(self.source.tree.has_room_before(first) and self.source.tree.has_room_after(last))
        self._removed.append((first, last))
        self.before(first, *nodes)

    def remove(self, line: Line) -> None:
        self.replace(line, line)

    def take(self, first: Line, last: Line) -> list[Node]:
        """Removes these lines, with the comments among and above them, and returns their nodes to be put elsewhere."""
        tree = self.source.tree
        self.replace(first, last)
        places = Places(tree, [first], [last])
        nodes = [node for node, _ in places.nodes[places.position(first) : places.position(last) + 1]]
        above = tree.node_at(first.number - 1)
        if first.number > 1 and first.source.leads and not above.lines:
            self._removed_comments.append(above.first)
            nodes.insert(0, above)
        return nodes

    def rewrite(self, line: Line, statement: Syntax) -> None:
        """Gives a statement other words. It keeps its label, its sentinel and its hints."""
        sentinel = CONDITIONAL if line.conditional else ""
        node = self.source.tree.new_node(statement.text, line.number, sentinel, line.label)
        self.replace(line, line, node.succeeding(line))

    def append(self, *nodes: Node) -> None:
        """Adds nodes at the end of the file."""
        self._appended += nodes

    def add_variables(self, routine: Routine, type: str, names: Iterable[str], sentinel: str = "") -> None:
        """Declares variables, which may have shapes, as in `w(:,:)`. All those of one type share a statement."""
        if names := set(names):
            self._declare(_Declaration(routine, type, sentinel)).update(names)

    def declare(self, routine: Routine, text: str, sentinel: str = "") -> None:
        """Ends the routine's declarations with these, one a line. The same text is added only once."""
        self._declare(_Declaration(routine, text, sentinel))

    def use(self, routine: Routine, text: str) -> None:
        self._need(self.source.tree.has_room_before(self.source.first_line_in(routine)))
        self._declarations.setdefault(_Declaration(routine, text, "", is_use=True), set())

    def _declare(self, declaration: _Declaration) -> set[str]:
        self._need(self.source.place_to_declare(declaration.routine) is not None)
        return self._declarations.setdefault(declaration, set())

    def _need(self, has_room: bool) -> None:
        if not has_room:
            raise Unwritable

    def include(self, other: "Edit") -> None:
        """Takes in another edit. At each place, its nodes come after these."""
        self._merge(other)
        for line, nodes in other._after.items():
            self._after.setdefault(line, []).extend(nodes)

    def nest(self, inner: "Edit") -> None:
        """Takes in another edit. Where both put nodes round the same statements, its nodes are inside these."""
        self._merge(inner)
        for line, nodes in inner._after.items():
            self._after[line] = [*nodes, *self._after.get(line, ())]

    def _merge(self, other: "Edit") -> None:
        assert other.source.tree is self.source.tree, "the edits are of different trees"
        for line, nodes in other._before.items():
            self._before.setdefault(line, []).extend(nodes)
        for declaration, names in other._declarations.items():
            self._declarations.setdefault(declaration, set()).update(names)
        self._removed += other._removed
        self._removed_comments += other._removed_comments
        self._appended += other._appended
        self.storage += other.storage

    def added_before(self, line: Line) -> list[Node]:
        return self._before.get(line, [])

    def added_after(self, line: Line) -> list[Node]:
        return self._after.get(line, [])

    @property
    def first_row(self) -> int:
        """The first row of a statement that it changes, or adds nodes beside."""
        removed = [first for first, _ in self._removed]
        return min(line.number for line in (*self._before, *self._after, *removed))

    def adds_within(self, first: int, last: int) -> bool:
        """Whether any node is added between these two rows."""
        is_before = any(first < line.number <= last for line in self._before)
        return is_before or any(first <= line.source.last < last for line in self._after)

    def apply(self) -> Result:
        tree = self.source.tree
        declarations = self._declaration_nodes()
        opened = {*declarations, *self._before, *(first for first, _ in self._removed)}
        closed = {*self._after, *(last for _, last in self._removed)}
        if not (opened or closed or self._appended):
            rows = list(range(1, len(tree.rows) + 1))
            return Result(self.source, tree, tuple(self.storage), rows, frozenset(), frozenset())
        places = Places(tree, opened, closed)
        declared, before, after = map(places.by_position, (declarations, self._before, self._after))
        removed = {places.position_of_row(row) for row in self._removed_comments}
        for first, last in self._removed:
            removed.update(range(places.position(first), places.position(last) + 1))

        made = Assembly(self.source, places.untouched)
        for at, (node, old_rows) in enumerate(places.nodes):
            made.add(declared.get(at, ()), old_rows[0], are_declarations=True)
            made.add(before.get(at, ()), old_rows[0])
            if at not in removed:
                made.keep(node, old_rows)
            made.add(after.get(at, ()), old_rows[-1])
        made.add(self._appended, len(tree.rows))
        return made.result(tuple(self.storage))

    def _declaration_nodes(self) -> Placed:
        source = self.source
        placed = Placed()
        for declaration in sorted(self._declarations, key=lambda each: not each.is_use):
            routine, text, sentinel, is_use = declaration
            if names := self._declarations[declaration]:
                text = f"{text} :: {', '.join(sorted(names))}"
            line = source.first_line_in(routine) if is_use else source.place_to_declare(routine)
            assert line
            nodes = source.code(routine.like_a_declaration, *text.split("\n"), sentinel=sentinel)
            placed.setdefault(line, []).extend(nodes)
        return placed


def combined(source: Source, edits: Iterable[Edit]) -> Edit:
    """One edit that makes all of these, which must not overlap."""
    made = Edit(source)
    for each in edits:
        made.include(each)
    return made


def nested_edits(source: Source, edits: Iterable[Edit]) -> Edit:
    """One edit that makes all of these, each inside those before it."""
    made = Edit(source)
    for each in edits:
        made.nest(each)
    return made
