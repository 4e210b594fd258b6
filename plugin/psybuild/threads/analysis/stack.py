"""What a threaded loop puts on each thread's stack, and the tests at run time of whether that fits."""

from typing import NamedTuple

from psybuild.costs import NOMINAL_TRIPS
from psybuild.fortran import statements as s
from psybuild.program.arrays.temporaries import temporary_bytes
from psybuild.program.scopes.constants import element_count
from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.stack_use import THREAD_STACK, blocks_in, element_bytes, local_storage
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.sharing import SHARED
from psybuild.threads.analysis.work_tests import ExtentPrinter, Terms, WorkTest, add_term
from psybuild.transform.refusal import Refusal
from psybuild.transform.source import Source


class StackNeed(NamedTuple):
    fixed: int  # bytes
    overflow_tests: list[str]  # Fortran that is true if the arrays that only the run can size do not fit too


def stack_need(analysis: LoopAnalysis, source: Source) -> StackNeed:
    """What an iteration and its callees put on a thread's stack, besides private copies.

    An extent that cannot be written before the loop is taken to be of a usual length.
    """
    body = s.nested(analysis.loop.statement)
    fixed = analysis.side_effects.stack + temporary_bytes(body, analysis.scope)
    for block in blocks_in(body, analysis.scope):
        fixed += sum(local_storage(block).values())
    printer = ExtentPrinter(analysis, source)
    terms = Terms()
    for factors, size in analysis.side_effects.automatic.items():
        texts = [printer.factor(factor, is_evaluated=False) for factor in factors]
        written = tuple(sorted(filter(None, texts)))
        add_term(terms, written, size * NOMINAL_TRIPS ** texts.count(""))
    fixed += int(terms.pop((), 0))
    if not terms:
        return StackNeed(fixed, [])
    room = max(THREAD_STACK - fixed, 0)
    test = WorkTest(terms, room, frozenset(printer.names), is_safe=True)
    return StackNeed(fixed, [test.condition(">")])


def copy_bytes(variable: Variable) -> int | None:
    """The bytes of stack that a private copy takes, or None if that is known only at run time."""
    if variable.has("allocatable", "pointer"):
        return 0
    count = element_count(variable.symbol, variable.scope)
    return None if count is None else count * element_bytes(variable.symbol, variable.scope)


def private_copy_sizes(analysis: LoopAnalysis, sharing: dict[str, str]) -> dict[str, int | None]:
    """The `copy_bytes` of each array and structure that is not shared."""
    sizes = {}
    for name, clause in sharing.items():
        variable = analysis.variables[name]
        if clause != SHARED and (variable.symbol.shape or variable.symbol.type == "type"):
            sizes[name] = copy_bytes(variable)
    return sizes


def private_overflow_tests(analysis: LoopAnalysis, sizes: dict[str, int | None]) -> list[str]:
    """Fortran that is true if a private copy of unknown size takes more than its share of the stack."""
    unknown = [name for name, size in sizes.items() if size is None]
    tests = []
    for name in unknown:
        if not means_intrinsic("size", analysis.scope):
            raise Refusal(f"the private copies of '{name}' may not fit on a thread's stack")
        variable = analysis.variables[name]
        share = THREAD_STACK // len(unknown)
        tests.append(f"size({name}) > {share // element_bytes(variable.symbol, variable.scope)}")
    return tests
