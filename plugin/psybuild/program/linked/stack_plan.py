"""What to do about the locals and temporaries that the site's flag would move to the stack.

A local gets `save` where that is allowed and no thread needs its own. What is left is for a compiler's flag to move.
"""

from contextlib import suppress
from typing import NamedTuple

from psybuild.fortran.lexing.text import NOT_ANALYSABLE
from psybuild.program.arrays.temporaries import temporary_bytes
from psybuild.program.linked.build import Answer, Build
from psybuild.program.linked.calls import Calls
from psybuild.program.linked.survey import kernel_types
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.program import Program
from psybuild.program.scopes.stack_use import THREAD_STACK, equivalenced_bytes, result_bytes
from psybuild.program.summaries.statics import Local
from psybuild.toolchain.compilation import LARGE_LOCAL


class StackPlan(NamedTuple):
    """For one file."""

    saved: dict[str, tuple[Local, ...]]  # by the routine's path
    needed_by_threads: dict[str, tuple[Local, ...]]  # these must stay on the stack
    moved: tuple[int, ...]  # the size of all else that is on the stack only because of the site's flag


class StackPlans:
    """The memo must answer `listed` as it does `files`, and `threads-known` and `editable FILE` with "" for no."""

    def __init__(self, build: Build, calls: Calls) -> None:
        self._build = build
        self._calls = calls
        self._memo = build.memo
        build.kinds |= {"stack": self._plan, "stack-limit": self._limit}

    def _plan(self, file: str) -> Answer:
        found = self._build.in_file(file, self._of_program)
        return found, found

    def _of_program(self, program: Program) -> StackPlan:
        compilation = self._build.compilation(program.file)
        is_moved = compilation.moved_to_stack
        if compilation.static_above is not None and not is_moved:
            return StackPlan({}, {}, ())
        is_editable = bool(self._memo.depend_on(f"editable {program.file}"))
        large = self._build.large_locals(program.file)
        plan = StackPlan({}, {}, ())
        moved = list[int]()
        for unit in sorted((each for each in program.own if each.is_routine), key=lambda each: each.line):
            routine = program.scope(unit)
            left = []
            for local in large.get(unit.path, ()):
                if self._is_needed_by_threads(local, routine, is_moved):
                    plan.needed_by_threads[unit.path] = (*plan.needed_by_threads.get(unit.path, ()), local)
                elif is_editable and _is_worth_saving(local) and _has_room(routine):
                    plan.saved[unit.path] = (*plan.saved.get(unit.path, ()), local)
                else:
                    left.append(local)
            if is_moved:
                moved += map(_weight, left)
                with suppress(*NOT_ANALYSABLE):
                    moved += [result_bytes(routine), equivalenced_bytes(routine), temporary_bytes(unit.body, routine)]
        return plan._replace(moved=tuple(filter(None, moved)))

    def _is_needed_by_threads(self, local: Local, routine: Scope, is_moved: bool) -> bool:
        if (local.place == "loop" and not local.is_static) or "elemental" in routine.unit.prefix:
            return True
        threads = self._calls.threads(routine.key)
        if is_moved and self._memo.depend_on("threads-known ") and not kernel_types(routine.unit):
            return bool(threads.inside)
        return not threads.alone

    def _limit(self, _: str) -> Answer:
        """The size above which the compiler must be told to keep things off the stack, or 0 if there is no need.

        It is None if one is needed, but threads need a local whose size is not known.
        """
        files = self._memo.depend_on("listed ").splitlines()
        plans: list[StackPlan] = [self._memo.value(f"stack {file}") for file in files]
        needed = [local.size for plan in plans for held in plan.needed_by_threads.values() for local in held]
        # Sizes are estimates, and a local that threads need must not come out above the limit.
        limit = max([LARGE_LOCAL, *(2 * size for size in needed if size)])
        total = sum(size for plan in plans for size in plan.moved if size > limit)
        if total < THREAD_STACK:
            return 0, 0
        return (None, None) if None in needed else (limit, limit)


def _is_worth_saving(local: Local) -> bool:
    is_large = local.size is None or local.size > LARGE_LOCAL
    return local.can_be_saved and local.place != "loop" and (is_large or local.is_static)


def _has_room(routine: Scope) -> bool:
    """Whether a declaration can be added on a line of its own."""
    lines = routine.unit.lines
    if not lines or not lines[0].source.leads:
        return False
    return not any(x.text.startswith("implicit") and x.number > lines[0].number for x in routine.unit.specification)


def _weight(local: Local) -> int:
    """A local whose size is not known, or whose value may be needed, is reason enough for a flag."""
    if local.size is None:
        return 16 * THREAD_STACK
    return max(local.size, THREAD_STACK) if local.is_static else local.size
