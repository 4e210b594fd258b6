"""The arrays that move to a device and back as one piece, and the designators that name them.

Such an array holds numbers, or structures of nothing but numbers. It may be a component, at any depth. An array of
other structures only contains such arrays, and one `Datum` stands for that component of all its elements.
"""

from typing import NamedTuple

from psybuild.fortran.expressions import ONE, Expr, Range, Ref
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program.arrays.nominal import has_nominal_size
from psybuild.program.arrays.short_arrays import is_used_past_its_end
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.derived import (
    Member,
    definition,
    is_parent,
    lineage,
    member,
    members,
    runs_code,
    type_named,
)
from psybuild.program.scopes.names import DerivedType, Scope, Variable

ARRAY = "array"
STRUCTURE = "structure"
SCALAR = "scalar"


class Datum(NamedTuple):
    """A variable or one of its components, with no subscripts: the unit in which device data is tracked."""

    root: str  # the identity of a variable
    path: tuple[str, ...] = ()  # components

    def meets(self, other: "Datum") -> bool:
        """Whether one is part of the other."""
        return self.root == other.root and self.path[: len(other.path)] == other.path[: len(self.path)]


class Located(NamedTuple):
    """The datum that a designator names, or is part of."""

    datum: Datum
    kind: str  # ARRAY, SCALAR or STRUCTURE, which may hold any arrays; a component that cannot be seen is a STRUCTURE
    variable: Variable  # with associate names resolved
    symbols: tuple[Symbol, ...]  # its declaration, and those of the components in the datum's path
    at: int  # index of the designator's part that is the array; -1 if an associate name stands for less than all of it
    contiguous: bool = True  # as far as its subscripts show

    @property
    def name(self) -> str:
        return "%".join((self.variable.name, *self.datum.path))


class _Step(NamedTuple):
    declared: Member
    args: tuple[Expr, ...] | None
    scope: Scope  # in which its subscripts are evaluated
    at: int


def locate(ref: Ref, scope: Scope) -> Located | None:
    """The datum behind a designator. None for a constant, a value, or a variable whose declaration cannot be seen."""
    if ("located", ref) not in scope.known:
        scope.known["located", ref] = _locate(ref, scope)
    found: Located | None = scope.known["located", ref]
    return found


def _locate(ref: Ref, scope: Scope) -> Located | None:
    if (found := _steps(ref, scope)) is None:
        return None
    variable, steps, unseen = found
    steps = [each for n, each in enumerate(steps) if not (n and is_parent(each.declared[0]))]
    leaf = next((n for n, each in enumerate(steps) if each.declared[0].shape and is_plain(each.declared)), None)
    symbols = tuple(each.declared[0] for each in (steps if leaf is None else steps[: leaf + 1]))
    path = tuple(each.name for each in symbols[1:])
    if leaf is None:
        kind = STRUCTURE if unseen or symbols[-1].type == "type" or symbols[-1].shape == ("..",) else SCALAR
        return Located(Datum(variable.identity, path + unseen), kind, variable, symbols, -1)
    outer = not any(each.declared[0].shape and _is_spread(each) for each in steps[:leaf])
    contiguous = outer and leaf == len(steps) - 1 and _is_contiguous(steps[leaf])
    return Located(Datum(variable.identity, path), ARRAY, variable, symbols, steps[leaf].at, contiguous)


def _steps(ref: Ref, scope: Scope) -> tuple[Variable, list[_Step], tuple[str, ...]] | None:
    """Split a designator into its variable, a step for each declared part, and the names of unseen components."""
    variable = scope.variable(ref.name)
    args = ref.parts[0].args
    if variable is None or variable.has("parameter") or not variable.seen:
        return None
    steps = [_Step((variable.symbol, variable.scope), args, scope, 0)]
    unseen = tuple[str, ...]()
    if (selector := variable.associate) is not None:
        host = variable.scope.host
        names_storage = host and isinstance(selector, Ref) and not callee_of(selector, host)
        if not (host and isinstance(selector, Ref) and names_storage and (outer := _steps(selector, host))):
            return None
        variable, (*before, last), unseen = outer
        if last.args is None:
            last = last._replace(args=args, scope=scope, at=0 if last.at >= 0 else -1)
        else:  # a section of a section counts as one with gaps
            whole = not any(isinstance(arg, Range) for arg in args or ())
            last = last._replace(args=last.args if whole else (Range(step=ONE),), at=-1)
        steps = [*(each._replace(at=-1) for each in before), last]
    for at, part in enumerate(ref.parts[1:], 1):
        inner = None if unseen else member(steps[-1].declared, part.name)
        if inner:
            steps.append(_Step(inner, part.args, scope, at))
        else:
            unseen += (part.name,)
    return variable, steps, unseen


def _is_spread(step: _Step) -> bool:
    return step.args is None or any(type_of(arg, step.scope).rank != 0 for arg in step.args)


def _is_contiguous(step: _Step) -> bool:
    args = step.args or ()
    ranges = [arg for arg in args if isinstance(arg, Range)]
    scalars = all(type_of(arg, step.scope).rank == 0 for arg in args[len(ranges) :])
    return scalars and all(each == Range() for each in ranges[:-1]) and not any(each.step for each in ranges)


def is_plain(declared: Member, arrays: bool = True) -> bool:
    """Whether a variable or component holds only numbers and logicals, so that a bytewise copy is complete."""
    symbol, scope = declared
    if symbol.type != "type":
        return symbol.type not in ("character", "procedure", "") and symbol.shape != ("..",)
    derived = type_named(symbol, scope)
    types = list(lineage(derived))
    if not derived or "class" in symbol.attributes or runs_code(derived) or definition(types[-1]).parent:
        return False
    return all(
        inner.attributes.isdisjoint(("allocatable", "pointer", "external"))
        and (arrays or not inner.shape)
        and is_plain((inner, each.scope), arrays)
        for each in types
        for inner in definition(each).components.values()
    )


def arrays_within(located: Located, follows_pointers: bool) -> list[Datum]:
    """A structure's array components at any depth, each by its last name. Pointers count only if they are followed."""
    if located.kind != STRUCTURE:
        return []
    along = members(located.variable, located.datum.path)
    waiting = [type_named(*along[-1])]
    seen = set[DerivedType]()
    found = set[str]()
    while waiting:
        for each in (x for x in lineage(waiting.pop()) if x not in seen):
            seen.add(each)
            for symbol in definition(each).components.values():
                if follows_pointers or "pointer" not in symbol.attributes:
                    found |= {symbol.name} if symbol.shape else set()
                    waiting.append(type_named(symbol, each.scope))
    return [Datum(located.datum.root, (*located.datum.path, name)) for name in sorted(found)]


def has_no_known_end(symbol: Symbol, variable: Variable) -> bool:
    """Whether an array is assumed-size, or is declared shorter than it is used, as in the old `w(1)` for `w(*)`."""
    last = symbol.shape[-1] if symbol.shape else ""
    if last.endswith("*"):
        return True
    if not last or symbol is not variable.symbol or not (variable.kind == "dummy" or symbol.common):
        return False
    return last == "1" or has_nominal_size(variable) or is_used_past_its_end(symbol, variable.scope)


def may_have_gaps(symbol: Symbol) -> bool:
    """Whether an array's declaration allows it to be non-contiguous."""
    deferred = bool(symbol.shape) and symbol.shape[0].endswith(":")
    return deferred and symbol.attributes.isdisjoint(("allocatable", "contiguous"))


def is_packed(located: Located, dummy: Variable) -> bool:
    """Whether a callee may get a copy of an array, or elements that lie apart.

    gfortran copies whatever may have gaps for a `contiguous` dummy, even if it has none.
    """
    is_declared = dummy.has("contiguous") and not dummy.has("pointer")
    return not located.contiguous or (located.kind == ARRAY and is_declared and may_have_gaps(located.symbols[-1]))
