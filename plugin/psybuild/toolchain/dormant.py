"""Keeping a source's own directives and `!$` lines asleep under the site's flag, by giving each one more `!`.

Every line keeps its number. Nothing here fails, so it also serves files that psybuild cannot read.
"""

import re
from collections.abc import Collection
from contextlib import suppress

from psybuild.fortran.lexing import columns
from psybuild.fortran.lexing.directives import Directive, parse_directive
from psybuild.fortran.lexing.encoding import decode, encode
from psybuild.fortran.lexing.joining import join_lines
from psybuild.fortran.lexing.text import Malformed
from psybuild.toolchain.flags import CONDITIONAL, SIMD

_FREE_WIDTH = 132
_OPENMP = re.compile(r"\s*.\$om[px]", re.I)
_OPENACC = re.compile(r"\s*.[$@]acc", re.I)
_VENDOR = re.compile(r"\s*.\$(cuf|pgi|nvf)\b", re.I)
# What a compiler obeys under a flag for `simd` alone, besides the constructs that end in `simd`.
_WITH_SIMD = re.compile(r"\s*(declare\s*(simd|reduction)|scan|ordered\s*simd)\b", re.I)
_SIMD_CLAUSES = ("safelen", "simdlen", "linear", "aligned", "private", "lastprivate", "reduction", "collapse")


def put_to_sleep(text: bytes, fixed_form: bool, awake: Collection[str]) -> bytes:
    """The text with all but the `awake` kinds of line made comments: "omp", "acc", SIMD and CONDITIONAL."""
    lines = decode(text).split("\n")
    kept = _simd_lines(lines, fixed_form) if SIMD in awake and "omp" not in awake else {}
    is_continued = False
    for index, line in enumerate(lines):
        if fixed_form and "$" not in line and "@" not in line:
            continue
        kind = _kind_of(line, fixed_form, is_continued)
        code = line.lstrip()
        if index in kept:
            lines[index] = kept[index]
        elif kind and kind not in awake:
            lines[index] = f"{line.removesuffix(code)}!{code}"
        if kind == CONDITIONAL or code[:1] not in ("", "!"):
            is_continued = "&" in code
    return encode("\n".join(lines))


def _kind_of(line: str, fixed_form: bool, is_continued: bool) -> str:
    code = line.lstrip()
    if code[1:2] not in ("$", "@"):
        return ""
    is_comment = columns.is_comment(line) if fixed_form else code[0] == "!"
    if not is_comment or _VENDOR.match(line):
        return ""
    if _OPENMP.match(line):
        return "omp"
    if _OPENACC.match(line):
        return "acc"
    if fixed_form:
        is_code = columns.is_conditional(line) or code.startswith("!$ ")
    else:
        is_code = code[1] == "$" and (is_continued or code[2:3] in (" ", "\t", "&"))
    return CONDITIONAL if is_code else ""


def _simd_lines(lines: list[str], fixed_form: bool) -> dict[int, str]:
    """The directive lines that a flag for `simd` alone obeys, by index. A combined construct is cut down to `simd`."""
    kept: dict[int, str] = {}
    for joined in join_lines(lines, fixed_form):
        if joined.kind != "omp":
            continue
        own = {at: lines[at] for at in range(joined.first - 1, joined.last) if _OPENMP.match(lines[at])}
        with suppress(Malformed):
            directive = parse_directive("omp", joined.text)
            if directive.leaves == ("simd",) or _WITH_SIMD.match(joined.text):
                kept |= own
            elif directive.has("simd") and not directive.end:
                kept |= dict(zip(own, _as_simd(directive, len(own), fixed_form), strict=False))
    return kept


def _as_simd(directive: Directive, most: int, fixed_form: bool) -> list[str]:
    """The `simd` part of a combined construct, on at most `most` lines. Empty if it does not fit."""
    width = columns.CARD_WIDTH if fixed_form else _FREE_WIDTH - 2
    lines = ["!$omp simd"]
    for clause in directive.all(*_SIMD_CLAUSES):
        text_of_clause = f" {clause.name}({clause.argument})"
        if len(lines[-1] + text_of_clause) > width:
            lines[-1] += "" if fixed_form else " &"
            lines.append("!$omp&")
        lines[-1] += text_of_clause
    return lines if len(lines) <= most and max(map(len, lines)) <= width + (0 if fixed_form else 2) else []
