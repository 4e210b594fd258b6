"""The builds of a preprocessed file that `psybuild verify` checks: with OpenMP, with OpenACC, and with both."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from psybuild.records.finding import Verification

OPENMP = "_OPENMP=201511"
LATEST_OPENMP = "_OPENMP=202411"
OPENACC = "_OPENACC=201711"

_ASKS_VERSION = re.compile(r"\b_OPENMP\s*[<>=]")
_ASKS_BOTH = re.compile(r"^\s*#(?=.*\b_OPENMP\b)(?=.*\b_OPENACC\b).*&&", re.M)
_ACC_LINE = re.compile(r"^\s*[!c*]\$acc", re.I | re.M)
_OPENMP_LINE = re.compile(r"^(?:[ \t]*!|[c*])\$(?:omp|[ \t&]).*", re.I | re.M)


def other_builds(texts: Sequence[str], given: Sequence[str]) -> list[tuple[str, ...]]:
    """The macros of each build to check after the first, which has OpenMP.

    There are none if the user defines `_OPENMP` or `_OPENACC`, since that chooses one build.
    """
    if any(macro.partition("=")[0] in ("_OPENMP", "_OPENACC") for macro in given):
        return []
    text = "\n".join(texts)
    guarded = "_OPENACC" in text or (("_OPENMP" in text or "#include" in text) and _ACC_LINE.search(text))
    builds = {
        (OPENACC,): guarded,
        (OPENMP, OPENACC): _ASKS_BOTH.search(text),
        (LATEST_OPENMP,): _ASKS_VERSION.search(text),
    }
    return [macros for macros, wanted in builds.items() if wanted]


def as_compiled(text: str, macros: Sequence[str]) -> str:
    """The text as this build compiles it. With OpenACC alone, OpenMP directives and `!$` lines are blanked."""
    return _OPENMP_LINE.sub("", text) if tuple(macros) == (OPENACC,) else text


def unseen_part(found: Verification, place: Callable[[int, bool], object], seen: set[object]) -> Verification:
    """Drop the results that an earlier build gave for the same lines, and add this build's to `seen`."""
    findings = {(place(x.line, x.in_original), x.check, x.variable, x.verdict): x for x in found.findings}
    checked = {(place(x.line, False), x.routine, x.kind, x.verdict): x for x in found.checked}
    waits = {(place(x.line, False), x.kind): x for x in found.waits}
    if seen:
        found = replace(
            found,
            findings=tuple(each for key, each in findings.items() if key not in seen),
            checked=tuple(each for key, each in checked.items() if key not in seen),
            waits=tuple(each for key, each in waits.items() if key not in seen),
        )
    seen.update(findings, checked, waits)
    return found
