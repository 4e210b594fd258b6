"""Formats a measurement for the terminal."""

import os
from collections.abc import Iterator
from statistics import median

from psybuild import files
from psybuild.build.output.steering import BuildResults
from psybuild.errors import counted, diagnostic
from psybuild.records.measurement import Measurement
from psybuild.records.probes import TRANSFER, kernel_of, place_of, source_of
from psybuild.search.measure.promises import BROKEN


def tested(threads: list[int], backwards: int, tolerance: float) -> str:
    *fewer, most = threads
    text = "The answers are the serial ones"
    if tolerance:
        text += f" to within {tolerance:g}"
    text += " on "
    if fewer:
        text += f"{', '.join(map(str, fewer))} and "
    text += counted(most, "thread")
    if backwards:
        text += f", and with {counted(backwards, 'parallel loop')} run backwards"
    return f"{text}."


def blamed(loop: str, results: BuildResults, fault: str) -> str:
    place = place_of(loop)
    what = f"the loop of {kernel_of(loop)}" if kernel_of(loop) else "this loop"
    message = f"the iterations of {what} depend on their order: run backwards, {fault}"
    advice = "If it is a sum, and only the last digits differ, give --tolerance."
    return f"{diagnostic('error', message, _path(results, source_of(loop), place.file), place.line)}\n{advice}"


def _path(results: BuildResults, source: str, file: str) -> str:
    return files.shown(os.path.normpath(os.path.join(results.files[source].root, file)))


def lines(found: Measurement, results: BuildResults, top: int) -> Iterator[str]:
    yield found.fault or found.answers
    if found.timings:
        yield from ("", *_table(found))
    if found.loops:
        yield from ("", f"The loops that hold the most time, on {counted(found.timings[-1].threads, 'thread')}:")
    elif found.timings:
        yield "No loop was timed: none is long enough, or the run cannot write to the directory that --state names."
    for loop in found.loops[:top]:
        how = "" if loop.how == TRANSFER else f" is {loop.how}"
        place = f"{_path(results, loop.source, loop.file)}:{loop.line}"
        yield f"{place}: {loop.share:.0%}, {loop.seconds:.3g} s: {loop.label}{how}"
        yield f"    {loop.detail}"
        if loop.hint:
            yield f"    this hint would lift that, if {loop.promise}:"
            yield f"    {loop.hint}"
    if found.promises:
        yield from ("", "Promises and facts, on this input:")
    for each in found.promises:
        message = f"{each.subject}: {each.outcome}"
        if each.detail:
            message += f", {each.detail}"
        severity = "error" if each.outcome == BROKEN else "note"
        yield diagnostic(severity, message, _path(results, each.source, each.file), each.line)


def _table(found: Measurement) -> Iterator[str]:
    yield f"threads   seconds   speed-up (95% interval, from {len(found.timings[-1].seconds)} runs each)"
    for timing in found.timings:
        speed_up = "{:.2f} ({:.2f} to {:.2f})".format(*timing.speed_up) if timing.threads else ""
        yield f"{timing.threads or 'serial':>7}   {median(timing.seconds):7.3g}   {speed_up}".rstrip()
    if found.parallel_share is not None:
        yield f"Parallel loops hold {found.parallel_share:.1%} of the serial time: the limit is {found.limit:,.2f}."
    if found.transfer_seconds is not None:
        share = found.transfer_seconds / median(found.timings[-1].seconds)
        yield f"Transfers take {found.transfer_seconds:.3g} s, or {share:.0%}, besides kernels' own copies."
