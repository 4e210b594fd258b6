"""The reader's loops and directives, indexed by statement so that a line in a compiler's output finds them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.conditionals import configurations
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.tolerant import parse_loop_nests, read_any_lines
from psybuild.fortran.parsing.unit_reader import read_units
from psybuild.fortran.parsing.units import Unit
from psybuild.program.linked.build import Texts
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.program import Program
from psybuild.report.code import directives
from psybuild.report.code.directives import Applied
from psybuild.report.code.loop import Loop, decide_parallelism
from psybuild.report.code.statements import is_array_assignment, is_code


class LoopForest:
    """The statements and loops of one text. A statement is known by its index in `statements`."""

    def __init__(self, lines: list[str], fixed: bool = False) -> None:
        self.lines = lines
        self.statements = read_any_lines(lines, fixed)  # with the directives and the preprocessor's lines
        self.loops: dict[int, Loop] = {}  # by their first statement
        self._indices = {line: index for index, line in enumerate(self.statements)}
        self._last_lines = [line.source.last for line in self.statements]
        # Where #if branches disagree, a statement has the scope and the loop that the first configuration gives it.
        self._scopes: dict[int, Scope] = {}
        self._innermost: dict[int, Loop | None] = {}
        self._regions: dict[int, tuple[Applied, ...]] = {}
        for configuration in configurations(self.statements):
            self._add_units(configuration)
        self.loops = dict(sorted(self.loops.items()))
        for loop in self.loops.values():
            loop.regions = self._regions[loop.start]
            decide_parallelism(loop)

    def index_at(self, line: int) -> int | None:
        """The statement on a line; a directive stands for the statement after it."""
        index = bisect_left(self._last_lines, line)
        if index == len(self.statements) or self.statements[index].number > line:
            return None
        while not is_code(self.statements[index]) and index + 1 < len(self.statements):
            index += 1
        return index

    def scope(self, index: int) -> Scope:
        return self._scopes.get(index) or _program([]).scope(Unit("program", "", 0))

    def innermost(self, index: int) -> Loop | None:
        """The loop that a statement is inside."""
        return self._innermost.get(index)

    def directives_at(self, index: int) -> list[Applied]:
        """The directives of the regions and loops around a statement, in source order."""
        loop = self.loops.get(index) or self.innermost(index)
        loops = (loop, *loop.ancestors()) if loop else ()
        of_loops = [each.own for each in loops if each.own]
        return sorted([*self._regions.get(index, ()), *of_loops], key=lambda each: each.line)

    def body(self, loop: Loop) -> list[Line]:
        """A loop's statements, from its `do` to its end."""
        return [each for each in self.statements[loop.start : loop.stop + 1] if is_code(each)]

    def implicit_loop(self, index: int) -> Loop:
        """The loop at a statement, added as an array loop if only the compiler's remarks reveal it."""
        if index not in self.loops:
            self._add_loop(Loop(index, index, "array", "", self.scope(index), self.innermost(index)))
        return self.loops[index]

    def _add_loop(self, loop: Loop) -> None:
        self.loops[loop.start] = loop
        if loop.parent:
            loop.parent.children.append(loop)

    def _add_units(self, configuration: list[Line]) -> None:
        units = read_units(configuration, tolerant=True)
        program = _program(units)
        numbers = [line.number for line in configuration]
        for unit in _innermost_first(units):
            scope = program.scope(unit)
            self._add_body(parse_loop_nests(unit), scope, None, (), None)
            for line in configuration[bisect_left(numbers, unit.line) : bisect_right(numbers, unit.end_line)]:
                self._scopes.setdefault(self._indices[line], scope)

    def _add_body(
        self, body: s.Body, scope: Scope, parent: Loop | None, regions: tuple[Applied, ...], own: Applied | None
    ) -> Applied | None:
        """Index some statements. `own` is a loop directive that awaits its statement; so is the result.

        One whose loop is all behind `!$` goes to the next statement: the array assignment that the loop stands in for.
        """
        unit = scope.unit
        for statement in body:
            if isinstance(statement, s.Label):
                continue
            span = unit.spans[statement]
            first = unit.lines[span[0]]
            if isinstance(statement, s.Construct):
                own = self._add_body(statement.body, scope, parent, *_inside(statement, first, regions, own))
                continue
            index = self._indices[first]
            self._note(index, scope, parent, regions)
            if isinstance(statement, s.Do):
                stop = self._last_statement(unit.lines[span[-1]])
                found = Loop(index, stop, kind_of(first.text), statement.variable, scope, parent)
                loop = self._merged(found, own)
                self._add_body(_loop_body(statement, unit), scope, loop, regions, None)
                if stop != index:
                    self._note(stop, scope, loop, regions)
            elif is_array_assignment(first, scope):
                self._merged(Loop(index, index, "array", "", scope, parent), own)
            own = None
        return own

    def _last_statement(self, last: Line) -> int:
        index = self._indices[last]
        while not is_code(self.statements[index]):
            index -= 1
        return index

    def _note(self, index: int, scope: Scope, loop: Loop | None, regions: tuple[Applied, ...]) -> None:
        self._scopes.setdefault(index, scope)
        self._innermost.setdefault(index, loop)
        known = self._regions.setdefault(index, regions)
        if known != regions:
            self._regions[index] = tuple(sorted({*known, *regions}, key=lambda each: each.line))

    def _merged(self, found: Loop, own: Applied | None) -> Loop:
        """Add a loop, unless an earlier configuration has it, and give it this configuration's directive."""
        if found.start not in self.loops:
            self._add_loop(found)
        loop = self.loops[found.start]
        if own:
            loop.own = _decisive(own, loop.own) if loop.own else own
        return loop


def _program(units: list[Unit]) -> Program:
    return Program(units, Texts().build(), "")


def _innermost_first(units: list[Unit]) -> Iterator[Unit]:
    for unit in units:
        yield from _innermost_first(list(unit.routines.values()))
        yield unit


def _loop_body(loop: s.Do, unit: Unit) -> s.Body:
    """A loop's statements. The parser makes more loops, and an `if`, of the one line of a `do concurrent`."""
    body = loop.body
    while len(body) == 1 and isinstance(body[0], s.Do | s.If) and body[0] not in unit.spans:
        body = s.nested(body[0])
    return body


def _inside(
    construct: s.Construct, opening: Line, regions: tuple[Applied, ...], own: Applied | None
) -> tuple[tuple[Applied, ...], Applied | None]:
    """The regions around a construct's statements, and the loop directive of the first of them."""
    if not (opening.directive and directives.has_work(opening.directive)):
        return regions, own
    if not opening.directive.takes_loop:
        return (*regions, Applied(construct.line, opening.directive)), own
    applied = Applied(construct.line, construct.directive if construct.body else opening.directive)
    return regions, _decisive(own, applied) if own else applied


def _decisive(first: Applied, second: Applied) -> Applied:
    """Of two directives on one loop, the one that is reported. A later `simd` must not hide the sharing."""
    return second if directives.shares_iterations(second.directive) else first
