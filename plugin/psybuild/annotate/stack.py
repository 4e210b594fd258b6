"""Keeps large local arrays off the stack, where OpenMP's flag puts even those that a serial build makes static."""

import math
from collections import Counter

from psybuild.annotate.ledger import Ledger
from psybuild.annotate.source import Routine, Source
from psybuild.errors import UsageError
from psybuild.fortran.text import Malformed
from psybuild.program.calls import Calls
from psybuild.program.stack_use import block_storage, largest_temporary, local_storage
from psybuild.program.summarise import LARGE_ARRAY

_MEGABYTE = 1 << 20
_USUAL_STACK = 8 * _MEGABYTE


def keep_off_the_stack(source: Source, calls: Calls, ledger: Ledger) -> dict[Routine, list[str]]:
    """Each routine's large arrays that can be given `save`, as only one call runs at a time. Warns about the rest."""
    saved = {}
    for routine in (each for each in source.routines if each.unit.lines and not source.build.static_locals):
        try:
            in_blocks = {} if routine.unread else block_storage(routine.scope)
            sizes = Counter(in_blocks) + Counter(local_storage(routine.scope))
            large = {name: size for name, size in sizes.items() if size > LARGE_ARRAY}
            size, line = (0, 0) if routine.unread else largest_temporary(routine.scope, _USUAL_STACK // 4)
        except (UsageError, Malformed):
            continue
        if size:
            message = f"under OpenMP, this statement may put temporary arrays of {math.ceil(size / _MEGABYTE)} MB"
            ledger.warn(source, line, f"{message} on the stack; {setting_for(3 * size)}")
        if (
            large
            and not routine.unit.pure
            and source.place_to_declare(routine)
            and calls.threads(routine.scope.key).alone
        ):
            saved[routine] = [name for name in large if name not in in_blocks and _keeps_nothing(routine, name)]
        if left := [name for name in large if name not in saved.get(routine, ())]:
            _warn(routine, left, sum(large[name] for name in left), source, ledger)
    return saved


def _keeps_nothing(routine: Routine, name: str) -> bool:
    """Whether `save` leaves the array's meaning alone. A derived type may be initialised or finalised in every call."""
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
