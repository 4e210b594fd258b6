"""Recognising scalars, such as `i` or `tmp`, whose values are not needed beyond the statements that set them."""

import re

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import named, references
from psybuild.fortran.text import Malformed
from psybuild.program.callees import callee_of
from psybuild.program.names import Scope, Variable
from psybuild.program.operations import finalised, with_explicit_calls

_DECLARING = ("integer", "real", "double", "complex", "logical", "private", "save")


class _Passed(Exception):
    """A read may see a value that another routine, or an earlier call, has set."""


def is_scratch(variable: Variable, user: Scope) -> bool:
    """Whether every read of the variable is of a value that the same routine has just set."""
    owner, name = variable.scope, variable.name
    if owner.unit.top is not user.unit.top or variable.kind not in ("local", "saved", "module"):
        return False
    if not variable.scalar or owner.lookup(name) is not variable:  # a private copy is another variable
        return False
    if variable.symbol.common or variable.symbol.attributes - {"save", "private"} or owner.block_line:
        return False
    if not owner.unit.is_routine and (owner.exported(name) or owner.unit.kind != "module" or _has_submodules(owner)):
        return False
    if ("scratch", name) not in owner.known:
        users = (each for each in owner.unit.walk() if owner.program.scope(each).find(name) in (variable, None))
        owner.known["scratch", name] = all(
            _is_scratch_in(owner.program.scope(each), name, each is owner.unit) for each in users
        )
    return bool(owner.known["scratch", name])


def only_counts(name: str, routine: Scope) -> bool:
    """Whether a routine's local integer is used only inside loops that it controls, none of them inside another."""
    variable, unit = routine.variable(name), routine.unit
    if not (variable and variable.scalar and variable.kind == "local" and variable.scope is routine):
        return False
    if variable.symbol.type != "integer" or variable.symbol.attributes or variable.symbol.common:
        return False
    word = re.compile(rf"(?i)(?<![\w$]){re.escape(name)}(?![\w$])")
    inner = (x for x in unit.walk() if x is not unit and routine.program.scope(x).find(name) in (variable, None))
    others = [
        *(x for x in unit.specification if not x.text.startswith("integer")),
        *(x for y in inner for x in y.lines),
    ]

    def counts(x: s.Statement) -> bool:
        is_own = isinstance(x, s.Action) and name in x.counters
        if not is_own and any(ref.name == name for ref in references(*s.expressions(x))):
            return False
        if isinstance(x, s.Do) and x.variable == name:
            return not any(isinstance(y, s.Do) and y.variable == name for y in s.walk(x.body))
        return getattr(x, "keyword", "") != s.UNMODELLED and all(map(counts, s.nested(x)))

    return not any(word.search(line.source.text) for line in others) and all(map(counts, unit.body))


def _has_submodules(module: Scope) -> bool:
    return any("module" in each.prefix for each in module.unit.routines.values())


def _is_scratch_in(scope: Scope, name: str, declares: bool) -> bool:
    unit, word = scope.unit, re.compile(rf"(?i)(?<![a-z_$]){re.escape(name)}(?![\w$])")
    if any(word.search(x.source.text) and not (declares and x.text.startswith(_DECLARING)) for x in unit.specification):
        return False
    if not any(name in line.text for line in unit.lines):
        return True
    try:
        _follow(unit.body, scope, name, False)
    except (_Passed, UsageError, Malformed, RecursionError):
        return False
    return True


def _follow(body: s.Body, scope: Scope, name: str, is_set: bool) -> bool:
    """Whether the variable has a value of the routine's own after the statements. Raises if one may read another."""
    for written in body:
        x = with_explicit_calls(written, scope)
        if isinstance(x, s.Do) and (x.kind, x.variable) == ("do", name):  # nothing inside may change its counter
            _check_reads(x, name, is_set)
            is_set = not any(isinstance(y, s.Label) for y in s.walk(x.body))
        elif isinstance(x, s.Do):
            _check_reads(x, name, is_set)
            is_set = is_set and not any(_may_lose(y, scope) for y in s.walk((x,)))
            _check_reads(x, name, is_set or not x.condition)
            _follow(x.body, scope, name, is_set)
        elif isinstance(x, s.If):
            _check_reads(x, name, is_set)
            entered = is_set and not _may_lose(x, scope)
            is_set = _follow(x.then, scope, name, entered) & _follow(x.otherwise, scope, name, entered)
        elif isinstance(x, s.Block):
            if any(name in line.text for line in x.declarations):
                raise _Passed
            _check_reads(x, name, is_set and all(each == s.SELECTOR for each, _ in x.associations))
            _follow(x.body, scope.block(x), name, is_set and not _calls(x, scope))
            is_set = False
        elif isinstance(x, s.Construct):  # its clauses may give it a copy of its own
            entered = is_set and not any(_may_lose(y, scope) for y in s.walk(x.body))
            _check_reads(x, name, is_set)
            _follow(x.body, scope, name, is_set)
            is_set = entered
        else:
            _check_reads(x, name, is_set)
            is_set = (isinstance(x, s.Assign) and x.target == named(name)) or (is_set and not _may_lose(x, scope))
    return is_set


def _check_reads(x: s.Statement, name: str, is_set: bool) -> None:
    if isinstance(x, s.Action) and x.keyword == s.UNMODELLED:
        raise _Passed
    exprs = (x.value,) if isinstance(x, s.Assign) and x.target == named(name) else s.expressions(x)
    reads = any(ref.name == name for ref in references(*exprs)) and not (isinstance(x, s.Action) and name in x.counters)
    if isinstance(x, s.Construct):
        arguments = (each.argument for each in x.directive.clauses if each.name != "private")
        reads = any(name in re.findall(r"[\w$]+", each) for each in arguments)
    if reads and not is_set:
        raise _Passed


def _may_lose(x: s.Statement, scope: Scope) -> bool:
    """Whether the statement itself may run another routine, or be reached by a jump."""
    return (
        isinstance(x, s.Label | s.Action | s.Block)
        or _calls(with_explicit_calls(x, scope), scope)
        or bool(finalised(x, scope))
    )


def _calls(x: s.Statement, scope: Scope) -> bool:
    callees = (
        callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee) for ref in references(*s.expressions(x))
    )
    return any(
        each and not (each.library or (each.specifics and all(y.unit.pure for y in each.specifics))) for each in callees
    )
