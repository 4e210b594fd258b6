"""What other files can see of a unit. An edit that leaves this and the summaries alone reruns no other file."""

import re

from psybuild.fortran.lexing.text import NAME
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.units import Unit

_WORD = re.compile(NAME)


def interface_of(unit: Unit) -> object:
    """What other files can see of a unit, as a value to digest. It holds no line numbers."""
    if unit.is_routine:
        return _of_routine(unit)
    specification = [line.text or repr(line.directive) for line in unit.specification]
    types = {name: [line.text for line in lines] for name, lines in unit.types.items()}
    routines = [_of_routine(routine) for routine in (*unit.routines.values(), *unit.separate.values())]
    return unit.kind, unit.name, unit.parent, specification, types, unit.generics, routines


def lasting_variables(routine: Unit) -> object:
    """The declarations that a routine's summary may name, as a value to digest: its dummies and saved variables."""
    declared = routine.declarations
    lasting = (
        each for each in declared.symbols.values() if declared.save_all or each.initial or "save" in each.attributes
    )
    saved = [_spelt(each) for each in lasting if "parameter" not in each.attributes]
    return _of_routine(routine), saved, sorted(declared.threadprivate)


def _of_routine(unit: Unit) -> object:
    if unit.kind == "procedure":  # its interface is elsewhere
        return unit.name
    declared = unit.declarations
    names = [*unit.arguments, unit.result]
    found = {}
    names += _WORD.findall(unit.prefix.partition("(")[2])
    while names:
        name = names.pop()
        if name not in found:
            symbol = declared.symbols.get(name)
            inner = unit.routines.get(name)
            types = [line.text for line in unit.types.get(name, ())]
            found[name] = symbol and _spelt(symbol), declared.imports.get(name), inner and _of_routine(inner), types
            if symbol:
                names += _WORD.findall(" ".join((symbol.kind, *symbol.shape, symbol.initial, *types)))
    heading = unit.kind, unit.name, unit.arguments, unit.result, unit.prefix, unit.binding, unit.interface_only
    return heading, sorted(found.items()), declared.wildcards, sorted(declared.implicit.items()), declared.commons


def _spelt(symbol: Symbol) -> object:
    value = symbol.initial if "parameter" in symbol.attributes else bool(symbol.initial)
    return symbol.name, symbol.type, symbol.kind, symbol.shape, sorted(symbol.attributes), value, symbol.common
