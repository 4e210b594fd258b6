"""One verdict on vectorisation, from all the remarks about a loop."""

import re
from collections.abc import Callable
from dataclasses import replace

from psybuild.fortran import lenient
from psybuild.report.join.placing import Copy, is_gone
from psybuild.report.join.texts import Text
from psybuild.report.model import Blame, Vector
from psybuild.report.remarks.causes import explain
from psybuild.report.remarks.remark import Frame, Remark
from psybuild.report.scan import names
from psybuild.report.scan.loops import Loop

BEST_FIRST = ("vectorised", "missed", "library-call", "unrolled", "outer", "off", "silent", "unknown")
_MATHS = re.compile(r"\b(a?(?:sin|cos|tan)h?|atan2|exp|log|log10|erfc?|gamma|hypot)\(|\*\*(?!\d+\b(?!\.))")
_SHAPELESS = ("control-flow", "early-exit", "trip-count", "unprofitable", "other")


def verdicts(text: Text, loop: Loop, placed: dict[Loop, list[Copy]], otherwise: str) -> list[Vector]:
    """That of the routine's own copy first, then of those that were inlined. `otherwise` is for no remark at all."""
    # A loop whose inner loops have all been unrolled is innermost to the vectoriser.
    is_outer = any(not _vanished(child, placed) for child in loop.children)
    found = [_verdict(text, loop, copy, is_outer) for copy in placed.get(loop, ())]
    ranked = sorted(filter(None, found), key=lambda each: (bool(each.chain), BEST_FIRST.index(each.state)))
    return list(dict.fromkeys(ranked)) or [Vector("outer" if loop.children and otherwise != "unknown" else otherwise)]


def _vanished(loop: Loop, placed: dict[Loop, list[Copy]]) -> bool:
    copies = placed.get(loop, ())
    return bool(copies) and all(is_gone(copy) and copy[0].kind == "unrolled" for copy in copies)


def _verdict(text: Text, loop: Loop, copy: Copy, is_outer: bool) -> Vector | None:
    def of(kind: str) -> list[Remark]:
        return [each for each in copy if each.kind == kind]

    own = copy[0].routine in (loop.scope.routine, "the main program", "") or not loop.scope.routine
    chain = copy[0].chain or (() if own else (Frame(copy[0].routine),))
    missed = [each for each in of("missed") if not each.outer]
    if vectorised := of("vectorised"):
        best = max(vectorised, key=lambda each: (each.bits, each.lanes))
        # flang makes a version for unit strides before LLVM sees the loop, and does not say so.
        stride = of("stride") or (missed and not best.bits and strided_arrays(text, loop))
        versions = ("stride",) * bool(stride) + ("alias",) * any(each.alias_check for each in vectorised)
        return Vector(
            "vectorised",
            best.bits,
            best.lanes,
            versions,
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
        # Of the versions of one loop, that with a statement to blame tells most.
        remark = max(missed, key=lambda each: (each.cause not in _SHAPELESS, bool(each.blame)))
        return replace(_missed(text, loop, remark), chain=chain, library_call=bool(calls))
    if unrolled := of("unrolled"):
        said = "its statements were then vectorised" if of("straight-line") else ""
        return Vector("unrolled", reason=said, compiler_text=unrolled[0].text, chain=chain)
    return None


def _missed(text: Text, loop: Loop, remark: Remark) -> Vector:
    cause, subject = remark.cause, remark.subject
    blame = Blame(remark.blame, chain=remark.blame_chain) if remark.blame else None
    index = text.index_of(blame.place) if blame else None
    if blame and index is not None:
        blame = replace(blame, place=text.place(index) or blame.place)  # not one of its continuation lines
    if not blame and cause in (*_SHAPELESS, "call"):
        cause, index = _from_source(text, loop, cause)
        place = text.place(index) if index is not None else None
        blame = Blame(place, inferred=True) if place else None
    code = text.scan.statements[index].code if index is not None else ""
    if cause in ("call", "runtime-call") and names.is_input_output(code):
        cause, subject = "io", ""
    elif cause == "call":
        subject = subject or _kept_call(text, index) or lenient.callee(code)
        # flang does not tell a routine from an intrinsic that it has no vector version of.
        if not subject and (intrinsic := _MATHS.search(code)):
            cause, subject = "math-call", intrinsic[1] or "pow"
    elif cause == "dependence" and subject not in loop.scope.declared:
        subject = _dependent_array(code, [each.code for each in text.scan.body(loop)])
    reason = explain(cause, subject, remark.text)
    blame = None if loop.kind == "array" and index == loop.start else blame
    return Vector("missed", cause=cause, subject=subject, reason=reason, compiler_text=remark.text, blame=blame)


def _dependent_array(blamed: str, body: list[str]) -> str:
    """The statement may be the one that reads it, so its left-hand side is no guide."""
    codes = [blamed, *body]
    suspects = []
    for name in {target.partition("(")[0] for target in map(names.assigned, codes) if "(" in target}:
        uses = {use for code in codes for use in names.references(code, name)}
        if names.references(blamed, name) and (len(uses) > 1 or "(" in "".join(uses)):
            suspects.append(name)
    return suspects[0] if len(suspects) == 1 else ""


def _from_source(text: Text, loop: Loop, cause: str) -> tuple[str, int | None]:
    """Of "control flow in loop" compilers name neither the statement nor what it does. To GCC a call is such flow."""
    codes = {index: text.scan.statements[index].code for index in range(loop.start, loop.stop + 1)}
    suspects: list[tuple[str, Callable[[int], object]]] = [("io", lambda at: names.is_input_output(codes[at]))]
    if cause in ("control-flow", "early-exit", "trip-count"):
        suspects.append(("early-exit", lambda at: names.is_exit(codes[at])))
    suspects.append(("call", lambda at: _kept_call(text, at)))
    if cause == "control-flow":
        suspects.append(("control-flow", lambda at: names.is_branch(codes[at])))
    return next(((verdict, at) for verdict, is_guilty in suspects for at in codes if is_guilty(at)), (cause, None))


def _kept_call(text: Text, index: int | None) -> str:
    return next((call.callee for call in text.calls.get(index, {}).values() if not call.inlined), "")


def strided_arrays(text: Text, loop: Loop) -> list[str]:
    return names.strided(text.scan.body(loop), loop.scope.declared)
