"""Hints for whole routines that come before loops are matched, because they change what the loops are."""

from contextlib import suppress
from functools import partial
from typing import Any

from psyclone.psyir import nodes
from psyclone.psyir.symbols import DataSymbol
from psyclone.psyir.transformations import ArrayAssignment2LoopsTrans

from psybuild.engine.lowering.footprints import is_array, user_calls, uses
from psybuild.engine.lowering.matching import HintedTree
from psybuild.engine.lowering.rehearsal import EVERY_DOUBT, Step, carry_out


def prepare(hinted: HintedTree) -> None:
    for routine, given in hinted.having("resolve_imports", nodes.Routine):
        if symbols := _imports_in_loops(routine):
            hinted.ledger.apply(given, routine, partial(_resolve, routine, symbols))
    steps = [
        Step(given, (assignment,), _expand, doubts=EVERY_DOUBT)
        for routine, given in hinted.having("expand", nodes.Routine)
        for assignment in routine.walk(nodes.Assignment)
        if assignment.lhs.walk(nodes.Range) and not assignment.is_pointer
    ]
    carry_out(hinted, steps, compare=True)


def _imports_in_loops(routine: Any) -> list[Any]:
    found = []
    for loop in routine.walk(nodes.Loop, stop_type=nodes.Loop):
        found += [use.reference.symbol for use in uses(loop)] + [call.routine.symbol for call in user_calls(loop)]
    return [symbol for symbol in dict.fromkeys(found) if symbol.is_import or symbol.is_unresolved]


def _resolve(routine: Any, symbols: list[Any]) -> None:
    table = routine.symbol_table
    for symbol in symbols:
        modules = [symbol.interface.container_symbol] if symbol.is_import else table.wildcard_imports()
        for module in modules:
            # A module that is missing or unreadable leaves the name as unknown as it was.
            with suppress(Exception):
                if symbol.is_import or symbol.is_unresolved:
                    module.find_symbol_table(routine).resolve_imports([module], symbol)
    for call in reversed(user_calls(routine)):
        symbol = call.routine.symbol
        if isinstance(symbol, DataSymbol) and is_array(symbol) and type(call.routine) is nodes.Reference:
            call.replace_with(nodes.ArrayReference.create(symbol, [each.copy() for each in call.arguments]))


def _expand(assignment: Any) -> Any:
    block = assignment.parent
    position = assignment.position
    ArrayAssignment2LoopsTrans().apply(assignment)
    return block[position]
