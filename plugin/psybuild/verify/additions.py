"""Checks that added lines are only directives, declarations, and alternative versions of the original's statements.

A version stands in an added `if` whose last branch is the original. It is either a copy, which needs no further check,
or an array assignment written as loops.
"""

import re
from collections.abc import Container
from dataclasses import dataclass, field, replace

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, references
from psybuild.fortran.keywords import OPENERS, kind_of
from psybuild.fortran.parser import parse_body
from psybuild.fortran.sameness import same_statements, without_directives
from psybuild.fortran.source import Line
from psybuild.fortran.tree import Tree
from psybuild.fortran.units import Unit
from psybuild.program.callees import callee_of
from psybuild.program.names import Scope
from psybuild.records.finding import NOT_PROVEN
from psybuild.verify.checks.results import Results


@dataclass
class Versions:
    """What `take_out_copies` found in one routine."""

    faults: list[tuple[int, str]] = field(default_factory=list)
    conditions: list[Expr] = field(default_factory=list)  # of the `if` statements that were taken out
    running: set[int] = field(default_factory=set)  # lines of directives reached only if their loop iterates


def check_only_adds(tree: Tree, original: Tree, added: Container[int]) -> None:
    """Raise UsageError unless the tree is the original plus lines that only OpenMP compiles."""
    if [_content(line) for line in tree.lines if line.number not in added] != list(map(_content, original.lines)):
        raise UsageError("without the added lines, the text is not the original")
    for line in tree.lines:
        if line.number in added and not (line.directive or line.conditional):
            raise UsageError("an added line is a statement that every compiler would run", line=line.number)


def _content(line: Line) -> tuple[object, ...]:
    return line.text, line.label, line.name, line.conditional, line.directive, line.pragma


def take_out_copies(unit: Unit, added: Container[int]) -> Versions:
    """Replace each added `if` that chooses between a copy and the original statements by the original, in place."""
    found, kept, at = Versions(), [], 0
    while at < len(unit.lines):
        line = unit.lines[at]
        if line.number not in added or line.directive:
            kept.append(line)
            at += 1
            continue
        end = _end_of_if(unit.lines, at)
        kept += _without_copy(unit.lines[at:end], added, found)
        at = end
    unit.lines = kept
    for line in (line for line in unit.specification if line.number in added):
        if not re.fullmatch(r"(save|integer\(selected_int_kind\(18\)\))::[\w$,]+", line.text):
            found.faults.append((line.number, "this declaration is added"))
    return found


def _end_of_if(lines: list[Line], start: int) -> int:
    depth = 0
    for at in range(start, len(lines)):
        kind = kind_of(lines[at].text)
        depth += (kind == "if-then") - (kind == "end-if")
        if not depth:
            return at + 1
    return len(lines)


def _without_copy(lines: list[Line], added: Container[int], found: Versions) -> list[Line]:
    chain, *others = parse_body(lines)
    if others or not isinstance(chain, s.If) or not chain.otherwise or kind_of(lines[0].text) not in OPENERS:
        found.faults.append((lines[0].number, "this statement is added"))
        return lines
    if _as_loops(chain):
        return lines
    otherwise = max(at for at, line in enumerate(lines) if line.text == "else" and line.number in added)
    original = lines[otherwise + 1 : -1]
    if any(line.number in added and not line.directive for line in original) or not same_statements(
        chain.then, chain.otherwise
    ):
        found.faults.append((chain.line, "these statements are no copy of those that follow"))
    found.conditions.append(chain.condition)
    first = chain.otherwise[0]
    if isinstance(first, s.Construct) and first.body and _is_empty_if(first.body[0], chain.condition):
        found.running.add(first.line)
    return original


def _as_loops(chain: s.If) -> tuple[list[s.Body], s.Body, s.Assign] | None:
    """Split an `if` chain into its copies, its loops and the original array assignment; None if it has another form."""
    branches = [chain.then]
    while len(chain.otherwise) == 1 and isinstance(chain.otherwise[0], s.If):
        chain = chain.otherwise[0]
        branches.append(chain.then)
    loops, original = without_directives(branches[-1]), chain.otherwise
    if len(loops) == len(original) == 1 and isinstance(loops[0], s.Do) and isinstance(original[0], s.Assign):
        return branches[:-1], _bare(loops), original[0]
    return None


def _bare(body: s.Body) -> s.Body:
    """The loop nest with its directives removed at every depth."""
    return tuple(replace(x, body=_bare(x.body)) if isinstance(x, s.Do) else x for x in without_directives(body))


def _is_empty_if(loop: s.Statement, condition: Expr) -> bool:
    """Whether the condition holds whenever the loop has no iteration."""
    if isinstance(condition, Op) and condition.op == ".or.":
        return any(_is_empty_if(loop, operand) for operand in condition.operands)
    if not isinstance(loop, s.Do):
        return False
    falls = isinstance(loop.step, Op) and loop.step.op == "-" and len(loop.step.operands) == 1
    size = loop.step.operands[0] if falls and isinstance(loop.step, Op) else loop.step
    ends = (loop.lower, loop.upper) if falls else (loop.upper, loop.lower)
    return getattr(size, "type", "") == "integer" and condition == Op("<", ends)


def check_versions(scope: Scope, versions: Versions, added: Container[int], results: Results) -> dict[int, bool]:
    """Report faulty versions; map each added directive's line to whether it is reached only if its loop iterates."""
    faults = list(versions.faults)
    for condition in versions.conditions:
        callees = (callee_of(ref, scope) for ref in references(condition))
        faults += [
            (scope.unit.line, "an added condition calls a function") for each in callees if each and not each.library
        ]
    _check_loops(scope.unit.body, scope, added, faults)
    for line, message in faults:
        results.add("changed-statement", NOT_PROVEN, line, "", message, "", line)
    return {
        line.number: line.number in versions.running
        for line in scope.unit.lines
        if line.number in added and line.directive
    }


def _check_loops(body: s.Body, scope: Scope, added: Container[int], faults: list[tuple[int, str]]) -> None:
    for x in body:
        if isinstance(x, s.If) and x.line in added and (found := _as_loops(x)):
            from psybuild.verify.meaning.loops import doubt_about_loops

            copies, loops, original = found
            doubt = "" if all(same_statements(copy, (original,)) for copy in copies) else "this statement is no copy"
            doubt = doubt or doubt_about_loops(original, loops, x, scope)
            faults += [(loops[0].line, doubt)] if doubt else []
        else:
            _check_loops(s.nested(x), scope.block(x) if isinstance(x, s.Block) else scope, added, faults)
