"""Compares compiler-specific directives such as `ivdep`. Most are promises that the compiler does not check."""

import re
from collections import Counter
from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.units import Unit
from psybuild.records.finding import NOT_PROVEN
from psybuild.verify.checks.results import Results

_SENTINEL = re.compile(r"(?:\w+\$|\$\w+|ibm\*|ocl)\s*")
# Directives that only steer optimisation, and promise nothing.
_ONLY_ADVICE = re.compile(
    r"(?:no|force)?(?:unroll(?:_?and_?jam)?|inline|prefetch|fusion|block(?:_?loop)?|loop_?count|distribute_?point)"
    r"(?:[\d(,=].*|recursive|never|always)?|novector|vfunction.*|nextscalar|vector(?:always)?|optimize:\d"
    r"|attributes(?:no|force)?inline::.*"
)
# Directives that only make a promise, so that dropping one is safe.
_ONLY_PROMISE = re.compile(r"ivdep|concurrent|simd|vector|assume|safe_|nodep|loop_info|norecurrence|novrec|independent")


def _pragmas(unit: Unit) -> Iterator[tuple[str, object, Line]]:
    """Yield each directive with what the next statement assigns, so that one moved to another loop counts as new."""
    statements = list(s.walk(unit.body)) if unit.pragmas else []
    for line in unit.pragmas:
        text = "".join(_SENTINEL.sub("", line.pragma, 1).split())
        if not _ONLY_ADVICE.fullmatch(text):
            loop = next((x for x in statements if x.line > line.number and not isinstance(x, s.Label)), None)
            inner = s.walk((loop,)) if loop and _ONLY_PROMISE.match(text) else ()
            targets = {x.target.name for x in inner if isinstance(x, s.Assign)}
            yield text, (getattr(loop, "variable", ""), *sorted(targets)) if targets else (), line


def check_pragmas(old: Unit, new: Unit, results: Results) -> None:
    was = list(_pragmas(old))
    now = list(_pragmas(new))
    for ours, theirs in ((now, was), (was, now)):
        spare = Counter(each[:2] for each in theirs)
        is_lost = ours is was
        for text, place, line in ours:
            spare[text, place] -= 1
            # A fixed-form debug line is a comment unless a flag says otherwise.
            if spare[text, place] < 0 and not (
                is_lost and (_ONLY_PROMISE.match(text) or not _SENTINEL.match(line.pragma))
            ):
                told = "is dropped, and may have changed" if is_lost else "is new here, and may change"
                message = f"the compiler's directive '{' '.join(line.pragma.split())}' {told} what the code does"
                check = "dropped-directive" if is_lost else "changed-directive"
                fix = "check it by hand, and waive this"
                results.add(check, NOT_PROVEN, line.number, "", message, fix, new.line, (), is_lost)
