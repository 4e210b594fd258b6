"""Whether added code may use an intrinsic: a program is free to give its name to something else."""

import re
from collections.abc import Iterable

from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.unseen_names import unseen_owner


def means_intrinsic(name: str, scope: Scope) -> bool:
    """Whether the name refers to the intrinsic here. Old code or an unseen module may have a `size`."""
    if scope.find(name) is not None or unseen_owner(name, scope):
        return False
    if scope.declarations.implicit_none or (scope.host and scope.unit.top.declarations.implicit_none):
        return True
    return not is_used_as_variable(name, scope)


def is_used_as_variable(name: str, scope: Scope) -> bool:
    """Whether the routine or its host has the name with no arguments, which a function's never is."""
    units = (scope.unit, *([scope.unit.host] if scope.unit.host else []))
    return any(_is_bare_in(name, (line.text for line in unit.lines)) for unit in units)


def _is_bare_in(name: str, texts: Iterable[str]) -> bool:
    """Whether the name stands with no brackets. Only `do` and `assign` can set a name that follows a keyword."""
    pattern = re.compile(rf"(?:(?<![\w$])|\bdo\d*|\bassign\d+to){name}(?![\w$(])")
    return any(name in text and pattern.search(text) for text in texts)
