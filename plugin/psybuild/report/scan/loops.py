"""The loops of a file, with their nesting, routines and directives."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field, replace

from psybuild.report.scan import directives, names
from psybuild.report.scan.directives import Directive
from psybuild.report.scan.names import Declared
from psybuild.report.scan.statements import Statement, flat, statements

_DO = re.compile(r"(?:\w+:)?do(\d*),?(?:([a-z]\w*)=.*,.*|(while)\(\)|(concurrent)\(\).*|)$")
_PREFIX = (
    rf"(?:recursive|non_recursive|pure|impure|elemental|module|attributes\(\)|{names.TYPE}(?:\(\)|\*\d+|\*\(\))?)*"
)
_ROUTINE = re.compile(rf"{_PREFIX}(?:subroutine(\w+)(?:\(\))?|function(\w+)\(\))(?:result\(\)|bind\(\))*$")
_UNIT = re.compile(r"(?:(?:program|moduleprocedure)(\w+)|module\w+|submodule\(\)\w+|blockdata\w*)$")
_END_UNIT = re.compile(r"end(?:(?:subroutine|function|program|procedure|module|submodule|blockdata)\w*)?$")


@dataclass(eq=False)
class Scope:
    routine: str = ""
    declared: dict[str, Declared] = field(default_factory=dict)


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


class Scan:
    def __init__(self, lines: list[str], fixed: bool = False) -> None:
        self.lines = lines
        self.statements = statements(lines, fixed)
        self.loops: dict[int, Loop] = {}  # by their first statement
        self.headers: set[int] = set()  # statements that open or close a program unit
        self._around: list[tuple[Scope, Loop | None]] = []
        self._last_lines = [statement.last for statement in self.statements]
        reader = _Reader(self)
        for index, statement in enumerate(self.statements):
            self._around.append((reader.scopes[-1], reader.open[-1][0] if reader.open else None))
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

    def body(self, loop: Loop) -> list[Statement]:
        return [each for each in self.statements[loop.start : loop.stop + 1] if not each.code.startswith(("!", "#"))]

    def implicit_loop(self, index: int) -> Loop:
        """For a statement that turns out to hold a loop of the compiler's making."""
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
        self.closed: list[Loop] = []  # by the statement before
        self.interfaces = 0
        self.conditionals: list[list[list[list[Loop]]]] = []  # what was open at each #if and at its branches' ends

    def read(self, index: int, statement: Statement) -> None:
        code = statement.code
        if code.startswith("#"):
            return self._conditional(code)
        if code.startswith("!"):
            return self._directive(directives.parse(code))
        outline = flat(code)
        self.closed = []
        if do := _DO.match(outline):
            first = re.search(r"(\w+)=", code.partition("(")[2]) if do[4] else None
            kind = "concurrent" if do[4] else "do" if do[2] else "while"
            self.open.append([self._add(index, kind, first[1] if first else do[2] or "", int(do[1][:9] or 0))])
        elif re.fullmatch(r"enddo\w*", outline):
            self.close(index, len(self.open) - 1)
        elif "=" in outline and "::" not in outline:
            if names.is_array_statement(code, self.scopes[-1].declared):
                self._add(index, "array", "", 0)
        else:
            self._structure(index, statement, outline)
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

    def _structure(self, index: int, statement: Statement, outline: str) -> None:
        routine = _ROUTINE.match(outline)
        if routine and routine[2] and not re.search(r"(?i)\bfunction\s", statement.text):
            routine = None  # an array such as `real function_values(n)`
        unit = None if self.interfaces else _UNIT.match(outline)
        if routine or unit:
            name = (routine[1] or routine[2]) if routine else unit and unit[1]
            self.scopes.append(Scope(name or "", dict(self.scopes[-1].declared)))
            self.scan.headers.add(index)
        elif _END_UNIT.match(outline):
            self.close(index, 0)
            self.regions.clear()
            self.scopes[1:] = self.scopes[1:-1]
            self.scan.headers.add(index)
        elif outline.startswith(("interface", "abstractinterface", "endinterface")):
            self.interfaces = max(0, self.interfaces + (-1 if outline.startswith("end") else 1))
        else:
            declared = self.scopes[-1].declared
            declared.update(names.declarations(statement, outline))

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
        """Branches of an #if may each open the loop that one `end do` closes."""
        if code.startswith("#if"):
            self.conditionals.append([list(self.open)])
        elif code.startswith("#el") and self.conditionals:
            self.conditionals[-1].append(self.open)
            self.open = list(self.conditionals[-1][0])
        elif code.startswith("#endif") and self.conditionals:
            for branch in self.conditionals.pop()[1:]:
                for depth, (ours, theirs) in enumerate(zip(self.open, branch, strict=False)):
                    self.open[depth] = list(dict.fromkeys(ours + theirs))
