"""Putting one loop on a device, with the routines that it calls."""

import re
from typing import Any

from psyclone.domain.common.transformations import KernelModuleInlineTrans
from psyclone.psyGen import CodedKern
from psyclone.psyir import nodes
from psyclone.psyir.nodes.array_mixin import ArrayMixin
from psyclone.psyir.symbols import ScalarType

from psybuild.engine.hooks.compat import is_psy_layer, variable_of
from psybuild.engine.lowering.footprints import declaration, is_indexed, local_callee, user_calls, uses
from psybuild.engine.lowering.independence import Sharing
from psybuild.engine.lowering.ledger import Refusal
from psybuild.engine.lowering.parallel.directives import AccLoop, AccParallel, Target, private_names, wrap

_DECLARATIONS = {"acc": nodes.ACCRoutineDirective, "omp": nodes.OMPDeclareTargetDirective}


def offload(loop: Any, model: str, clauses: Sharing, depth: int) -> Any:
    check_runs_on_host(loop)
    _declare_callees(loop, model)
    collapse = depth if depth > 1 else None
    if model == "acc":
        inner = wrap([loop], AccLoop(collapse=collapse))
        inner.reductions = clauses.reductions
        with_clauses(inner, Sharing(clauses.private))
    else:
        inner = wrap([loop], nodes.OMPTeamsDistributeParallelDoDirective(omp_schedule="none", collapse=collapse))
        with_clauses(inner, clauses)
    outer = wrap([inner], AccParallel() if model == "acc" else Target())
    outer.own = frozenset(private_names(inner))
    outer.results = frozenset(name for _, name in clauses.reductions)
    for use in () if is_psy_layer(loop.root) else uses(loop):
        if use.written and not is_indexed(use.reference) and use.name not in outer.own | outer.results:
            raise Refusal(f"the scalar {use.name} is set in the loop, and would not come back from the device")
    return outer


def with_clauses(directive: Any, clauses: Sharing) -> Any:
    table = directive.dir_body[0].loop_body.symbol_table
    directive.explicitly_private_symbols.update(map(table.lookup, clauses.private))
    for operator, name in clauses.reductions:
        sign = nodes.OMPReductionClause.ReductionClauseTypes[operator]
        directive.addchild(nodes.OMPReductionClause(sign, children=[nodes.Reference(table.lookup(name))]))
    return directive


def check_runs_on_host(loop: Any) -> None:
    if any(type(each) in _DECLARATIONS.values() for each in loop.ancestor(nodes.Routine).children):
        raise Refusal("the routine is called from a loop on the device")


def check_code(code: Any) -> None:
    """Refuse a loop or a routine that a device cannot run, or whose data a plain copy does not move."""
    if code.walk(nodes.CodeBlock) or any(each.is_pointer for each in code.walk(nodes.Assignment)):
        raise Refusal("Fortran that PSyclone does not understand cannot go to a device")
    for call in code.walk(nodes.IntrinsicCall):
        if not call.is_available_on_device():
            raise Refusal(f"the intrinsic {call.routine.name.lower()} is not available on every device")
    for use in uses(code):
        symbol = use.reference.symbol
        text = declaration(use.reference.symbol)
        intrinsic = getattr(getattr(symbol, "datatype", None), "intrinsic", None)
        if intrinsic == ScalarType.Intrinsic.CHARACTER or text.startswith("character"):
            raise Refusal(f"{use.name} is text, which devices do not handle")
        if isinstance(code, nodes.Routine):
            continue
        if re.search(r"\*\s*\)", text):
            raise Refusal(f"{use.name} has an assumed size, so it cannot be copied to the device")
        if symbol is code.ancestor(nodes.Routine).return_symbol:
            raise Refusal(f"{use.name} is the function's result")
        if isinstance(use.reference, nodes.StructureReference) and (use.written or _may_be_deep(use.reference)):
            raise Refusal(f"{use.reference.get_signature_and_indices()[0]} would need a deep copy to the device")


def _may_be_deep(reference: Any) -> bool:
    return any(isinstance(member, ArrayMixin) for member in reference.walk(nodes.Member)) or bool(
        getattr(reference.datatype, "shape", None)
    )


def _declare_callees(code: Any, model: str) -> None:
    """Mark each callee for the device. The directive goes inside it, so one from another file is copied here."""
    for call in [*user_calls(code), *code.walk(CodedKern)]:
        name = call.name if isinstance(call, CodedKern) else call.routine.name
        if isinstance(call, CodedKern) or not local_callee(call):
            if isinstance(call.ancestor(nodes.Container), nodes.FileContainer):
                raise Refusal(f"{name} would have to be copied here for the device, and the caller is in no module")
            KernelModuleInlineTrans().apply(call)
        for routine in call.get_callees():
            if not routine.walk(_DECLARATIONS[model]):
                _declare(routine, model, name)


def _declare(routine: Any, model: str, name: str) -> None:
    try:
        check_code(routine)
        if routine.walk(nodes.Directive):
            raise Refusal("it has directives of its own")
        for reference in (use.reference for use in uses(routine)):
            if not (reference.symbol.is_automatic or reference.symbol.is_argument or _is_constant(reference.symbol)):
                raise Refusal(f"it uses {reference.name}, which is not on the device")
        for loop in routine.walk(nodes.Loop):
            if not loop.variable.is_automatic:
                raise Refusal(f"it uses {variable_of(loop)}, which is not on the device")
    except Refusal as refusal:
        raise Refusal(f"{name} cannot run on the device: {refusal}") from None
    routine.children.insert(0, _DECLARATIONS[model]())
    _declare_callees(routine, model)


def _is_constant(symbol: Any) -> bool:
    if symbol.is_import:
        try:
            symbol.resolve_type()
        except Exception:  # its module cannot be found, or does not give its type
            return False
    return bool(getattr(symbol, "is_constant", False)) or "parameter" in declaration(symbol)
