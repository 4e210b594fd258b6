"""The local variables that a plain build makes static, though the source does not save them.

gfortran does that to large ones. A program may rely on it, for room or to keep a value from call to call.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.text import NAME, NOT_ANALYSABLE
from psybuild.fortran.parsing.declarations import Symbol, character_length
from psybuild.program.scopes.constants import constant_text
from psybuild.program.scopes.derived import definition, lineage, type_named
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.scopes.program import Program
from psybuild.program.scopes.stack_use import THREAD_STACK, blocks_in, declared_bytes, local_aggregates, names_in_bounds
from psybuild.program.summaries.flow import Flow
from psybuild.toolchain.compilation import LARGE_LOCAL, Compilation


class Local(NamedTuple):
    """A local variable that is above the limit."""

    name: str
    size: int | None  # None if it rests on a constant whose value is not known
    place: str  # "" in the routine itself, "block", or "loop" for a block inside a loop
    can_be_saved: bool  # `save` is allowed, and changes nothing but where it lives
    is_static: bool = False  # threads would share it: it stays static, or may keep a value from call to call


def large_locals_in(program: Program) -> dict[str, list[Local]]:
    """Those of each routine that has any, by its path. The program must take them all to be local."""
    compilation = program.others.compilation(program.file)
    found = {}
    for unit in sorted(program.own, key=lambda each: each.line):
        if unit.is_routine and not unit.interface_only and "recursive" not in unit.prefix:
            with suppress(*NOT_ANALYSABLE):
                if held := _large_locals(program.scope(unit), compilation):
                    found[unit.path] = held
    return found


def _large_locals(routine: Scope, compilation: Compilation) -> list[Local]:
    limit = LARGE_LOCAL if compilation.static_above is None else compilation.static_above
    found: dict[Variable, Local] = {}
    for scope, place in _scopes(routine):
        sizes = {
            each.name: declared_bytes(each, scope)
            for each in local_aggregates(scope)
            if "automatic" not in each.attributes
        }
        for name, own in sizes.items():
            size = own and sum(sizes.get(each) or 0 for each in scope.equivalent(name) or [name])
            if (size is None or size > limit) and (variable := scope.variable(name)):
                found[variable] = Local(name, size, place, _can_be_saved(variable, compilation))
    if not found or compilation.static_above is None:
        return list(found.values())
    kept = set(found)
    if compilation.moved_to_stack:
        kept = set() if routine.unit.kind == "program" or routine.unit.pure else read_before_set(routine, kept)
    kept |= {variable for variable, x in found.items() if x.place == "loop" and (x.size or 0) > THREAD_STACK}
    return [local._replace(is_static=variable in kept) for variable, local in found.items()]


def _scopes(routine: Scope) -> Iterator[tuple[Scope, str]]:
    yield routine, ""
    if not any(line.text == "block" for line in routine.unit.lines):
        return
    with suppress(*NOT_ANALYSABLE):
        body = routine.unit.body
        in_loops = {y.line for x in s.walk(body) if isinstance(x, s.Do) for y in s.walk(x.body)}
        for block in blocks_in(body, routine):
            yield block, "loop" if block.block_line in in_loops else "block"


def _can_be_saved(variable: Variable, compilation: Compilation) -> bool:
    scope = variable.scope
    if not all(each.seen for each in names_in_bounds(variable.symbol, scope)) or scope.unit.pure:
        return False
    if variable.symbol.type == "character" and re.search("[a-z]", variable.symbol.kind.replace("len=", "")):
        names = map(scope.variable, re.findall(NAME, re.sub("(len|kind)=", "", variable.symbol.kind)))
        if not all(each and each.has("parameter") for each in names):
            return False
    if scope.unit.kind == "program" and not scope.block_line:
        return not variable.has("value")
    # A flag initialises a saved variable only once, as default initialisation does.
    return not compilation.initialises_locals and is_inert(variable.symbol, scope)


def is_made_on_entry(local: Variable) -> bool:
    """Whether each call sizes, initialises or frees a local variable."""
    if local.has("pointer"):
        return has_varying_length(local.symbol, local.scope)
    is_automatic = any(not each.has("parameter") and each.seen for each in names_in_bounds(local.symbol, local.scope))
    return (
        is_automatic
        or has_varying_length(local.symbol, local.scope)
        or local.has("allocatable")
        or not is_inert(local.symbol, local.scope)
    )


def has_varying_length(symbol: Symbol, scope: Scope) -> bool:
    return symbol.type == "character" and constant_text(character_length(symbol), scope) is None


def is_inert(symbol: Symbol, scope: Scope) -> bool:
    """Whether nothing is done to a variable of this type when its routine starts or ends."""
    if symbol.type != "type":
        return True
    types = list(lineage(type_named(symbol, scope)))
    if not types or definition(types[-1]).parent or any(definition(each).has_finaliser for each in types):
        return False
    for each in types:
        for component in definition(each).components.values():
            if component.initial or "allocatable" in component.attributes:
                return False
            if "pointer" not in component.attributes and not is_inert(component, each.scope):
                return False
    return True


def read_before_set(routine: Scope, variables: set[Variable]) -> set[Variable]:
    """Those of the variables of which a call may read what an earlier call left."""
    flow = Flow(routine, whole=True)
    flow.accesses.tracks = lambda variable: variable in variables or flow.values.arrives(variable)
    try:
        exposed = flow.walk(routine.unit.body, routine).exposed
    except NOT_ANALYSABLE:
        return variables
    if routine.unit.entries:
        return variables
    return {each for each in variables if exposed.get(each) or each.has("equivalence")}
