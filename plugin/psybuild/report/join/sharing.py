"""How each loop is shared out between threads or on a device, from the directives of the compiled code."""

from psybuild.fortran.parsing import lenient
from psybuild.records.origins import Place
from psybuild.report.code.loop import Loop
from psybuild.report.directive_flags import NAMES, enabled_by_command
from psybuild.report.join.texts import CompiledText
from psybuild.report.join.written import WrittenLoop
from psybuild.report.model import Parallel
from psybuild.report.remarks.remark import Condensed
from psybuild.report.units import GivenFlags


def parallel(written: WrittenLoop) -> Parallel:
    loops = [loop for _, loop in written.compiled]
    by_hand = _directed(written.loop)
    for loop in loops:
        if directed := _directed(loop):
            regions = tuple(map(str, directed.regions))
            # PSyclone usually drops the source's directives, and the script writes its own.
            is_kept = by_hand and _directives(by_hand) == _directives(directed)
            return Parallel(
                directed.parallel,
                str(directed.own or ""),
                regions,
                "source" if is_kept else "script",
                collapsed=directed is not loop,
                serial_parts=_serial_parts(written),
            )
    above = (each.parallel for loop in loops for each in loop.ancestors() if each.parallel != "serial")
    directive = next((str(loop.own) for loop in loops if loop.own), "")
    by = "" if not directive else "source" if written.loop.own else "script"
    return Parallel("serial", directive, by=by, inside=next(above, ""), dropped=bool(by_hand), removed=not loops)


def is_moved_in(written: WrittenLoop, by_source: dict[Loop, WrittenLoop]) -> bool:
    """Whether every innermost loop inside it runs in parallel."""
    innermost = [by_source.get(each) for each in written.loop.nest()[1:] if not each.children]
    return bool(innermost) and all(each and _has_parallel_copy(each) for each in innermost)


def _has_parallel_copy(written: WrittenLoop) -> bool:
    return any(_runs_in_parallel(loop) for _, loop in written.compiled)


def enabled_apis(flags: GivenFlags, texts: list[CompiledText], records: list[Condensed]) -> tuple[str, ...]:
    """Which of "omp" and "acc" were enabled for a file, going by its flags and the run-time calls in its object.

    If those do not account for a directive in use, the compiler itself is asked.
    """
    loops = (loop for text in texts for loop in text.forest.loops.values())
    used = {each.directive.api for loop in loops for each in (*loop.regions, loop.own) if each}
    found = {*flags.enabled, *(api for each in records for api in each.runtimes)}
    if "outlined" in found:
        found |= used
    if used - found:
        found.update(enabled_by_command(flags.command))
    return tuple(api for api in NAMES if api in found)


def _directives(loop: Loop) -> list[str]:
    return [str(each) for each in (*loop.regions, loop.own)]


def _runs_in_parallel(loop: Loop) -> bool:
    """Whether it, or a loop around it, is shared out."""
    return any(each.parallel != "serial" for each in (loop, *loop.ancestors()))


def _directed(loop: Loop) -> Loop | None:
    """The loop whose directive shares this one out."""
    if loop.parallel != "serial":
        return loop
    return _directed(loop.parent) if loop.collapsed and loop.parent else None


def _serial_parts(written: WrittenLoop) -> tuple[Place, ...]:
    """The loop's assignments that now run only in serial loops. A serial copy of the whole loop does not count."""
    if written.kernel or len(written.compiled) < 2:
        return ()
    shared: set[Place | None] = {None, written.place}
    serial: list[Place | None] = []
    for text, loop in written.compiled:
        for index in range(loop.start, loop.stop + 1):
            if any(lenient.assignment(text.forest.statements[index].text)):
                if _runs_in_parallel(text.around(index)[0]):
                    shared.add(text.place(index))
                else:
                    serial.append(text.place(index))
    return tuple(dict.fromkeys(place for place in serial if place and place not in shared))
