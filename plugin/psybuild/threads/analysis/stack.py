"""The stack: saving the locals that the plain build makes static, and weighing what a loop puts on a thread's."""

import math

from psybuild.costs import NOMINAL_TRIPS
from psybuild.fortran import statements as s
from psybuild.policy.ledger import Ledger
from psybuild.program.build import Build
from psybuild.program.names import scoped
from psybuild.program.stack_plan import StackPlan
from psybuild.program.stack_use import THREAD_STACK, blocks_in, local_storage
from psybuild.program.temporaries import temporary_bytes
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.work_tests import ExtentPrinter, Guard, Terms
from psybuild.transform.edit import Edit
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source

_MEGABYTE = 1 << 20
_USUAL_STACK = 8 * _MEGABYTE


def keep_off_the_stack(source: Source, build: Build, ledger: Ledger) -> tuple[dict[Routine, list[str]], Edit]:
    """The names to save in each routine, and the edits that save those of its blocks.

    It warns of large arrays that stay on the stack because a hint or a script runs their routine on threads.
    """
    plan: StackPlan = build.memo.value(f"stack {source.file}")
    saved, in_blocks = {}, Edit(source)
    for routine in source.routines:
        own = plan.saved.get(routine.unit.path, ())
        symbols = routine.unit.declarations.symbols
        names = [local.name for local in own if not local.place and local.name in symbols]
        if names and source.place_to_declare(routine):
            saved[routine] = names
        if names := [local.name for local in own if local.place]:
            _save_in_blocks(routine, names, source, in_blocks)
        left = {local.name: local.size or 0 for local in plan.needed_by_threads.get(routine.unit.path, ())}
        if sum(left.values()) > _MEGABYTE:
            listed, size = ", ".join(f"'{name}'" for name in left), sum(left.values())
            message = f"threads may run '{routine.unit.name}', so it has {listed} on the stack"
            ledger.warn(source, routine.unit.line, f"{message}, {math.ceil(size / _MEGABYTE)} MB; {setting_for(size)}")
    return saved, in_blocks


def _save_in_blocks(routine: Routine, names: list[str], source: Source, edits: Edit) -> None:
    in_loops = {y for loop in routine.loops for y in s.walk(s.nested(loop.statement))}
    for x, scope in scoped(routine.unit.body, routine.scope):
        if isinstance(x, s.Block) and x.declarations and x not in in_loops:
            declared, last = scope.block(x).declarations.symbols, x.declarations[-1]
            fixed = local_storage(scope.block(x))
            own = [name for name in declared if name in names and fixed.get(name)]
            if own and source.tree.has_room_after(last):
                edits.after(last, *source.code(last.number, f"save :: {', '.join(own)}"))


def stack_need(analysis: LoopAnalysis, source: Source) -> tuple[int, str]:
    """What an iteration and its callees put on a thread's stack, besides private copies.

    That is a number of bytes, and a Fortran test that is true if the arrays that only the run can size do not fit too.
    An extent that cannot be written before the loop is taken to be of a usual length.
    """
    body = s.nested(analysis.loop.statement)
    fixed = analysis.side_effects.stack + temporary_bytes(body, analysis.scope)
    fixed += sum(size for block in blocks_in(body, analysis.scope) for size in local_storage(block).values())
    extents, terms = ExtentPrinter(analysis, source), Terms()
    for factors, size in analysis.side_effects.automatic.items():
        texts = [extents.factor(factor, is_evaluated=False) for factor in factors]
        known = tuple(sorted(filter(None, texts)))
        terms[known] = terms.get(known, 0) + size * NOMINAL_TRIPS ** texts.count("")
    fixed += int(terms.pop((), 0))
    guard = Guard(terms, max(THREAD_STACK - fixed, 0), frozenset(extents.names), is_safe=True)
    return fixed, guard.test(">") if terms else ""


def setting_for(size: int) -> str:
    megabytes = math.ceil((size + _USUAL_STACK) / _MEGABYTE)
    return f"run with 'ulimit -s {megabytes * 1024}' and OMP_STACKSIZE={megabytes}M"
