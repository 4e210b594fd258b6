"""OpenMP's flag puts every local array on the stack, even those that a serial build keeps in static memory."""

import math

from psybuild.annotate.ledger import Ledger
from psybuild.annotate.source import Routine, Source
from psybuild.errors import UsageError
from psybuild.fortran.text import Malformed
from psybuild.program.calls import Calls
from psybuild.program.summarise import LARGE_ARRAY, local_arrays

_MEGABYTE = 1 << 20
_USUAL_STACK = 8 * _MEGABYTE


def keep_off_the_stack(source: Source, calls: Calls, ledger: Ledger) -> dict[Routine, list[str]]:
    """The large arrays that can be saved, as only one call at a time can have them. The rest get a warning."""
    saved = {}
    for routine in (each for each in source.routines if each.unit.lines and not source.build.static_locals):
        try:
            large = {name: size for name, size in local_arrays(routine.scope).items() if size > LARGE_ARRAY}
        except (UsageError, Malformed):
            continue
        if (
            large
            and not routine.unit.pure
            and source.place_to_declare(routine)
            and calls.threads(routine.scope.key).alone
        ):
            saved[routine] = [name for name in large if _keeps_nothing(routine, name)]
        if left := [name for name in large if name not in saved.get(routine, ())]:
            _warn(routine, left, sum(large[name] for name in left), source, ledger)
    return saved


def _keeps_nothing(routine: Routine, name: str) -> bool:
    """A derived type may be initialised, or finalised, in every call."""
    variable = routine.scope.variable(name)
    return variable is not None and variable.symbol.type != "type" and not variable.has("automatic")


def _warn(routine: Routine, names: list[str], size: int, source: Source, ledger: Ledger) -> None:
    with_callees = size if routine.unread else max(size, source.build.summary(routine.scope.key).stack)
    if with_callees > _MEGABYTE:
        listed = ", ".join(f"'{name}'" for name in names)
        ledger.warn(
            source,
            routine.unit.line,
            f"under OpenMP, {listed} in '{routine.unit.name}' take{'s' * (len(names) == 1)} "
            f"{math.ceil(size / _MEGABYTE)} MB of stack; {setting_for(with_callees)}",
        )


def setting_for(size: int) -> str:
    megabytes = math.ceil((size + _USUAL_STACK) / _MEGABYTE)
    return f"run with 'ulimit -s {megabytes * 1024}' and OMP_STACKSIZE={megabytes}M"
