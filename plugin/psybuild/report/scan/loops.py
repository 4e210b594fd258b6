"""The loops of a file, with their nesting, routines and directives."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field, replace

from psybuild.fortran import lenient
from psybuild.fortran.units import Unit
from psybuild.report.scan import directives, names
from psybuild.report.scan.directives import Directive
from psybuild.report.scan.names import Declared
from psybuild.report.scan.spelling import Statement, statements

# Matches a `do` statement, capturing the label that ends the loop and its first variable.
_CONTROL = re.compile(r"do(\d*),?(?:(?:concurrent\(.*?)?(\w+)=)?")


@dataclass(eq=False)
class Scope:
    routine: str = ""
    declared: dict[str, Declared] = field(default_factory=dict)
    unit: Unit | None = None


@dataclass(eq=False)
class Loop:
    start: int  # indices of its first and last statements
    stop: int
    kind: str  # do | while | concurrent | array
    variable: str
    scope: Scope
    parent: "Loop | None"
    label: int = 0
    own: Directive | None = None
    regions: tuple[Directive, ...] = ()
    parallel: str = "serial"
    collapsed: bool = False  # into its parent
    children: list["Loop"] = field(default_factory=list)

    def ancestors(self) -> list["Loop"]:
        found, loop = [], self.parent
        while loop:
            found.append(loop)
            loop = loop.parent
        return found

    def nest(self) -> list["Loop"]:
        """Itself and all the loops inside it."""
        found = [self]
        for each in found:
            found += each.children
        return found


class Scan:
    """The statements and loops of one text. A statement is known by its index in `statements`."""

    def __init__(self, lines: list[str], fixed: bool = False) -> None:
        self.lines = lines
        self.statements = list(statements(lines, fixed))
        self.loops: dict[int, Loop] = {}  # by their first statement
        self._around: list[tuple[Scope, Loop | None, tuple[Directive, ...]]] = []
        self._last_lines = [statement.last for statement in self.statements]
        reader = _Reader(self)
        for index, statement in enumerate(self.statements):
            self._around.append((reader.scopes[-1], reader.open[-1][0] if reader.open else None, (*reader.regions,)))
            reader.read(index, statement)
        reader.close(len(self.statements) - 1, 0)

    def index_at(self, line: int) -> int | None:
        """The statement on a line; a directive stands for the statement after it."""
        index = bisect_left(self._last_lines, line)
        if index == len(self.statements) or self.statements[index].first > line:
            return None
        while self.statements[index].code.startswith(("!", "#")) and index + 1 < len(self.statements):
            index += 1
        return index

    def scope(self, index: int) -> Scope:
        return self._around[index][0]

    def innermost(self, index: int) -> Loop | None:
        """The loop that a statement is inside."""
        return self._around[index][1]

    def directives_at(self, index: int) -> list[Directive]:
        """The directives of the regions and loops around a statement, in source order."""
        loop = self.loops.get(index) or self.innermost(index)
        owns = [each.own for each in (loop, *loop.ancestors()) if each.own] if loop else []
        return sorted([*self._around[index][2], *owns], key=lambda each: each.line)

    def body(self, loop: Loop) -> list[Statement]:
        return [each for each in self.statements[loop.start : loop.stop + 1] if not each.code.startswith(("!", "#"))]

    def implicit_loop(self, index: int) -> Loop:
        """The loop at a statement, added as an array loop if only the compiler's remarks reveal it."""
        if index not in self.loops:
            loop = self.loops[index] = Loop(index, index, "array", "", self.scope(index), self.innermost(index))
            if loop.parent:
                loop.parent.children.append(loop)
        return self.loops[index]


class _Reader:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.scopes = [Scope()]
        self.open: list[list[Loop]] = []  # at each depth, the loops that the branches of an #if opened there
        self.regions: list[Directive] = []
        self.pending: Directive | None = None
        self.closed: list[Loop] = []  # the loops that the previous statement closed
        self.interfaces = 0
        self.conditionals: list[list[list[list[Loop]]]] = []  # what was open at each #if and at its branches' ends

    def read(self, index: int, statement: Statement) -> None:
        code = statement.code
        if code.startswith("#"):
            return self._conditional(code)
        if code.startswith("!"):
            return self._directive(directives.of(statement))
        kind = lenient.kind(code)
        self.closed = []
        if kind in ("do", "while", "concurrent") and (control := _CONTROL.match(lenient.bare(code))):
            self.open.append([self._add(index, kind, control[2] or "", int(control[1][:9] or 0))])
        elif kind == "end-do":
            self.close(index, len(self.open) - 1)
        elif "=" in code and names.is_array_statement(code, self.scopes[-1].declared):
            self._add(index, "array", "", 0)
        else:
            self._structure(index, statement, kind)
        while statement.label and self.open and self.open[-1][0].label == statement.label:
            self.close(index, len(self.open) - 1)
        self.pending = None
        return None

    def close(self, index: int, depth: int) -> None:
        for loop in (loop for level in self.open[max(depth, 0) :] for loop in level):
            loop.stop = index
            self.closed.append(loop)
        del self.open[max(depth, 0) :]

    def _add(self, index: int, kind: str, variable: str, label: int) -> Loop:
        parent = self.open[-1][0] if self.open else None
        loop = Loop(index, index, kind, variable, self.scopes[-1], parent, label, self.pending, tuple(self.regions))
        above = loop.ancestors()
        around = [*self.regions, *(each.own for each in above if each.own)]
        inside = any(each.parallel != "serial" for each in above)
        loop.parallel = directives.parallelism(loop.own, around, kind == "array", inside)
        loop.collapsed = kind == "do" and any(each.own and each.own.collapse > up for up, each in enumerate(above, 1))
        if parent:
            parent.children.append(loop)
        self.scan.loops[index] = loop
        return loop

    def _structure(self, index: int, statement: Statement, kind: str) -> None:
        scope = self.scopes[-1]
        if kind in ("", "declaration") and (unit := self._opened(statement)):
            self.scopes.append(Scope(unit.name if unit.is_routine else "", dict(scope.declared), unit))
        elif kind == "end":
            self.close(index, 0)
            self.regions.clear()
            self.scopes[1:] = self.scopes[1:-1]
        elif kind in ("interface", "end-interface"):
            self.interfaces = max(0, self.interfaces + (1 if kind == "interface" else -1))
        elif kind == "declaration":
            scope.declared.update(names.declarations(statement))

    def _opened(self, statement: Statement) -> Unit | None:
        """The program unit that a statement opens, in any context, as the branches of an #if may leave others open."""
        code = statement.code
        unit = None if "::" in code else lenient.opened(code, self.scopes[-1].unit) or lenient.opened(code)
        if unit and unit.kind == "function" and not re.search(r"(?i)\bfunction\s", statement.text):
            return None  # an array such as `real function_values(n)`
        return None if unit and self.interfaces and unit.kind not in ("subroutine", "function") else unit

    def _directive(self, directive: Directive | None) -> None:
        if directive is None:
            return
        if directive.on_loop and directive.is_end:
            for loop in self.closed:
                if loop.own and directive.clauses:
                    loop.own = replace(loop.own, clauses=tuple(sorted({*loop.own.clauses, *directive.clauses})))
        elif directive.on_loop:
            # With both kinds on one loop, a later `simd` must not hide the sharing.
            self.pending = directive if directive.shares or not self.pending else self.pending
        elif not directive.is_end:
            self.regions.append(directive)
        else:
            opened = [at for at, each in enumerate(self.regions) if each.words == directive.words]
            del self.regions[opened[-1] if opened else len(self.regions) :]

    def _conditional(self, code: str) -> None:
        """Follow an #if, whose branches may each open the loop that one `end do` closes."""
        if code.startswith("#if"):
            self.conditionals.append([list(self.open)])
        elif code.startswith("#el") and self.conditionals:
            self.conditionals[-1].append(self.open)
            self.open = list(self.conditionals[-1][0])
        elif code.startswith("#endif") and self.conditionals:
            for branch in self.conditionals.pop()[1:]:
                for depth, (ours, theirs) in enumerate(zip(self.open, branch, strict=False)):
                    self.open[depth] = list(dict.fromkeys(ours + theirs))
