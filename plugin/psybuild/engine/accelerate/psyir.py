"""Faster or cached versions of PSyIR functions that cost far more than they need to on real code."""

from functools import cache, lru_cache
from typing import Any

from psyclone.core import symbolic_maths
from psyclone.psyGen import Transformation
from psyclone.psyir.nodes import Call, Node
from psyclone.psyir.symbols import SymbolTable


def install() -> None:
    lookup = SymbolTable.lookup
    parent_table = SymbolTable.parent_symbol_table
    valid_options: Any = cache(Transformation.get_valid_options.__func__)

    def quick_lookup(self: Any, name: Any, *arguments: Any, **options: Any) -> Any:
        """Look a name up table by table. PSyclone's version first merges all symbols in scope into a dictionary."""
        if type(name) is not str or arguments or options.get("visibility"):
            return lookup(self, name, *arguments, **options)
        table = self
        key = name.lower()
        limit = options.get("scope_limit")
        while table:
            if key in table._symbols:
                return table._symbols[key]
            table = table.parent_symbol_table(limit)
        return None if options.get("otherwise", self) is None else lookup(self, name, **options)

    def quick_parent_table(self: Any, scope_limit: Any = None) -> Any:
        """Find the enclosing symbol table. PSyclone's version runs an import statement on every call."""
        if scope_limit is not None and not isinstance(scope_limit, Node):
            return parent_table(self, scope_limit)
        node = self.node
        while node and node is not scope_limit and (node := node.parent):
            if hasattr(node, "symbol_table"):
                return node.symbol_table
        return None

    SymbolTable.lookup = quick_lookup
    SymbolTable.parent_symbol_table = quick_parent_table
    Call._reconcile = _reconcile
    Node.update_signal = _update_signal
    Transformation.get_valid_options = classmethod(lambda cls: valid_options(cls).copy())
    # The same few array bounds are compared for every section that is written.
    symbolic_maths.simplify = lru_cache(maxsize=4096, typed=True)(symbolic_maths.simplify)


def _update_signal(node: Any, usual: Any = Node._update_node) -> None:
    """`Node.update_signal` as a loop. PSyclone's version makes two calls for each ancestor of every added node."""
    while node is not None and not node._disable_tree_update:
        if type(node)._update_node is usual:
            node._cached_abs_position = None
        else:
            node._disable_tree_update = True
            node._update_node()
            node._disable_tree_update = False
        node = node._parent


def _reconcile(call: Any) -> None:
    """`Call._reconcile` in linear time.

    PSyclone's version is quadratic and runs twice for each argument, of which physics routines take hundreds.
    """
    known = {entry[0]: entry for entry in reversed(call._argument_names)}
    call._argument_names = [known.get(key) or (key, None) for key in map(id, call.arguments)]
