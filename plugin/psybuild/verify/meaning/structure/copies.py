"""Takes serial copies out of a proposal: each stands in an added `if` whose other branch is the original."""

from collections.abc import Container
from dataclasses import dataclass, field

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Literal, Op, references
from psybuild.fortran.lexing.keywords import OPENERS, kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.parser import parse_body
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.sameness import same_statements
from psybuild.fortran.tree import Tree
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.names import Scope


@dataclass
class Copies:
    """What was taken out of one routine."""

    choices: list[s.If] = field(default_factory=list)  # their conditions are still to be checked
    running: set[int] = field(default_factory=set)  # lines of directives that are reached only if their loop iterates


def check_only_adds(tree: Tree, original: Tree, added: Container[int]) -> None:
    """Raise UsageError unless the tree is the original plus lines that only OpenMP compiles."""
    if [_content(line) for line in tree.lines if line.number not in added] != list(map(_content, original.lines)):
        raise UsageError("without the added lines, the text is not the original")
    for line in tree.lines:
        if line.number in added and not (line.directive or line.conditional):
            raise UsageError("an added line is a statement that every compiler would run", line=line.number)


def _content(line: Line) -> tuple[object, ...]:
    return line.text, line.label, line.name, line.conditional, line.directive, line.pragma


def take_out_copies(unit: Unit, added: Container[int]) -> Copies:
    """Replace each such `if` by the original's statements, in the unit itself. Any other added statement stays."""
    found = Copies()
    kept: list[Line] = []
    at = 0
    while at < len(unit.lines):
        line = unit.lines[at]
        if line.number in added and not line.directive:
            end = _end_of_if(unit.lines, at)
            kept += _without_copy(unit.lines[at:end], added, found)
            at = end
        else:
            kept.append(line)
            at += 1
    unit.lines = kept
    return found


def _end_of_if(lines: list[Line], start: int) -> int:
    depth = 0
    for at in range(start, len(lines)):
        kind = kind_of(lines[at].text)
        if kind == "if-then":
            depth += 1
        elif kind == "end-if":
            depth -= 1
        if not depth:
            return at + 1
    return len(lines)


def _without_copy(lines: list[Line], added: Container[int], found: Copies) -> list[Line]:
    elses = [at for at, line in enumerate(lines) if line.text == "else" and line.number in added]
    if not elses or kind_of(lines[0].text) not in OPENERS:
        return lines
    original = lines[elses[-1] + 1 : -1]
    choice, *others = parse_body(lines)
    if others or not isinstance(choice, s.If) or not choice.otherwise:
        return lines
    is_original = all(line.directive or line.number not in added for line in original)
    if not (is_original and same_statements(choice.then, choice.otherwise)):
        return lines
    found.choices.append(choice)
    first = choice.otherwise[0]
    if isinstance(first, s.Construct) and first.body and _holds_if_empty(choice.condition, first.body[0]):
        found.running.add(first.line)
    return original


def _holds_if_empty(condition: Expr, loop: s.Statement) -> bool:
    """Whether the condition holds whenever the loop has no iteration."""
    if isinstance(condition, Op) and condition.op == ".or.":
        return any(_holds_if_empty(operand, loop) for operand in condition.operands)
    if not isinstance(loop, s.Do):
        return False
    stride = loop.step
    ends = (loop.upper, loop.lower)
    if isinstance(stride, Op) and stride.op == "-" and len(stride.operands) == 1:
        stride = stride.operands[0]
        ends = (loop.lower, loop.upper)
    return isinstance(stride, Literal) and stride.type == "integer" and condition == Op("<", ends)


def calls_only_intrinsics(statement: s.Statement, scope: Scope) -> bool:
    callees = (callee_of(ref, scope) for ref in references(*s.expressions(statement)))
    return all(callee.library for callee in callees if callee)
