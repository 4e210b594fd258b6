"""What the user can do about a verdict. The identifiers are public, and each has a test that follows the advice."""

import re
from collections.abc import Callable, Iterator

from psybuild.records.origins import Origins, Place
from psybuild.report import wording
from psybuild.report.model import Advice, Edit, Loop
from psybuild.report.scan import loops, names
from psybuild.report.scan.spelling import Statement
from psybuild.toolchain.families import family_named
from psybuild.toolchain.flags import is_fixed_form

TOPICS = {
    "hint": "A hint would let the loop be threaded",
    "recurrence": "An iteration needs what the one before it wrote",
    "contiguous": "Assumed-shape arrays may have a stride",
    "call-in-loop": "A call in the loop was not inlined",
    "io-in-loop": "The loop does input or output",
    "alias-checks": "The loop needs too many run-time checks for overlap",
    "cost-model": "The cost model of -O2 refuses the loop",
    "fp-reduction": "A floating-point reduction may not be reordered",
    "min-max": "A minimum or maximum must allow for NaNs",
    "code-block": "A statement that PSyclone cannot analyse is in the way",
    "vectoriser-off": "The vectoriser never ran",
    "directives-off": "The compiler ignored the directives",
}
_NO_NANS = {"gnu": "-ffinite-math-only -fno-signed-zeros", "llvm": "-ffast-math"}
_ROUNDING = "results may change in the last bits, and NaNs are no longer honoured"


def advise(
    loop: Loop, family: str, scan: loops.Scan, written: loops.Loop, origins: Origins, line_at: Callable[[Place], str]
) -> Iterator[Advice]:
    vector, body = loop.vector, scan.body(written)
    if step := wording.hinted_refusal(loop):
        yield Advice("hint", f"add that hint to the end of the site's hint file only if {step.promise}")
    if loop.parallel.state == "ignored":
        is_acc, known = "!$acc" in (loop.parallel.directive or "".join(loop.parallel.regions)), family_named(family)
        flag = known.openacc_flag if is_acc else known.openmp_flag
        yield Advice("directives-off", "compile and link with the flag that turns the directives on", flag)
    if loop.code_blocks and loop.parallel.state == "serial" and any("CodeBlock" in step.reason for step in loop.steps):
        text = (
            f"move the statement at {loop.code_blocks[0].target.file}:{loop.code_blocks[0].target.line} out of the loop"
        )
        yield Advice("code-block", f"{text}, or write it in a form that PSyclone can analyse")
    if vector.state == "off":
        yield Advice(
            "vectoriser-off", "turn the vectoriser on", "-O3 -ftree-loop-vectorize" if family == "gnu" else "-O3"
        )
    arrays = names.strided(body, written.scope.declared) if vector.versions or vector.cause else []
    if "stride" not in vector.versions:
        # Only an array whose first index is the loop variable can make vectorising too costly.
        uses = {name: [use for each in body for use in names.references(each.code, name)] for name in arrays}
        arrays = [name for name in arrays if any(use.partition(",")[0] == loop.variable for use in uses[name])]
    if arrays and ("stride" in vector.versions or vector.cause in ("unprofitable", "cheap-cost-model")):
        text = f"declare {', '.join(arrays)} contiguous, so that the compiler need not allow for a stride"
        patch = _contiguous([written.scope.declared[name] for name in arrays], written.scope, origins, line_at)
        yield Advice("contiguous", f"{text}; a caller that passes a strided section then makes a copy", patch=patch)
    if vector.cause == "dependence" and _is_recurrence([each.code for each in body], vector.subject, loop.variable):
        text = f"'{vector.subject}' is a recurrence over {loop.variable}: move other statements to a loop of their own"
        yield Advice("recurrence", f"{text}, or loop innermost over another index and make that the array's first")
    if vector.cause in ("carried-scalar", "control-flow") and family in _NO_NANS and _is_extreme(body, vector.cause):
        text = "let the compiler assume that there is no NaN, which a minimum or maximum must otherwise test for"
        yield Advice("min-max", f"{text}; tests for NaNs then stop working", _NO_NANS[family])
    yield from _for_cause(loop, family)


def _for_cause(loop: Loop, family: str) -> Iterator[Advice]:
    cause, subject, is_gnu = loop.vector.cause, loop.vector.subject, family == "gnu"
    refused = [call for call in loop.calls if not call.inlined and subject in ("", call.callee)]
    if cause == "call" and refused:
        callee = refused[0].callee
        if re.search("not available|unavailable", refused[0].reason):
            text = f"let the compiler see '{callee}': move it into this file, or optimise at link time"
            yield Advice("call-in-loop", text, "-flto" if is_gnu else "")
        else:
            flag = "-finline-limit=4000" if is_gnu and re.search("limit reached", refused[0].reason) else ""
            yield Advice("call-in-loop", f"have '{callee}' inlined, or move the loop into it", flag)
    elif cause == "io":
        yield Advice("io-in-loop", "move the input or output to a loop of its own")
    elif cause == "alias-checks":
        text = "pass the arrays to a routine as plain arguments, which may not overlap, or allow more checks"
        yield Advice("alias-checks", text, "--param=vect-max-version-for-alias-checks=100" if is_gnu else "")
    elif cause == "cheap-cost-model":
        yield Advice("cost-model", "use the cost model of -O3", "-fvect-cost-model=dynamic")
    elif cause == "fp-reduction":
        yield Advice("fp-reduction", f"allow the sum to be reordered; {_ROUNDING}", "-ffast-math")


def _is_extreme(body: list[Statement], cause: str) -> bool:
    """Whether it is a `minval` or `maxval`, or a loop whose only updates of scalars are like `x = max(x, ...)`."""
    if len(body) == 1:
        return bool(re.search(r"\bm(?:in|ax)val\(", body[0].code)) and not re.search(r"\bm(?:in|ax)loc\(", body[0].code)
    updates = [each.code for each in body if re.match(r"(\w+)=.*\b\1\b", each.code)]
    is_extreme = (re.match(r"(\w+)=m(?:in|ax)\((?:\1,|.*,\1\)$)", code) for code in updates)
    return cause == "carried-scalar" and bool(updates) and all(is_extreme)


def _is_recurrence(codes: list[str], array: str, variable: str) -> bool:
    uses = {use for code in codes for use in names.references(code, array)} if array and variable else set()
    offset = re.compile(rf"(?:^|,){re.escape(variable)}[-+]\d+(?:,|$)")
    return len(uses) > 1 and any(offset.search(use) for use in uses)


def _contiguous(
    arrays: list[names.Declared], scope: loops.Scope, origins: Origins, line_at: Callable[[Place], str]
) -> tuple[Edit, ...]:
    """A patch that adds `contiguous`, or none if that would not suit every name that the declarations have."""
    edits = {}
    for array in arrays:
        place = origins.place(array.statement.first)
        old = line_at(place) if place else ""
        before, colons, after = old.partition("::")
        suits = all(scope.declared[name].may_be_strided for name in array.with_others)
        is_same = bool(colons) and array.statement.code.startswith("".join(before.split()).lower() + "::")
        new = f"{before.rstrip()}, contiguous :: {after.lstrip()}"
        too_long = len(new) > (72 if place and is_fixed_form(place.file) else 132)
        if not (place and suits and is_same) or too_long or "\ufffd" in old:
            return ()
        edits[place] = Edit(place, old, new)
    return tuple(sorted(edits.values(), key=lambda edit: edit.place.line))
