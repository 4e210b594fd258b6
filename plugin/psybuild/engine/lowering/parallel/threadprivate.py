"""Refusing to parallelise a loop that uses a threadprivate variable.

Serial code uses the first thread's copy, and a parallel loop would use the others. PSyclone drops the directive, so it
is looked for in the modules' own text.
"""

from functools import cache
from typing import Any

from psyclone.psyir.nodes import Reference

from psybuild import script
from psybuild.engine.lowering.footprints import user_calls
from psybuild.engine.lowering.ledger import Refusal
from psybuild.errors import UsageError
from psybuild.fortran.lexing.source import read_lines
from psybuild.fortran.parsing.unit_reader import read_units
from psybuild.fortran.parsing.units import Unit
from psybuild.hints.values import matches


def check_threadprivate(loop: Any, promised_pure: tuple[str, ...]) -> None:
    callees = {call.routine.symbol for call in user_calls(loop) if not matches(promised_pure, [call.routine.name])}
    for symbol in dict.fromkeys(each.symbol for each in loop.walk(Reference)):
        if symbol.is_import:
            sources = [(symbol.interface.container_symbol.name, symbol.interface.orig_name or symbol.name)]
        elif symbol.is_unresolved:
            sources = [(each.name, symbol.name) for each in loop.scope.symbol_table.wildcard_imports()]
        else:
            continue
        for module, name in sources:
            if _is_threadprivate(module.lower(), name.lower()):
                raise Refusal(f"{symbol.name} is threadprivate, and only the first thread's copy has its value")
            if symbol in callees and _defines_beside_threadprivate(module.lower(), name.lower()):
                raise Refusal(f"{symbol.name} may use the threadprivate variables of {module}")


@cache
def _module(name: str) -> Unit | None:
    try:
        units = read_units(read_lines(script.module_text(name) or "", False))
        return next((unit for unit in units if unit.name == name and unit.declarations), None)
    except UsageError:
        return None  # the verifier refuses anything that depends on an unreadable module


def _defines_beside_threadprivate(module: str, name: str) -> bool:
    unit = _module(module)
    return bool(unit and unit.declarations.threadprivate and (name in unit.routines or name in unit.generics))


@cache
def _is_threadprivate(module: str, name: str, seen: tuple[str, ...] = ()) -> bool:
    if module in seen or not (unit := _module(module)):
        return False
    declared = unit.declarations
    if name in declared.symbols and not declared.threadprivate.isdisjoint((name, declared.symbols[name].common)):
        return True
    sources = [declared.imports[name]] if name in declared.imports else [(each, name) for each in declared.wildcards]
    return any(_is_threadprivate(source, remote, (*seen, module)) for source, remote in sources)
