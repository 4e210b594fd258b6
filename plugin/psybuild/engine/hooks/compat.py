"""The PSyclone internals that lowering hints needs, and shims for differences between its releases."""

import os
import sys
from contextlib import suppress
from itertools import chain
from typing import Any

from psyclone.psyGen import InvokeSchedule
from psyclone.psyir.backend.fortran import FortranWriter
from psyclone.psyir.nodes import Loop, OMPScheduleClause, Reference, Routine, Schedule
from psyclone.psyir.nodes.data_sharing_attribute_mixin import DataSharingAttributeMixin
from psyclone.psyir.tools import DependencyTools


def is_psy_layer(psyir: Any) -> bool:
    """Whether the tree is a PSy layer. With no invoke one is empty, and only the command line shows what it is."""
    asked = any(word.partition("=")[0] in ("-api", "--psykal-dsl") for word in sys.argv[1:])
    return asked or bool(psyir.walk(InvokeSchedule, stop_type=Routine))


def bounds(loop: Any) -> list[Any]:
    """A loop's start, stop and step. They are not taken by position, as 3.4 made the loop variable a child."""
    return [loop.start_expr, loop.stop_expr, loop.step_expr]


def variable_of(loop: Any) -> str:
    """The name of a loop's variable; "" for a PSy layer's loop over the whole domain, for which 3.3 raises."""
    try:
        return str(loop.variable.name).lower()
    except Exception:
        return ""


def is_loop_variable(reference: Any) -> bool:
    loop = reference.parent
    return isinstance(loop, Loop) and reference is getattr(loop, "variable_reference", None)


def schedule_clause(schedule: str) -> Any:
    """Make a `schedule` clause, bypassing PSyclone's check, which refuses a chunk size though it can write one."""
    clause = OMPScheduleClause()
    clause._schedule = schedule
    return clause


class Dependences(DependencyTools):
    """PSyclone's dependence test, made to give one answer on every release.

    3.4 raises on a subscript such as `max(k - 1, 1)` where 3.3 goes on to the next. Both give up at the first pair
    of subscripts with two loop variables, as in a(i, k) and a(n, k), though a later pair may settle the matter.
    """

    def _is_loop_carried_dependency(self, loop_variables: list[str], write: Any, other: Any) -> bool:
        """True if the accesses are independent, despite the name."""
        with suppress(Exception):
            if super()._is_loop_carried_dependency(loop_variables, write, other):
                return True
        ours = chain.from_iterable(write.component_indices())
        theirs = chain.from_iterable(other.component_indices())
        for pair in zip(ours, theirs, strict=False):
            names = {each.name for index in pair for each in index.walk(Reference)}
            with suppress(Exception):
                alone = names.intersection(loop_variables) == {loop_variables[0]}
                if alone and self._get_dependency_distance(loop_variables[0], *pair) == 0:
                    return True
        return False


def copy_of(root: Any) -> Any:
    """Copy a tree, avoiding two faults of PSyclone's `copy`: cubic time, and damage to the original's private lists."""
    rebind = Schedule.replace_symbols_using

    def rebind_if_any(block: Any, table: Any) -> None:
        """Skip a block that declares nothing. PSyclone would walk it again: cubic in a long `select case`."""
        if block.parent or table is not block.symbol_table or table.symbols_dict:
            rebind(block, table)

    # A directive shares this set with its copy, which rebinds it, and the original's private arrays become shared.
    privates = [(each, set(each.explicitly_private_symbols)) for each in root.walk(DataSharingAttributeMixin)]
    Schedule.replace_symbols_using = rebind_if_any
    try:
        return root.copy()
    finally:
        del Schedule.replace_symbols_using
        for directive, symbols in privates:
            directive._explicitly_private_symbols = symbols


def write_copy(root: Any) -> str:
    """Write a copy of the tree as Fortran. Writing changes the copy, so it cannot be used again."""
    invokes = [schedule.invoke for schedule in root.walk(InvokeSchedule)]
    if not invokes:
        return str(FortranWriter(disable_copy=True)(root))
    # A PSy layer is completed by objects outside the tree, which must be shown the copy for a moment.
    psy = invokes[0].invokes.psy
    schedules = [invoke.schedule for invoke in invokes]
    container = psy._container
    psy._container = root.walk(InvokeSchedule)[0].parent
    try:
        return str(psy.gen)
    finally:
        psy._container = container
        for invoke, schedule in zip(invokes, schedules, strict=True):
            invoke.schedule = schedule


def source_of(psyir: Any) -> tuple[str, bool] | None:
    """The text that PSyclone read, and whether it is in fixed form. A script is told only the file's base name."""
    words = sys.argv[1:]
    for before, word in zip(["", *words], words, strict=False):
        if before != "-o" and os.path.basename(word) == psyir.root.name and os.path.isfile(word):
            by_suffix = word.lower().endswith((".f", ".for", ".fpp", ".ftn")) and "--free-form" not in words
            with open(word, encoding="utf-8-sig", errors="replace") as file:
                return file.read(), by_suffix or "--fixed-form" in words
    return None
