"""Functions of the PSyIR that cost far more than they need to on real code, restated or remembered."""

from functools import cache, lru_cache
from typing import Any

from psyclone.core import symbolic_maths
from psyclone.psyGen import Transformation
from psyclone.psyir.nodes import Call
from psyclone.psyir.symbols import SymbolTable


def install() -> None:
    lookup, valid_options = SymbolTable.lookup, cache(Transformation.get_valid_options.__func__)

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

    SymbolTable.lookup = quick_lookup
    Call._reconcile = _reconcile
    Transformation.get_valid_options = classmethod(lambda cls: valid_options(cls).copy())
    # The same few array bounds are compared for every section that is written.
    symbolic_maths.simplify = lru_cache(maxsize=4096, typed=True)(symbolic_maths.simplify)


def _reconcile(call: Any) -> None:
    """PSyclone's is quadratic, and runs twice for each argument. Physics routines take hundreds."""
    known = {entry[0]: entry for entry in reversed(call._argument_names)}
    call._argument_names = [known.get(key) or (key, None) for key in map(id, call.arguments)]
