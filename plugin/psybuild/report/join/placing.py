"""Which loop each remark is about.

A compiler places most loops on their `do`, but a work-shared one, or one with a branch, on any statement of its body,
even one in an inner loop or an inlined routine. So the remarks on a `do` are assigned first, and each of the rest
goes to the innermost loop around it that is still unaccounted for.
"""

from collections import defaultdict
from dataclasses import replace

from psybuild.report.code import statements
from psybuild.report.code.loop import Loop
from psybuild.report.join.gather import ResolvedRemark
from psybuild.report.join.texts import CompiledText
from psybuild.report.model import Call
from psybuild.report.remarks.remark import Remark

CopyRemarks = list[Remark]  # about one compiled copy of a loop
_VERDICTS = ("vectorised", "missed")


def place_remarks(text: CompiledText, resolved: list[ResolvedRemark]) -> dict[Loop, list[CopyRemarks]]:
    instances: dict[object, list[tuple[int, Remark]]] = defaultdict(list)
    for each in resolved:
        remark = each.remark
        index = text.index(each.view, remark.place.line)
        if index is None or remark.kind.endswith("inlined") or (remark.kind == "unrolled" and remark.partial):
            continue
        if remark.kind in _VERDICTS:
            index, remark = _out_of_callee(text, index, remark)
        instances[each.record, remark.routine, remark.chain].append((index, remark))
    placed: dict[Loop, list[CopyRemarks]] = defaultdict(list)
    for remarks in instances.values():
        for loop, copy in _assign(text, remarks).items():
            placed[loop].append(copy)
    return dict(placed)


def place_calls(text: CompiledText, resolved: list[ResolvedRemark]) -> dict[int | None, dict[str, Call]]:
    calls: dict[int | None, dict[str, Call]] = {}
    for each in resolved:
        remark = each.remark
        if remark.kind.endswith("inlined") and (place := each.view.place(remark.place.line)):
            made = calls.setdefault(text.index(each.view, remark.place.line), {})
            # What the compiler cannot inline, the linker may.
            if remark.subject not in made or not made[remark.subject].inlined:
                made[remark.subject] = Call(
                    remark.subject, remark.kind == "inlined", place, remark.routine, remark.text
                )
    return calls


def _out_of_callee(text: CompiledText, index: int, remark: Remark) -> tuple[int, Remark]:
    """Move a remark on an inlined statement that is in no loop to the call site, whose loop it is about."""
    while remark.chain and not text.around(index) and not _hides_loop(text, index):
        call = remark.chain[0].call
        outer = text.index_of(call) if call else None
        if outer is None:
            break
        index = outer
        remark = replace(remark, chain=remark.chain[1:])
    return index, remark


def _assign(text: CompiledText, remarks: list[tuple[int, Remark]]) -> dict[Loop, CopyRemarks]:
    assigned: dict[Loop, CopyRemarks] = defaultdict(list)
    later = []
    for index, remark in sorted(remarks, key=lambda each: each[1].kind in _VERDICTS):
        loop = text.forest.loops.get(index)
        if remark.kind not in _VERDICTS:
            if loop is None and remark.kind != "straight-line" and _hides_loop(text, index):
                loop = text.forest.implicit_loop(index)
            if loop := loop or text.forest.innermost(index):
                assigned[loop].append(remark)
        elif loop and not (is_replaced(assigned.get(loop, [])) and _shared_around(loop)):
            assigned[loop].append(remark)
        else:
            later.append((index, remark))
    settled = {loop for loop, copy in assigned.items() if _is_settled(copy)}
    for index, remark in later:
        if loop := _owner(text, index, remark, settled):
            assigned[loop].append(remark)
    return assigned


def _owner(text: CompiledText, index: int, remark: Remark, settled: set[Loop]) -> Loop | None:
    around = text.around(index)
    if index not in text.forest.loops and _hides_loop(text, index) and not remark.outer:
        return text.forest.implicit_loop(index)
    free = next((loop for loop in around if loop not in settled), None)
    statement = text.forest.statements[index]
    if (not around or free is not around[0]) and index not in text.forest.loops and not remark.outer:
        if statements.may_be_array_assignment(statement, text.forest.scope(index)):
            return text.forest.implicit_loop(index)
        if statement.text.startswith("call") and not (free and free.own):
            return None  # the compiler's own loop, which packs an argument
    if free and free is not around[0] and not (free.own or free.collapsed):
        # Only a work-shared loop is reported at an inner loop's line, so this is another version of the inner loop.
        return around[0] if remark.kind == "vectorised" and around[0].kind != "array" and not remark.outer else None
    return free


def is_replaced(copy: CopyRemarks) -> bool:
    """Whether the loop was unrolled, or replaced by a library call, before the vectoriser saw it."""
    return any(each.kind in ("unrolled", "library-call") and not each.partial for each in copy)


def _is_settled(copy: CopyRemarks) -> bool:
    return is_replaced(copy) or any(each.kind in _VERDICTS for each in copy)


def _shared_around(loop: Loop) -> bool:
    return any(each.own for each in loop.ancestors())


def _hides_loop(text: CompiledText, index: int) -> bool:
    return statements.hides_loop(text.forest.statements[index])
