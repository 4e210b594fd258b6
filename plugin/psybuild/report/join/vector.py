"""One verdict on vectorisation, from all the remarks about a loop."""

import re
from collections.abc import Callable
from dataclasses import replace

from psybuild.fortran.expressions import within
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing import lenient
from psybuild.program import intrinsics
from psybuild.report.code import statements
from psybuild.report.code.loop import Loop
from psybuild.report.join.placing import CopyRemarks, is_replaced
from psybuild.report.join.texts import CompiledText
from psybuild.report.model import Blame, Vector
from psybuild.report.remarks.causes import explain
from psybuild.report.remarks.remark import Frame, Remark

BEST_FIRST = ("vectorised", "missed", "library-call", "unrolled", "outer", "off", "silent", "unknown")
_MATHS = re.compile(rf"\b({'|'.join(sorted(intrinsics.MATHS_LIBRARY))})\(|\*\*(?!\d+\b(?!\.))")
_VAGUE_CAUSES = ("control-flow", "early-exit", "trip-count", "unprofitable", "other")


def verdicts(text: CompiledText, loop: Loop, placed: dict[Loop, list[CopyRemarks]], otherwise: str) -> list[Vector]:
    """A verdict for each compiled copy of a loop, inlined ones last. With no remark, its state is `otherwise`."""
    # A loop whose inner loops have all been unrolled is innermost to the vectoriser.
    is_outer = any(not _is_unrolled(child, placed) for child in loop.children)
    found = [_verdict(text, loop, copy, is_outer) for copy in placed.get(loop, ())]
    ranked = sorted(filter(None, found), key=lambda each: (bool(each.chain), BEST_FIRST.index(each.state)))
    return list(dict.fromkeys(ranked)) or [Vector("outer" if loop.children and otherwise != "unknown" else otherwise)]


def _is_unrolled(loop: Loop, placed: dict[Loop, list[CopyRemarks]]) -> bool:
    copies = placed.get(loop, ())
    return bool(copies) and all(is_replaced(copy) and copy[0].kind == "unrolled" for copy in copies)


def _verdict(text: CompiledText, loop: Loop, copy: CopyRemarks, is_outer: bool) -> Vector | None:
    def of(kind: str) -> list[Remark]:
        return [each for each in copy if each.kind == kind]

    own = copy[0].routine in (loop.routine, "the main program", "") or not loop.routine
    chain = copy[0].chain or (() if own else (Frame(copy[0].routine),))
    missed = [each for each in of("missed") if not each.outer]
    if vectorised := of("vectorised"):
        best = max(vectorised, key=lambda each: (each.bits, each.lanes))
        # flang makes a version for unit strides before LLVM sees the loop, and does not say so.
        may_hide_version = missed and not best.bits
        versions = []
        if of("stride") or (may_hide_version and statements.strided_arrays(text.forest.body(loop), loop.scope)):
            versions.append("stride")
        if any(each.alias_check for each in vectorised):
            versions.append("alias")
        return Vector(
            "vectorised",
            best.bits,
            best.lanes,
            tuple(versions),
            epilogue=any(each.epilogue for each in vectorised),
            library_call=bool(of("library-call")),
            compiler_text=best.text,
            chain=chain,
        )
    if (calls := of("library-call")) and (not missed or not calls[0].partial):
        return Vector("library-call", compiler_text=calls[0].text, chain=chain)
    if is_outer or (of("missed") and not missed and loop.kind != "array"):
        return Vector("outer", chain=chain)
    if missed := missed or of("missed"):
        # Among the versions of one loop, prefer a definite cause, and then a blamed statement.
        remark = max(missed, key=lambda each: (each.cause not in _VAGUE_CAUSES, bool(each.blame)))
        return replace(_missed(text, loop, remark), chain=chain, library_call=bool(calls))
    if unrolled := of("unrolled"):
        said = "its statements were then vectorised" if of("straight-line") else ""
        return Vector("unrolled", reason=said, compiler_text=unrolled[0].text, chain=chain)
    return None


def _missed(text: CompiledText, loop: Loop, remark: Remark) -> Vector:
    cause = remark.cause
    subject = remark.subject
    blame = Blame(remark.blame, chain=remark.blame_chain) if remark.blame else None
    index = text.index_of(blame.place) if blame else None
    if blame and index is not None:
        blame = replace(blame, place=text.place(index) or blame.place)  # not one of its continuation lines
    if not blame and cause in (*_VAGUE_CAUSES, "call"):
        cause, index = _cause_in_source(text, loop, cause)
        place = text.place(index) if index is not None else None
        blame = Blame(place, inferred=True) if place else None
    blamed = text.forest.statements[index] if index is not None else Line(0)
    if cause in ("call", "runtime-call") and statements.is_input_output(blamed):
        cause = "io"
        subject = ""
    elif cause == "call":
        subject = subject or _callee_not_inlined(text, index) or lenient.callee(blamed.text)
        # flang does not tell a routine from an intrinsic that it has no vector version of.
        if not subject and (intrinsic := _MATHS.search(blamed.text)):
            cause = "math-call"
            subject = intrinsic[1] or "pow"
    elif cause == "dependence" and not statements.declaration(subject, loop.scope):
        subject = _dependent_array(blamed, text.forest.body(loop))
    reason = explain(cause, subject, remark.text)
    blame = None if loop.kind == "array" and index == loop.start else blame
    return Vector("missed", cause=cause, subject=subject, reason=reason, compiler_text=remark.text, blame=blame)


def _dependent_array(blamed: Line, body: list[Line]) -> str:
    """The one array that can carry the dependence. The blamed statement may read it and not write it."""
    lines = [blamed, *body]
    targets = filter(None, (lenient.target(line.text) for line in lines))
    suspects = []
    for name in {target.name for target in targets}:
        elements = statements.elements_of(name, lines)
        is_indirect = any(inner.args for element in elements for inner in within(element))
        if statements.elements_of(name, [blamed]) and (len(elements) > 1 or is_indirect):
            suspects.append(name)
    return suspects[0] if len(suspects) == 1 else ""


def _cause_in_source(text: CompiledText, loop: Loop, cause: str) -> tuple[str, int | None]:
    """Find a statement to blame where the compiler says only "control flow in loop", as GCC does of a call."""
    lines = text.forest.statements
    suspects: dict[str, Callable[[int], object]] = {"io": lambda at: statements.is_input_output(lines[at])}
    if cause in ("control-flow", "early-exit", "trip-count"):
        suspects["early-exit"] = lambda at: statements.is_exit(lines[at])
    suspects["call"] = lambda at: _callee_not_inlined(text, at)
    if cause == "control-flow":
        suspects["control-flow"] = lambda at: statements.is_branch(lines[at])
    for suspect, is_cause in suspects.items():
        for index in range(loop.start, loop.stop + 1):
            if is_cause(index):
                return suspect, index
    return cause, None


def _callee_not_inlined(text: CompiledText, index: int | None) -> str:
    return next((call.callee for call in text.calls.get(index, {}).values() if not call.inlined), "")
