"""Saves the large locals that the plain build makes static, and that the flag for OpenMP would move to the stack."""

import math

from psybuild.fortran import statements as s
from psybuild.policy.ledger import Ledger
from psybuild.program.linked.build import Build
from psybuild.program.linked.stack_plan import StackPlan
from psybuild.program.scopes.names import scoped
from psybuild.program.scopes.stack_use import local_storage
from psybuild.transform.edit import Edit
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source

_MEGABYTE = 1 << 20
_USUAL_STACK = 8 * _MEGABYTE


def keep_off_the_stack(source: Source, build: Build, ledger: Ledger) -> tuple[dict[Routine, list[str]], Edit]:
    """The names to save in each routine, and the edit that saves those of its blocks.

    It warns of large arrays that stay on the stack because a hint or a script runs their routine on threads.
    """
    plan: StackPlan = build.memo.value(f"stack {source.file}")
    saved = {}
    in_blocks = Edit(source)
    for routine in source.routines:
        to_save = plan.saved.get(routine.unit.path, ())
        symbols = routine.unit.declarations.symbols
        own = [local.name for local in to_save if not local.place and local.name in symbols]
        if own and source.place_to_declare(routine):
            saved[routine] = own
        if of_blocks := [local.name for local in to_save if local.place]:
            _save_in_blocks(routine, of_blocks, source, in_blocks)
        _warn_of_large_locals(routine, plan, source, ledger)
    return saved, in_blocks


def _save_in_blocks(routine: Routine, names: list[str], source: Source, edit: Edit) -> None:
    in_loops = {inner for loop in routine.loops for inner in s.walk(s.nested(loop.statement))}
    for block, scope in scoped(routine.unit.body, routine.scope):
        if not isinstance(block, s.Block) or not block.declarations or block in in_loops:
            continue
        block_scope = scope.block(block)
        sizes = local_storage(block_scope)
        own = [name for name in block_scope.declarations.symbols if name in names and sizes.get(name)]
        last = block.declarations[-1]
        if own and source.tree.has_room_after(last):
            edit.after(last, *source.code(last.number, f"save :: {', '.join(own)}"))


def _warn_of_large_locals(routine: Routine, plan: StackPlan, source: Source, ledger: Ledger) -> None:
    unit = routine.unit
    sizes = {local.name: local.size or 0 for local in plan.needed_by_threads.get(unit.path, ())}
    total = sum(sizes.values())
    if total > _MEGABYTE:
        listed = ", ".join(f"'{name}'" for name in sizes)
        message = f"threads may run '{unit.name}', so it has {listed} on the stack, {math.ceil(total / _MEGABYTE)} MB"
        ledger.warn(source, unit.line, f"{message}; {stack_setting_for(total)}")


def stack_setting_for(size: int) -> str:
    megabytes = math.ceil((size + _USUAL_STACK) / _MEGABYTE)
    return f"run with 'ulimit -s {megabytes * 1024}' and OMP_STACKSIZE={megabytes}M"
