"""Bringing a report of release 0.3 or earlier up to date. It wrote some directives wrongly."""

import re
from dataclasses import replace

from psybuild.fortran.lexing.directives import parse_directive
from psybuild.fortran.lexing.text import Malformed
from psybuild.report.code.directives import canonical
from psybuild.report.model import File, Loop, Report

# It ran a clause with no argument into the next one, as in `mergeableprivate(a)`.
_RUN_ON = re.compile(r"(?<= )(mergeable|self)(?=[a-z])")
# It took `sections` for such a clause, and sorted it among the others.
_SECTIONS = re.compile(r"^(!\$omp parallel)(.*) sections")
# It read a leading `simdlen(4)` as the word `simd` and the clause `len(4)`.
_SIMD_LEN = re.compile(r" simd simd (.*)\blen\(")


def migrated(report: Report) -> Report:
    return replace(report, files=tuple(map(_file, report.files)))


def _file(file: File) -> File:
    return file if file.whole_directives else replace(file, loops=tuple(map(_loop, file.loops)))


def _loop(loop: Loop) -> Loop:
    old = loop.parallel
    return replace(
        loop,
        parallel=replace(
            old, directive=mended_directive(old.directive), regions=tuple(map(mended_directive, old.regions))
        ),
    )


def mended_directive(text: str) -> str:
    mended = text.replace("&", "")  # it kept the mark of a continuation line inside a list
    mended = _SECTIONS.sub(r"\1 sections \2 ", mended)
    mended = _RUN_ON.sub(r"\1 ", mended)
    mended = _SIMD_LEN.sub(r" simd \1simdlen(", mended)
    sentinel, _, rest = mended.partition(" ")
    if sentinel not in ("!$omp", "!$acc"):
        return text
    try:
        return canonical(parse_directive(sentinel.removeprefix("!$"), rest))
    except Malformed:
        return text
