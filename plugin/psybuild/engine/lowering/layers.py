"""Hints for a PSy layer, in the order that PSyclone needs: bounds, fusion, colours, exchanges, then threads."""

from contextlib import suppress
from functools import partial
from typing import Any

from psyclone.domain.common.transformations import KernelModuleInlineTrans
from psyclone.domain.lfric import LFRicConstants, LFRicLoop
from psyclone.domain.lfric.transformations import LFRicLoopFuseTrans, LFRicRedundantComputationTrans
from psyclone.lfric import LFRicHaloExchange
from psyclone.psyGen import CodedKern, Kern
from psyclone.psyir import nodes
from psyclone.psyir.tools import DependencyTools
from psyclone.psyir.transformations import LoopFuseTrans, MoveTrans, TransformationError
from psyclone.transformations import LFRicAsyncHaloExchangeTrans, LFRicColourTrans, LFRicOMPLoopTrans

from psybuild import files
from psybuild.engine.lowering.ledger import Refusal
from psybuild.engine.lowering.matching import HintedTree, kernel_names
from psybuild.engine.lowering.restructure import absorb, follows_one_to_fuse
from psybuild.hints.matching import Given
from psybuild.hints.values import matches


def prepare_layer(hinted: HintedTree) -> None:
    attempt = hinted.ledger.attempt
    for loop, given in hinted.having("redundant"):
        options = {"depth": given.value} if given.value else {}
        attempt(given, loop, partial(LFRicRedundantComputationTrans().apply, loop, options=options), options)
    for loop, given in [each for each in hinted.having("fuse") if follows_one_to_fuse(hinted, each[0])]:
        if first := attempt(given, loop, partial(_fuse, loop)):
            absorb(hinted, first, loop)
    for kernel in hinted.psyir.walk(CodedKern):
        inline = hinted.around(kernel, "inline")
        if inline and matches(inline.value, kernel_names(kernel)):
            attempt(inline, kernel, partial(KernelModuleInlineTrans().apply, kernel))
    for loop, given in hinted.having("colour"):
        if _shares_values(loop) and (cells := attempt(given, loop, partial(_colour, loop))):
            hinted.swap(loop, cells)
    for exchange in hinted.psyir.walk(LFRicHaloExchange):
        overlap = hinted.around(_user_of(exchange), "asynchronous")
        if overlap and type(exchange) is LFRicHaloExchange:
            attempt(overlap, exchange, partial(_overlap, exchange))
    for loop in hinted.psyir.walk(LFRicLoop):
        if loop.loop_type == "null":  # its kernel takes the whole domain, so there is no loop to share out
            hinted.of(loop).pop("parallel", None)
            hinted.of(loop).pop("offload", None)


def _user_of(exchange: Any) -> Any:
    """The innermost loop of the nest that follows a halo exchange, or the exchange itself if none does."""
    for statement in exchange.siblings[exchange.position :]:
        if isinstance(statement, nodes.Loop):
            return statement.walk(nodes.Loop)[-1]
    return exchange


def check_loop(hinted: HintedTree, loop: Any, given: Given) -> None:
    if sums := [kernel.name for kernel in loop.walk(Kern) if kernel.is_reduction]:
        if given.kind == "offload":
            raise Refusal(f"PSyclone cannot do the reduction of {sums[0]} on a device")
        if "reductions" not in hinted.of(loop):
            raise Refusal(f"{sums[0]} is a reduction, which the hint reductions would allow")
    keeps_answers = given.kind == "offload" or files.is_within(given.place.file, files.shipped("site-configs"))
    if keeps_answers and any(kernel.name == "setval_random" for kernel in loop.walk(Kern)):
        raise Refusal("setval_random draws random numbers, which must keep their order")
    if isinstance(loop, LFRicLoop):
        if loop.loop_type in ("", "dof") and loop.has_inc_arg() and _shares_values(loop):
            raise Refusal("the kernel increments a field whose values cells share; the hint colour would allow it")
        LFRicOMPLoopTrans().validate(loop)
    elif given.kind == "offload":
        raise Refusal("only LFRic's PSy layers can be offloaded by hints")
    elif not loop.independent_iterations(dep_tools=(tools := DependencyTools())):
        raise Refusal(" ".join(map(str, tools.get_all_messages())))


def _shares_values(loop: Any) -> bool:
    if not isinstance(loop, LFRicLoop) or loop.loop_type != "" or not loop.iteration_space.endswith("cell_column"):
        return False
    return loop.field_space.orig_name not in LFRicConstants().VALID_DISCONTINUOUS_NAMES


def _colour(loop: Any) -> Any:
    block = loop.parent
    position = loop.position
    LFRicColourTrans().apply(loop)
    return block[position].loop_body[0]


def _fuse(loop: Any) -> Any:
    first = loop.siblings[loop.position - 1]
    if not isinstance(loop, LFRicLoop):
        LoopFuseTrans().apply(first, loop)
        return first
    ours, theirs = ([arg for kernel in each.walk(Kern) for arg in kernel.arguments.args] for each in (first, loop))
    common = [(a, b) for a in ours for b in theirs if a.is_field and a.text == b.text]
    # PSyclone fuses these without looking, though a cell would use values that its neighbours have yet to finish.
    for a, b in common if loop.loop_type != "dof" else ():
        if {a.access.name, b.access.name} != {"READ"} and (a.stencil or b.stencil or not a.discontinuous):
            raise Refusal(f"cells share values of {a.text}, which one loop writes and the other uses")
    # Built-ins work on any function space, so only a common field shows that the two loops are on the same one.
    if first.loop_type == loop.loop_type == "dof" and not common:
        raise Refusal("the loops have no field in common, so they may be on different function spaces")
    LFRicLoopFuseTrans().apply(first, loop, options={"same_space": loop.loop_type == "dof"})
    return first


def _overlap(exchange: Any) -> None:
    """Start the exchange as early as its field allows, and finish it where it was."""
    block = exchange.parent
    position = exchange.position
    LFRicAsyncHaloExchangeTrans().apply(exchange)
    start = block[position]
    with suppress(TransformationError):
        while start.position and isinstance(block[start.position - 1], nodes.Loop | LFRicHaloExchange):
            MoveTrans().apply(start, block[start.position - 1])
