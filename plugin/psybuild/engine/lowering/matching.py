"""Matching hints to the nodes of PSyclone's tree."""

from typing import Any

from psyclone.psyGen import BuiltIn, InvokeSchedule, Kern
from psyclone.psyir.nodes import Call, Loop, Reference, Routine

from psybuild import script
from psybuild.engine.hooks.compat import bounds, is_psy_layer, variable_of
from psybuild.engine.lowering.footprints import declaration, spellings, uses
from psybuild.engine.lowering.ledger import Ledger
from psybuild.hints import Rule, matching
from psybuild.hints.matching import Given


class HintedTree:
    """A tree with its hints."""

    def __init__(self, rules: list[Rule], psyir: Any, ledger: Ledger) -> None:
        self.psyir = psyir
        self.ledger = ledger
        self.layer = is_psy_layer(psyir)
        self._hints: dict[int, tuple[Any, dict[str, Given]]] = {}
        self._elements: dict[int, Any] = {}
        for node, given in matching.reached(rules, _Tree(psyir)):
            self.give(node, given)

    def of(self, node: Any) -> dict[str, Given]:
        return self._hints.setdefault(id(node), (node, {}))[1]

    def give(self, node: Any, given: Given) -> None:
        matching.give(self.of(node), given)

    def names(self, node: Any, kind: str) -> tuple[str, ...]:
        return self.of(node)[kind].value if kind in self.of(node) else ()

    def having(self, kind: str, node_type: Any = Loop) -> list[tuple[Any, Given]]:
        return [(node, self.of(node)[kind]) for node in self.psyir.walk(node_type) if kind in self.of(node)]

    def around(self, node: Any, kind: str) -> Given | None:
        """The hint of the node itself, or of the nearest loop or routine around it."""
        while node is not None and kind not in self.of(node):
            node = node.ancestor((Loop, Routine))
        return None if node is None else self.of(node)[kind]

    def swap(self, first: Any, second: Any) -> None:
        """Exchange the hints of two loops, when one has taken the other's place."""
        ours = self.of(first)
        theirs = self.of(second)
        self._hints[id(first)] = (first, theirs)
        self._hints[id(second)] = (second, ours)

    def stands_for(self, blocks: Any, element: Any) -> None:
        self._elements[id(blocks)] = element

    def element(self, loop: Any) -> Any:
        """The loop whose independence PSyclone can judge: for a loop over blocks, the loop that was split."""
        return self._elements.get(id(loop), loop)


class _Tree:
    def __init__(self, psyir: Any) -> None:
        self.psyir = psyir
        self.is_layer = is_psy_layer(psyir)

    def routines(self) -> list[Any]:
        return list(self.psyir.walk(InvokeSchedule if self.is_layer else Routine))

    def loops(self, routine: Any) -> list[Any]:
        return list(routine.walk(Loop))

    def routine_names(self, routine: Any) -> list[str]:
        name = routine.name.lower()
        return [name, name.removeprefix("invoke_")] if isinstance(routine, InvokeSchedule) else [name]

    def kernel_names(self, routine: Any) -> list[str]:
        module = routine.parent
        types = [
            symbol.name
            for symbol in module.symbol_table.datatypesymbols
            if "meta_args" in declaration(symbol) or "meta_args" in getattr(symbol.datatype, "components", ())
        ]
        return [*types, routine.name, module.name] if types else []

    def offered(self, kind: str, criterion: str, loop: Any) -> list[str]:
        kernels = loop.walk(Kern)
        if criterion == "routine":
            return self.routine_names(loop.ancestor(Routine, include_self=True))
        if criterion == "names" and kind != "loops":
            own = [kernel for kernel in kernels if isinstance(kernel, BuiltIn) == (kind == "builtins")]
            return [name for kernel in own for name in kernel_names(kernel)]
        if criterion in ("names", "inside"):
            return [variable_of(each) for each in ([loop] if criterion == "names" else enclosing(loop))]
        if criterion == "calls":
            called = [name for call in loop.walk(Call) for name in spellings(call.routine)]
            return called + [name for kernel in kernels for name in kernel_names(kernel)]
        if criterion == "bound":
            return [name for bound in bounds(loop) for each in bound.walk(Reference) for name in spellings(each)]
        if kernels:
            written = (arg for kernel in kernels for arg in kernel.arguments.args if arg.access.name != "READ")
            return [name for arg in written for name in (arg.name, arg.text) if name]
        return [name for use in uses(loop.loop_body) if use.written for name in spellings(use.reference)]

    def depth(self, loop: Any) -> int:
        return len(enclosing(loop)) + 1

    def is_innermost(self, loop: Any) -> bool:
        return not loop.loop_body.walk(Loop)

    def names_used(self, node: Any) -> set[str]:
        known = {name for each in node.walk(Reference) for name in spellings(each)}
        known |= {name for kernel in node.walk(Kern) for name in kernel_names(kernel)}
        return known | {variable_of(loop) for loop in node.walk(Loop)}


def select(rule: Rule, psyir: Any) -> list[Any]:
    return matching.select(rule, _Tree(psyir))


def enclosing(node: Any) -> list[Any]:
    loop = node.ancestor(Loop)
    return [loop, *enclosing(loop)] if loop else []


def kernel_names(kernel: Any) -> list[str]:
    if isinstance(kernel, BuiltIn):
        return [kernel.name]
    stem = kernel.module_name.lower().removesuffix("_mod")
    return [kernel.name, kernel.module_name, f"{stem}_type", stem]


def check_scopes(rules: list[Rule], unmatched: list[Rule], psyir: Any, ledger: Ledger, shared: bool) -> None:
    for place, message in matching.idle_rules(
        unmatched, _Tree(psyir), script.context().source or psyir.root.name, shared
    ):
        ledger.note(place, message)
    if not shared:
        matching.check_names(rules, _Tree(psyir))
