"""Elements of common blocks and equivalences, by their place in the storage that they share."""

from copy import copy

from psybuild.fortran.expressions import Ref
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program.scopes.constants import constant, constant_bounds, type_of_symbol
from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.storage import place_in_common
from psybuild.verify.model.graph import Access
from psybuild.verify.symbolic.terms import Term


def by_address(first: Access, second: Access) -> tuple[Access, Access] | None:
    """Both accesses with their subscripts turned into offsets in the storage that they share.

    None unless all the variables involved have one type and constant bounds.
    """
    our_start = _start(first.variable, set())
    their_start = _start(second.variable, set())
    if not (our_start and their_start and our_start[0] == their_start[0]):
        return None
    types = {type_of_symbol(access.variable.symbol, access.variable.scope) for access in (first, second)}
    if len(types) > 1:
        return None
    ours = _addressed(first, our_start[1])
    theirs = _addressed(second, their_start[1])
    return (ours, theirs) if ours and theirs else None


def _addressed(access: Access, start: int) -> Access | None:
    """The access with one subscript, its address, for a variable that begins at `start`."""
    if access.path or access.indirect:
        return None
    if any(slot != ("", dimension) for dimension, (slot, _) in enumerate(access.subscripts)):
        return None
    offset = _offset(access.variable, access.subscript_values)
    if offset is None:
        return None
    addressed = copy(access)
    addressed.subscripts = ((("storage", 0), offset + start),)
    return addressed


def _offset(variable: Variable, subscripts: list[Term]) -> Term | None:
    bounds = constant_bounds(variable.symbol, variable.scope)
    if bounds is None or len(bounds) != len(subscripts):
        return None
    total = Term()
    stride = 1
    for (lower, upper), subscript in zip(bounds, subscripts, strict=True):
        total = total + (subscript - lower).scaled(stride)
        stride = stride * (upper - lower + 1)
    return total


def _start(variable: Variable, seen: set[Variable]) -> tuple[str, int] | None:
    """The common block or equivalence group that holds a variable, and its offset there in elements of its own type."""
    scope = variable.scope
    group = variable.scope.equivalent(variable.name)
    if variable.symbol.common:
        before = place_in_common(variable)
        return None if before is None else (variable.symbol.common, before)
    if group and variable.name == min(group) and not any(scope.declarations.symbols[x].common for x in group):
        return variable.identity, 0
    for members in scope.declarations.equated:
        refs = [ref for ref in map(parse_expression, members) if isinstance(ref, Ref)]
        for ours in (ref for ref in refs if ref.name == variable.name):
            for theirs in refs:
                other = scope.variable(theirs.name)
                if not other or other in {variable, *seen} or not _are_alike(variable, other):
                    continue
                start = _start(other, {variable, *seen})
                mine = _named(variable, ours)
                its = _named(other, theirs)
                if start and mine is not None and its is not None:
                    return start[0], start[1] + its - mine
    return None


def _are_alike(first: Variable, second: Variable) -> bool:
    types = {type_of_symbol(each.symbol, each.scope) for each in (first, second)}
    return len(types) == 1 and first.symbol.type != "character"


def _named(variable: Variable, ref: Ref) -> int | None:
    values = [constant(arg, variable.scope) for arg in ref.args]
    offset = _offset(variable, [Term(x) for x in values if x is not None]) if values else Term()
    return offset.constant if offset else None
