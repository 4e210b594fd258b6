"""The builds of a preprocessed file that `psybuild verify` checks: with OpenMP, with OpenACC, and with both."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from psybuild.records.finding import Verification

OPENMP, LATEST_OPENMP, OPENACC = "_OPENMP=201511", "_OPENMP=202411", "_OPENACC=201711"

_ASKS_VERSION = re.compile(r"\b_OPENMP\s*[<>=]")
_ASKS_BOTH = re.compile(r"^\s*#(?=.*\b_OPENMP\b)(?=.*\b_OPENACC\b).*&&", re.M)
_ACC_LINE = re.compile(r"^\s*[!c*]\$acc", re.I | re.M)
_OPENMP_LINE = re.compile(r"^(?:[ \t]*!|[c*])\$(?:omp|[ \t&]).*", re.I | re.M)


def other_builds(texts: Sequence[str], given: Sequence[str]) -> list[tuple[str, ...]]:
    """The macros of each build but the first, which has OpenMP. Whoever defines one of them has chosen a build."""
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
    """With no OpenMP, its directives and the lines behind `!$` are comments."""
    return _OPENMP_LINE.sub("", text) if tuple(macros) == (OPENACC,) else text


def unseen_part(found: Verification, place: Callable[[int, bool], object], seen: set[object]) -> Verification:
    """Without what an earlier build gave for the same lines. `seen` is brought up to date."""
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
