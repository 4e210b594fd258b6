"""What the identity of a variable tells, with no scope at hand: its name, and whose it is."""

from psybuild.program.arrays.data import Datum
from psybuild.program.scopes.storage import is_common, symbol_of


def variable_name(identity: str) -> str:
    """The declared name. A member of a common block has only the block's."""
    if is_common(identity):
        return symbol_of(identity, "")[0].common
    return identity.rpartition(":")[2].partition("@")[0]


def name_of(datum: Datum) -> str:
    """The datum's name, for messages."""
    return "%".join((variable_name(datum.root), *datum.path))


def owner_of(identity: str) -> str:
    """The name of the module, or the key of the routine, that declares a variable which is not in a common block."""
    return identity[1:].rpartition(":")[0]


def is_declared_in(identity: str, owner: str) -> bool:
    """Whether the module of this name, or the routine with this key, declares the variable."""
    return identity.startswith(f"@{owner}:")


def is_global(datum: Datum) -> bool:
    """Whether it belongs to a module or a common block."""
    return is_common(datum.root) or "#" not in datum.root
