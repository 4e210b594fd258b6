"""What a piece of code reads and writes, by name. Deliberately coarse: the verifier has the fine analysis."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from psyclone.psyir import nodes
from psyclone.psyir.nodes.array_mixin import ArrayMixin
from psyclone.psyir.symbols import ArgumentInterface, ArrayType, DataTypeSymbol, ScalarType

from psybuild.engine.hooks.compat import is_loop_variable

SHARED_STORAGE = "*"  # stands for all that a pointer might reach


@dataclass(frozen=True)
class Use:
    reference: Any
    written: bool

    @property
    def name(self) -> str:
        return str(self.reference.symbol.name).lower()


@dataclass(frozen=True)
class Footprint:
    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    calls: bool = False  # a callee may use what its caller does not name

    def __or__(self, other: "Footprint") -> "Footprint":
        return Footprint(self.reads | other.reads, self.writes | other.writes, self.calls or other.calls)

    def clashes(self, other: "Footprint") -> bool:
        return any(a.writes & (b.reads | b.writes) or (a.writes and b.calls) for a, b in ((self, other), (other, self)))


def footprint(pieces: Iterable[Any], without: Collection[str] = (), scalars: bool = True) -> Footprint:
    reads: set[str] = set()
    writes: set[str] = set()
    calls = False
    for piece in pieces:
        calls = calls or bool(user_calls(piece))
        for use in uses(piece):
            symbol = use.reference.symbol
            aliased = may_share_storage(symbol)
            if use.name not in without and (scalars or aliased or not is_scalar(symbol)):
                (writes if use.written else reads).update([use.name, SHARED_STORAGE] if aliased else [use.name])
    return Footprint(frozenset(reads), frozenset(writes), calls)


def uses(node: Any) -> Iterator[Use]:
    """The uses of data under a node, less loop variables, callees' names and the subjects of `size` and its like."""
    for reference in node.walk(nodes.Reference):
        parent = reference.parent
        if isinstance(parent, nodes.Call):
            inquiry = isinstance(parent, nodes.IntrinsicCall) and parent.is_inquiry and reference.position == 1
            if reference is not parent.routine and not inquiry:
                yield Use(reference, _callee_may_write(parent, reference))
        elif not is_loop_variable(reference):
            assigned = isinstance(parent, nodes.Assignment) and reference is parent.lhs
            yield Use(reference, assigned or isinstance(parent, nodes.CodeBlock))


def _callee_may_write(call: Any, argument: Any) -> bool:
    is_function = not isinstance(call.parent, nodes.Schedule)
    if is_function and (call.is_pure or isinstance(call, nodes.IntrinsicCall)):
        return False
    callee = local_callee(call)
    index = argument.position - 1
    dummies = callee.symbol_table.argument_list if callee else []
    if index >= len(dummies) or call.argument_names[index]:
        return True
    return bool(dummies[index].interface.access != ArgumentInterface.Access.READ)


def local_callee(call: Any) -> Any:
    container = call.ancestor(nodes.Container)
    name = call.routine.name.lower()
    routines = (each for each in container.children if isinstance(each, nodes.Routine))
    return next((routine for routine in routines if routine.name.lower() == name), None)


def user_calls(node: Any) -> list[Any]:
    return [call for call in node.walk(nodes.Call) if not isinstance(call, nodes.IntrinsicCall)]


def spellings(reference: Any) -> list[str]:
    """The names by which a hint can match a reference: for `a%b(i)%c`, those are a, a%b and a%b%c."""
    parts = str(reference.get_signature_and_indices()[0]).lower().split("%")
    return ["%".join(parts[: count + 1]) for count in range(len(parts))]


def declaration(symbol: Any) -> str:
    """The text of a declaration that PSyclone copies through, such as a pointer's; else nothing."""
    return str(getattr(getattr(symbol, "datatype", None), "declaration", "")).lower()


def is_array(symbol: Any) -> bool:
    text = declaration(symbol)
    declared = re.search(rf"\bdimension\b|::\s*{re.escape(symbol.name.lower())}\s*\(", text)
    return bool(declared) or isinstance(getattr(symbol, "datatype", None), ArrayType)


def is_indexed(reference: Any) -> bool:
    return isinstance(reference, ArrayMixin) or is_array(reference.symbol)


def is_scalar(symbol: Any) -> bool:
    """Whether the symbol is known to be a scalar of intrinsic type, which goes to a device by value."""
    if text := declaration(symbol):
        return not (is_array(symbol) or text.startswith(("type", "class")) or "allocatable" in text)
    return isinstance(getattr(symbol, "datatype", None), ScalarType)


def may_share_storage(symbol: Any) -> bool:
    """Whether the symbol may be aliased: a pointer or target, or a structure or unknown type that may hide one."""
    if text := declaration(symbol):
        return bool(re.search(r"\b(pointer|target|equivalence)\b|^(type|class)", text))
    datatype = getattr(symbol, "datatype", None)
    if isinstance(datatype, ArrayType):
        return isinstance(datatype.intrinsic, DataTypeSymbol)
    return not isinstance(datatype, ScalarType)
