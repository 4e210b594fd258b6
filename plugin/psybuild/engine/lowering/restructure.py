"""Hints that reshape loops. PSyclone checks few of their dependences, so each result is compared with the original."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from psyclone.domain.common.transformations import KernelModuleInlineTrans
from psyclone.psyir import nodes
from psyclone.psyir.symbols import RoutineSymbol
from psyclone.psyir.transformations import ChunkLoopTrans, InlineTrans, LoopFuseTrans, LoopSwapTrans

from psybuild.engine.hooks.compat import variable_of
from psybuild.engine.lowering.footprints import local_callee, spellings, user_calls
from psybuild.engine.lowering.independence import analyse, promises_for
from psybuild.engine.lowering.ledger import Refusal
from psybuild.engine.lowering.matching import HintedTree, enclosing
from psybuild.engine.lowering.rehearsal import EVERY_DOUBT, Step, carry_out, doubts_for, record_promises
from psybuild.hints.matching import Given
from psybuild.hints.values import matches

_ALL_BUT_ORDER = EVERY_DOUBT - {"reversed-dependence", "pointer-alias"}


def restructure(hinted: HintedTree) -> None:
    carry_out(hinted, list(_inlinings(hinted)), compare=True)
    _fuse_all(hinted)
    for step, outer in _carry_out(hinted, _outermost(hinted, "interchange"), _interchange):
        hinted.swap(step.nodes[0], outer)
    for kind in ("tile", "split"):
        for step, outer in _carry_out(hinted, _outermost(hinted, kind), _tile):
            count = len(_sizes(step.given))
            nest = outer.walk(nodes.Loop)
            for blocks, element in zip(nest[:count], nest[count:], strict=False):
                hinted.stands_for(blocks, element)
            hinted.swap(step.nodes[0], outer)


def _outermost(hinted: HintedTree, kind: str) -> list[tuple[Any, Given]]:
    """The loops to apply a hint to: each nest's outermost for `interchange` and `tile`, and all for `split`."""
    found = hinted.having(kind)
    return [(loop, given) for loop, given in found if kind == "split" or not hinted.around(loop.parent, kind)]


def _carry_out(hinted: HintedTree, hints: list[tuple[Any, Given]], change: Any) -> list[tuple[Step, Any]]:
    steps = []
    for loop, given in hints:
        options = {"sizes": _sizes(given)} if given.value else {}
        moved_inwards = len(_sizes(given)) - 1 if given.value else 1
        reordered = loop.walk(nodes.Loop)[:moved_inwards]
        doubts = doubts_for(hinted, loop, *_ALL_BUT_ORDER) if _independent(hinted, reordered, loop) else EVERY_DOUBT
        promises = promises_for(hinted, loop) if reordered else ()
        steps.append(Step(given, (loop,), partial(change, **options), options, promises, doubts))
    done = carry_out(hinted, steps, compare=True)
    for step, _ in done:
        record_promises(hinted, step)
    return done


def _independent(hinted: HintedTree, loops: list[Any], top: Any) -> bool:
    """Whether these loops carry no dependence, and so can move inwards. If not, the verifier must prove the change."""
    try:
        return not any(analyse(hinted, loop, top).reductions for loop in loops)
    except Exception:
        return False


def _sizes(given: Given) -> tuple[int, ...]:
    return given.value if given.kind == "tile" else (given.value,)


def _nest(loop: Any, depth: int) -> list[Any]:
    nest = [loop]
    while len(nest) < depth:
        body = nest[-1].loop_body.children
        if len(body) != 1 or not isinstance(body[0], nodes.Loop):
            raise Refusal(f"the loop over {variable_of(nest[-1])} does not hold just one loop")
        nest.append(body[0])
    return nest


def _interchange(loop: Any) -> Any:
    inner = _nest(loop, 2)[1]
    LoopSwapTrans().apply(loop)
    return inner


def _tile(loop: Any, sizes: tuple[int, ...]) -> Any:
    nest = _nest(loop, len(sizes))
    blocks = []
    for each, size in zip(nest, sizes, strict=True):
        step = each.step_expr
        if not (isinstance(step, nodes.Literal) and step.value.isdigit()):
            raise Refusal(f"the step of the loop over {variable_of(each)} is not a positive constant")
        # PSyclone counts indices, not iterations, and loses the stride unless a block is a whole number of steps.
        ChunkLoopTrans().apply(each, chunksize=size * int(step.value))
        blocks.append(each.ancestor(nodes.Loop))
    for index in reversed(range(len(nest))):
        for _ in blocks[index + 1 :]:
            LoopSwapTrans().apply(nest[index])
    return blocks[0]


def _fuse_all(hinted: HintedTree) -> None:
    """Fuse loops from the outside in, since fusing two loops makes neighbours of the loops inside them."""
    for depth in sorted({len(enclosing(loop)) for loop, _ in hinted.having("fuse")}):
        level = [(loop, given) for loop, given in hinted.having("fuse") if len(enclosing(loop)) == depth]
        steps = [
            Step(given, (loop,), _fuse, doubts=EVERY_DOUBT)
            for loop, given in level
            if follows_one_to_fuse(hinted, loop)
        ]
        for step, first in carry_out(hinted, steps, compare=True):
            absorb(hinted, first, step.nodes[0])


def follows_one_to_fuse(hinted: HintedTree, loop: Any) -> bool:
    """Whether the statement before this loop also has the hint `fuse`.

    A loop with no such neighbour on either side is refused, unless the hint covers a routine or loop around it.
    """
    before, after = (
        0 <= position < len(loop.siblings) and "fuse" in hinted.of(loop.siblings[position])
        for position in (loop.position - 1, loop.position + 1)
    )
    if not (before or after or hinted.around(loop.parent, "fuse")):
        hinted.ledger.refuse(hinted.of(loop)["fuse"], loop, "no other loop of the scope is next to it")
    return before


def absorb(hinted: HintedTree, first: Any, second: Any) -> None:
    """Give the fused loop the hints of both loops. Where they differ, those of the first win."""
    for given in [*hinted.of(second).values(), *hinted.of(first).values()]:
        hinted.give(first, given)


def _fuse(loop: Any) -> Any:
    first = loop.siblings[loop.position - 1]
    # PSyclone renames the second loop's variable only where it is read.
    inner = [variable_of(each) for each in loop.loop_body.walk(nodes.Loop)]
    if variable_of(first) in inner:
        raise Refusal(f"the second loop holds a loop over {variable_of(first)}, the variable of the first")
    LoopFuseTrans().apply(first, loop)
    return first


def _inlinings(hinted: HintedTree) -> Iterator[Step]:
    for call in reversed(user_calls(hinted.psyir)):
        given = hinted.around(call, "inline")
        # With no names given, `a(i)` from an unread module is more likely an array than a function.
        is_call = isinstance(call.parent, nodes.Schedule) or isinstance(call.routine.symbol, RoutineSymbol)
        if given and matches(given.value, spellings(call.routine)) and (is_call or given.value != ("*",)):
            yield Step(given, (call,), _inline, {"routine": call.routine.name.lower()}, doubts=EVERY_DOUBT)


def _inline(call: Any) -> None:
    if not local_callee(call):
        KernelModuleInlineTrans().apply(call)
    InlineTrans().apply(call)
