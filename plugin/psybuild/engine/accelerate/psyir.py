"""Functions of the PSyIR that cost far more than they need to on real code, restated."""

from typing import Any

from psyclone.psyir.nodes import Call, Node
from psyclone.psyir.symbols import SymbolTable


def install() -> None:
    walk, lookup = Node.walk, SymbolTable.lookup

    def quick_walk(self: Any, my_type: Any, stop_type: Any = None, depth: int | None = None) -> Any:
        """PSyclone's copies a list at every level of the tree."""
        if depth is not None:
            return walk(self, my_type, stop_type, depth)
        found: list[Any] = []
        pending = [self]
        take, add, keep = pending.pop, pending.extend, found.append
        while pending:
            node = take()
            if isinstance(node, my_type):
                keep(node)
            children = node._children
            if children and not (stop_type and isinstance(node, stop_type)):
                add(reversed(children))
        return found

    def quick_lookup(self: Any, name: Any, *arguments: Any, **options: Any) -> Any:
        """PSyclone's merges every symbol in scope into a new dictionary, to take one out."""
        if type(name) is not str or arguments or options.get("visibility"):
            return lookup(self, name, *arguments, **options)
        table, key, limit = self, name.lower(), options.get("scope_limit")
        while table:
            if key in table._symbols:
                return table._symbols[key]
            table = table.parent_symbol_table(limit)
        return lookup(self, name, **options)

    Node.walk = quick_walk
    SymbolTable.lookup = quick_lookup
    Call._reconcile = _reconcile


def _reconcile(call: Any) -> None:
    """PSyclone's is quadratic, and runs twice for each argument. Physics routines take hundreds."""
    known = {entry[0]: entry for entry in reversed(call._argument_names)}
    call._argument_names = [known.get(key) or (key, None) for key in map(id, call.arguments)]
