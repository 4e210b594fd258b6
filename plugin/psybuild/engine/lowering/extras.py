"""`initialise` and `profile`, which add statements around what the other hints have made."""

from functools import partial
from typing import Any

from psyclone.psyGen import HaloExchange
from psyclone.psyir import nodes
from psyclone.psyir.symbols import ArrayType, ScalarType
from psyclone.psyir.transformations import ProfileTrans

from psybuild.engine.hooks.compat import bounds, variable_of
from psybuild.engine.lowering.footprints import declaration, uses
from psybuild.engine.lowering.ledger import Refusal
from psybuild.engine.lowering.matching import HintedTree, enclosing
from psybuild.engine.lowering.parallel.directives import private_names
from psybuild.hints.values import matches

_ZEROS = {"BOOLEAN": "false", "CHARACTER": "", "INTEGER": "0", "REAL": "0.0"}


def initialise(hinted: HintedTree) -> None:
    for loop, given in hinted.having("initialise"):
        if any(hinted.of(outer).get("initialise") == given for outer in enclosing(loop)):
            continue
        symbols = {use.name: use.reference.symbol for use in uses(loop)}
        symbols |= {variable_of(each): each.variable for each in loop.walk(nodes.Loop)}
        for name in sorted(name for name in symbols if matches(given.value, [name])):
            hinted.ledger.attempt(given, loop, partial(_set_to_zero, symbols[name], _outside(loop)), {"names": name})


def _outside(loop: Any) -> Any:
    """The statement to put things around: the outermost directive that holds the loop, or else the loop."""
    while directive := loop.ancestor(nodes.RegionDirective):
        loop = directive
    return loop


def _set_to_zero(symbol: Any, statement: Any) -> None:
    datatype = symbol.datatype
    text = declaration(symbol)
    shape = datatype.shape if isinstance(datatype, ArrayType) else ()
    intrinsic = ScalarType.Intrinsic.CHARACTER if text.startswith("character") else getattr(datatype, "intrinsic", None)
    if not symbol.is_automatic or "save" in text or "pointer" in text or "allocatable" in text:
        raise Refusal(f"{symbol.name} is not a plain local variable, so it may already have a value")
    if any(loop.variable is symbol for loop in enclosing(statement)):
        raise Refusal(f"{symbol.name} counts a loop around this one")
    if not isinstance(intrinsic, ScalarType.Intrinsic) or ArrayType.Extent.DEFERRED in shape:
        raise Refusal(f"{symbol.name} is not of an intrinsic type and a fixed shape")
    if _may_have_value(symbol, statement) and not _only_counts_loops(symbol, statement.ancestor(nodes.Routine)):
        raise Refusal(f"{symbol.name} may already have a value, which the loop or later code may need")
    zero = nodes.Literal(_ZEROS[intrinsic.name], ScalarType(intrinsic, ScalarType.Precision.UNDEFINED))
    statement.parent.addchild(nodes.Assignment.create(nodes.Reference(symbol), zero), statement.position)


def _only_counts_loops(symbol: Any, routine: Any) -> bool:
    own = (use.reference for use in uses(routine) if use.reference.symbol is symbol)
    return all(any(loop.variable is symbol and not _in_bounds(each, loop) for loop in enclosing(each)) for each in own)


def _in_bounds(reference: Any, loop: Any) -> bool:
    return any(each is reference for bound in bounds(loop) for each in bound.walk(nodes.Reference))


def _may_have_value(symbol: Any, statement: Any) -> bool:
    """Whether anything can set it before the statement, other than in a private copy or by an earlier `initialise`."""
    routine = statement.ancestor(nodes.Routine)
    around = enclosing(statement)
    order = {id(node): index for index, node in enumerate(routine.walk(nodes.Node))}
    reach = max(order[id(node)] for node in around[-1].walk(nodes.Node)) if around else order[id(statement)]
    for use in uses(routine):
        if use.written and use.reference.symbol is symbol and order[id(use.reference)] <= reach:
            team = use.reference.ancestor((nodes.OMPParallelDirective, nodes.ACCLoopDirective))
            ours = use.reference.parent.ast is None and isinstance(use.reference.parent, nodes.Assignment)
            if not (ours or (team and symbol.name.lower() in private_names(team))):
                return True
    loops = (loop for loop in routine.walk(nodes.Loop) if loop.variable is symbol and order[id(loop)] < reach)
    return any(not loop.ancestor(nodes.RegionDirective) for loop in loops)


def profile(hinted: HintedTree) -> None:
    timed = set()
    for loop, given in hinted.having("profile"):
        colours = enclosing(loop)[-1:] if hinted.layer else []
        statement = _outside(colours[0] if colours else loop)
        if id(statement) not in timed:
            timed.add(id(statement))
            hinted.ledger.attempt(given, loop, partial(ProfileTrans().apply, [statement]))
    for routine, given in hinted.having("profile", nodes.Routine):
        body = list(routine.children)
        if hinted.layer:  # what comes before the first loop or exchange only sets up
            first = next(index for index, each in enumerate(body) if each.walk((nodes.Loop, HaloExchange)))
            body = body[first:]
        if body and isinstance(body[-1], nodes.Return):
            body.pop()
        if body:
            hinted.ledger.attempt(given, routine, partial(_time_routine, routine, body))


def _time_routine(routine: Any, body: list[Any]) -> None:
    if routine.walk((nodes.ACCRoutineDirective, nodes.OMPDeclareTargetDirective)):
        raise Refusal("the routine is called from a loop on the device")
    ProfileTrans().apply(body)
