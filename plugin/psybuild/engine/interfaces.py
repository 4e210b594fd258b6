"""Comparing an LFRic kernel's subroutines with the interface that its metadata implies. Call only in a child.

A compiler sees the mistake only where some algorithm calls the kernel, and then reports it on a generated line.
"""

import logging
from dataclasses import dataclass, replace
from typing import Any

import fparser.api
from fparser.one import block_statements
from psyclone.configuration import Config
from psyclone.domain.lfric import LFRicKern, LFRicKernMetadata
from psyclone.errors import PSycloneError
from psyclone.parse import kernel
from psyclone.psyir.nodes import Routine

from psybuild.engine.hooks.stubs import allow_any_basis
from psybuild.engine.invocation import Remark

_ACCESSES = {"READ": "in", "WRITE": "out", "READWRITE": "inout"}


@dataclass(frozen=True)
class _Argument:
    name: str
    type: str
    rank: int
    intent: str  # empty when it is not stated
    line: int = 0


def compare_interfaces(path: str, config: str | None) -> list[Remark]:
    """One remark for each difference, or for each kernel in the file that agrees or cannot be checked."""
    logging.disable()
    Config.get(do_not_load_file=True).load(config)
    Config.get().api = "lfric"
    allow_any_basis()
    try:
        tree = kernel.get_kernel_parse_tree(path)
    except PSycloneError:
        return [Remark("error", "PSyclone cannot parse this kernel; compile it to find the mistake")]
    statements = [statement for statement, _ in fparser.api.walk(tree)]
    routines = {each.name.lower(): each for each in statements if isinstance(each, block_statements.Subroutine)}
    kinds = [each for each in statements if isinstance(each, block_statements.Type)]
    return [remark for kind in kinds if "meta_args" in kind.a.components for remark in _kernel(kind, tree, routines)]


def _kernel(kind: Any, tree: Any, routines: dict[str, Any]) -> list[Remark]:
    line = kind.item.span[0]
    try:
        metadata = LFRicKernMetadata(tree, name=kind.name)
    except Exception as error:
        return [Remark("error", f"the metadata of {kind.name} is invalid: {_reason(error)}", line)]
    try:
        expected = _expected(metadata)
    except Exception as error:
        return [Remark("unchecked", f"{kind.name} has no stub to compare with: {_reason(error)}", line)]
    bound = metadata.procedure.name
    names = [bound] if bound in routines else kernel.get_kernel_interface(kind.name, tree)[1]
    found = [remark for name in names for remark in _differences(routines[name], expected)]
    return [replace(each, kernel=kind.name, routine=bound) for each in found or [Remark("agrees", "", line)]]


def _expected(metadata: Any) -> list[_Argument]:
    if metadata.iterates_over.endswith("dof"):  # no stub is made for these, which get one value of each argument
        return [
            _Argument(f"meta_args({index})", each.data_type[3:], 0, "in" if each.access.name == "READ" else "inout")
            for index, each in enumerate(metadata.arg_descriptors, 1)
            for _ in range(max(each.vector_size, 1))
        ]
    call = LFRicKern()
    call.load_meta(metadata)
    return [_implied(symbol) for symbol in call.gen_stub.walk(Routine)[0].symbol_table.argument_list]


def _reason(error: Exception) -> str:
    return " ".join(str(error).split()).partition("Error: ")[2][:300] or f"{type(error).__name__}: {error}"[:300]


def _implied(symbol: Any) -> _Argument:
    datatype = getattr(symbol.datatype, "partial_datatype", symbol.datatype)
    intent = _ACCESSES.get(symbol.interface.access.name, "")
    return _Argument(
        symbol.name, datatype.intrinsic.name.lower().replace("boolean", "logical"), _rank(datatype), intent
    )


def _rank(datatype: Any) -> int:
    return len(getattr(datatype, "shape", ()))


def _declared(routine: Any, name: str) -> _Argument:
    variable = routine.get_variable(name)
    declaration = variable.get_typedecl()
    shape = variable.get_array_spec() if variable.is_array() else ()
    return _Argument(
        name,
        type(declaration).__name__.lower().replace("doubleprecision", "real"),
        len(shape),
        "".join(variable.intent or ()).lower().replace(" ", ""),
        (declaration.item or routine.item).span[0],
    )


def _differences(routine: Any, expected: list[_Argument]) -> list[Remark]:
    actual = [_declared(routine, name) for name in routine.args]
    found = [
        Remark("error", f"argument {index} of {routine.name}, '{has.name}', {problem}", has.line)
        for index, (has, wanted) in enumerate(zip(actual, expected, strict=False), 1)
        if (problem := _difference(has, wanted))
    ]
    if len(actual) == len(expected):
        return found
    # Every argument after a missing one differs too, so only the first difference is reported.
    if found:
        detail = f"the first to differ is {found[0].text}"
    elif len(actual) < len(expected):
        detail = f"it lacks '{expected[len(actual)].name}'"
    else:
        detail = f"nothing is passed for '{actual[len(expected)].name}'"
    message = f"{routine.name} takes {len(actual)} arguments, but its metadata implies {len(expected)}; {detail}"
    return [Remark("error", message, found[0].line if found else routine.item.span[0])]


def _difference(has: _Argument, wanted: _Argument) -> str:
    if has.type != wanted.type:
        found = has.type
        implied = wanted.type
    elif has.rank != wanted.rank:
        found, implied = (f"of rank {each.rank}" if each.rank else "a scalar" for each in (has, wanted))
    elif has.intent and wanted.intent and has.intent != wanted.intent:
        found, implied = (f"intent({each.intent})" for each in (has, wanted))
    else:
        return ""
    return f"is {found}, but the metadata implies '{wanted.name}', which is {implied}"
