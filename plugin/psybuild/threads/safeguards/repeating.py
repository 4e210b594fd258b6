"""How a loop that has run can be run again for its reductions alone, with no harm to what else it has written.

It can be run whole if it reads none of the shared data that it writes. Otherwise the statements that the reductions do
not need are left out, and those that remain may read only the values that the first run has left.
"""

from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, children, named, references
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.printer import Unwritable
from psybuild.program.arrays.sections import Section, paths_meet
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.scopes.derived import members
from psybuild.program.scopes.storage import is_overlaid
from psybuild.program.summary import Overlap
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.placement import is_masking
from psybuild.transform.routines import Loop

Around = tuple[s.Statement, ...]  # the constructs that hold a statement, within the loop


def lines_to_leave_out(
    analysis: LoopAnalysis, reductions: set[str], private: set[str], overlaps: tuple[Overlap, ...]
) -> set[Line]:
    """The lines that a second run must go without. Raises Unwritable if there can be no such run."""
    written: list[Section] = []
    for variable, sections in analysis.body.written.items():
        if analysis.names.get(variable) not in private:
            written += sections
    read = [section for sections in analysis.body.exposed.values() for section in sections]
    if _any_has_other_names(written, overlaps) and _any_has_other_names(read, overlaps):
        raise Unwritable
    if not any(_meet(write, section) for write in written for section in read):
        return set()
    placed = dict(_placed(s.nested(analysis.loop.statement), ()))
    if not _can_be_sliced(analysis, placed, written):
        raise Unwritable
    needed = _needed(placed, reductions, private)
    stores = [store for store in _assignments(placed) if store.target.name not in private]
    if not all(_reads_final_values(statement, stores, placed) for statement in needed):
        raise Unwritable
    return {_line_of(store, placed[store], analysis.loop) for store in _assignments(placed) if store not in needed}


def _assignments(placed: dict[s.Statement, Around]) -> list[s.Assign]:
    return [statement for statement in placed if isinstance(statement, s.Assign)]


def _can_be_sliced(analysis: LoopAnalysis, placed: dict[s.Statement, Around], written: list[Section]) -> bool:
    """Whether the loop's own statements show every read and write of the shared data that it writes."""
    if not all(isinstance(statement, s.Assign | s.If | s.Do | s.Label | s.Jump) for statement in placed):
        return False
    if any(section.variable not in analysis.names for section in written):
        return False
    if any(not specific.unit.pure for callee, _ in analysis.callees for specific in callee.specifics):
        return False
    if analysis.callees and any(section.variable.kind != "dummy" for section in written):
        return False  # a function may read it by name
    return not effects_of((analysis.loop.statement,), analysis.scope).stops


def _reads_final_values(reader: s.Statement, stores: list[s.Assign], placed: dict[s.Statement, Around]) -> bool:
    for ref in references(*s.expressions(reader)):
        for store in stores:
            if _same_part(store.target, ref) and not _comes_first(store, ref, reader, placed):
                return False
    return True


def _any_has_other_names(sections: list[Section], overlaps: tuple[Overlap, ...]) -> bool:
    return any(_has_other_names(section, overlaps) for section in sections)


def _has_other_names(section: Section, overlaps: tuple[Overlap, ...]) -> bool:
    variable = section.variable
    is_pointer = any("pointer" in symbol.attributes for symbol, _ in members(variable, section.path))
    is_aliased = any(
        name in (variable.name, variable.identity) for pair in overlaps for name in (pair.first, pair.second)
    )
    return is_pointer or is_aliased or variable.has("target") or is_overlaid(variable) or bool(variable.associate)


def _meet(first: Section, second: Section) -> bool:
    return first.variable is second.variable and paths_meet(first.path, second.path)


def _same_part(first: Ref, second: Ref) -> bool:
    return all(ours.name == theirs.name for ours, theirs in zip(first.parts, second.parts, strict=False))


def _placed(body: s.Body, around: Around) -> Iterator[tuple[s.Statement, Around]]:
    for statement in body:
        yield statement, around
        yield from _placed(s.nested(statement), (*around, statement))


def _needed(placed: dict[s.Statement, Around], reductions: set[str], private: set[str]) -> set[s.Statement]:
    """The statements that steer the loop, and the assignments to private data that those or the reductions need."""
    needed: set[s.Statement] = {statement for statement in placed if not isinstance(statement, s.Assign)}
    while True:
        names = reductions | {ref.name for statement in needed for ref in references(*s.expressions(statement))}
        more = {store for store in _assignments(placed) if store.target.name in names & private} - needed
        if not more:
            return needed
        needed |= more


def _comes_first(store: s.Assign, read: Ref, reader: s.Statement, placed: dict[s.Statement, Around]) -> bool:
    """Whether a store is over before a read, and no later pass of an inner loop can write what was read."""
    order = list(placed)
    if order.index(store) >= order.index(reader) or any(
        isinstance(statement, s.Jump) and statement.kind == "goto" for statement in placed
    ):
        return False
    loops = [outer for outer in placed[store] if isinstance(outer, s.Do) and outer in placed[reader]]
    if not loops:
        return True
    return store.target == read and all(do.variable and named(do.variable) in children(read) for do in loops)


def _line_of(statement: s.Assign, around: Around, loop: Loop) -> Line:
    unit = loop.routine.unit
    holder = statement if statement in unit.spans or not around else around[-1]
    if any(map(is_masking, around)) or len(unit.spans.get(holder, ())) != 1:
        raise Unwritable
    return unit.lines[unit.spans[holder].start]
