"""How a loop that has run can be run again for its reductions alone, with no harm to what else it has written.

It can be run whole if it reads none of the shared data that it writes. Otherwise the statements that the reductions do
not need are left out, and those that remain may read only the values that the first run has left.
"""

from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, named, references
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.source import Line
from psybuild.program.derived import members
from psybuild.program.effects import effects_of
from psybuild.program.sections import Section
from psybuild.program.storage import is_overlaid
from psybuild.program.summary import Overlap
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.routines import Loop

Around = tuple[s.Statement, ...]  # the constructs that hold a statement, within the loop


def lines_to_leave_out(
    analysis: LoopAnalysis, reductions: set[str], private: set[str], overlaps: tuple[Overlap, ...]
) -> set[Line]:
    """The lines that a second run must go without. Raises Unwritable if there can be no such run."""
    own = {variable for variable, name in analysis.names.items() if name in private}
    written = [each for variable, sections in analysis.body.written.items() if variable not in own for each in sections]
    read = [each for sections in analysis.body.exposed.values() for each in sections]
    if any(_has_other_names(each, overlaps) for each in written) and any(_has_other_names(x, overlaps) for x in read):
        raise Unwritable
    if not any(_meet(write, each) for write in written for each in read):
        return set()
    placed = dict(_placed(s.nested(analysis.loop.statement), ()))
    is_plain = all(isinstance(x, s.Assign | s.If | s.Do | s.Label | s.Jump) for x in placed)
    has_effects = any(not each.unit.pure for callee, _ in analysis.callees for each in callee.specifics)
    is_named = all(each.variable in analysis.names for each in written)
    if not (is_plain and is_named) or has_effects or effects_of((analysis.loop.statement,), analysis.scope).stops:
        raise Unwritable
    needed = _needed(placed, reductions, private)
    stores = [x for x in placed if isinstance(x, s.Assign) and x.target.name not in private]
    for x in needed:
        for ref in references(*s.expressions(x)):
            if not all(_comes_first(store, ref, x, placed) for store in stores if _same_part(store.target, ref)):
                raise Unwritable
    if analysis.callees and any(each.variable.kind != "dummy" for each in written):  # a function may read it by name
        raise Unwritable
    return {_line_of(x, placed[x], analysis.loop) for x in placed if isinstance(x, s.Assign) and x not in needed}


def _has_other_names(section: Section, overlaps: tuple[Overlap, ...]) -> bool:
    variable = section.variable
    is_pointer = any("pointer" in symbol.attributes for symbol, _ in members(variable, section.path))
    is_aliased = any(name in (variable.name, variable.identity) for each in overlaps for name in each[:2])
    return is_pointer or is_aliased or variable.has("target") or is_overlaid(variable) or bool(variable.associate)


def _meet(first: Section, second: Section) -> bool:
    shared = min(len(first.path), len(second.path))
    return first.variable is second.variable and first.path[:shared] == second.path[:shared]


def _same_part(first: Ref, second: Ref) -> bool:
    return all(ours.name == theirs.name for ours, theirs in zip(first.parts, second.parts, strict=False))


def _placed(body: s.Body, around: Around) -> Iterator[tuple[s.Statement, Around]]:
    for x in body:
        yield x, around
        yield from _placed(s.nested(x), (*around, x))


def _needed(placed: dict[s.Statement, Around], reductions: set[str], private: set[str]) -> set[s.Statement]:
    """The statements that steer the loop, and the assignments to private data that those or the reductions need."""
    needed: set[s.Statement] = {x for x in placed if not isinstance(x, s.Assign)}
    while True:
        names = reductions | {ref.name for x in needed for ref in references(*s.expressions(x))}
        more = {x for x in placed if isinstance(x, s.Assign) and x.target.name in names & private} - needed
        if not more:
            return needed
        needed |= more


def _comes_first(store: s.Assign, read: Ref, reader: s.Statement, placed: dict[s.Statement, Around]) -> bool:
    """Whether a store is over before a read, and no later pass of an inner loop can write what was read."""
    order = list(placed)
    if order.index(store) >= order.index(reader) or any(isinstance(x, s.Jump) and x.kind == "goto" for x in placed):
        return False
    loops = [x for x in placed[store] if isinstance(x, s.Do) and x in placed[reader]]
    subscripts = [arg for part in read.parts for arg in part.args or ()]
    return not loops or (store.target == read and all(x.variable and named(x.variable) in subscripts for x in loops))


def _line_of(x: s.Assign, around: Around, loop: Loop) -> Line:
    unit = loop.routine.unit
    is_masked = any((isinstance(y, s.If) and y.where) or (isinstance(y, s.Do) and y.kind != "do") for y in around)
    holder = x if x in unit.spans or not around else around[-1]
    if is_masked or len(unit.spans.get(holder, ())) != 1:
        raise Unwritable
    return unit.lines[unit.spans[holder].start]
