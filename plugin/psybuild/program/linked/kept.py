"""Which variables a library may use after the call that gave them to it, under any of their names in the build."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from enum import Flag, auto
from functools import partial
from typing import Any, NamedTuple, Protocol

from psybuild.fortran.expressions import Expr, Ref
from psybuild.fortran.lexing.text import NOT_ANALYSABLE
from psybuild.program.call_graph import reachable
from psybuild.program.dataflow.accesses import calls_of
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.expressions.callees import callee_of
from psybuild.program.libraries import Parameter, routine_named
from psybuild.program.memo import Memo
from psybuild.program.scopes.names import Scope, Variable, scoped
from psybuild.program.scopes.program import Program

_MAY_KEEP = re.compile(r"(?i)mpi|fftw|nf(90)?_|h5")


class Keeping(Flag):
    READS = auto()  # a later call, which need not name the variable, may read it
    WRITES = auto()  # the library may write it during a later call, or at any time before one


class _Files(Protocol):
    def read(self, file: str) -> tuple[str, bool] | None: ...


class _Build(Protocol):
    """What the questions need of `build.Build`."""

    memo: Memo

    @property
    def files(self) -> _Files: ...
    def in_file(self, file: str, work: Callable[[Program], Any]) -> Any: ...
    def depend_on_text(self, file: str) -> None: ...


class _Passes(NamedTuple):
    """What one file's calls do with variables, each by its key."""

    given: list[tuple[str, Keeping]]  # to a library
    bound: list[tuple[str, str]]  # as the actual argument of a dummy


def keeping(variable: Variable) -> Keeping:
    """How a library may use the variable behind the back of the routine that names it."""
    if not variable.seen or variable.regions:
        return Keeping(0)
    return Keeping(variable.scope.program.others.keeping(_key(variable)))


def uses_kept(calls: Iterable[str]) -> bool:
    """Whether any of these library routines may use what an earlier call gave it."""
    return any(routine.uses_kept for routine in filter(None, map(routine_named, calls)))


def questions(build: _Build) -> dict[str, Callable[[str], tuple[Any, object]]]:
    """The kinds of question that `Build.keeping` needs its memo to answer."""
    return {"passes": partial(_passes, build), "kept": partial(_kept, build), "keeping": partial(_keeping, build)}


def _key(variable: Variable) -> str:
    """Routines may lay a common block out differently, so all its members count as one."""
    return f"/{variable.symbol.common}/" if variable.symbol.common else variable.identity


def _keeping(build: _Build, key: str) -> tuple[int, int]:
    found = build.memo.value("kept ").get(key, 0)
    return found, found


def _kept(build: _Build, _: str) -> tuple[dict[str, int], object]:
    files = build.memo.depend_on("files ").splitlines()
    given = [each for file in files for each in build.memo.value(f"passes to-libraries {file}").given]
    actuals = defaultdict(list)
    dummies = defaultdict(list)
    for file in files if given else ():
        for actual, dummy in build.memo.value(f"passes all {file}").bound:
            actuals[dummy].append(actual)
            dummies[actual].append(dummy)
    found: dict[str, int] = defaultdict(int)
    for how in Keeping:
        # Up to the storage itself, and then down to each name that it has.
        owners = reachable((key for key, ways in given if how in ways), actuals.__getitem__)
        for key in reachable(owners, dummies.__getitem__):
            found[key] |= how.value
    return dict(found), sorted(found.items())


def _passes(build: _Build, subject: str) -> tuple[_Passes, object]:
    which, _, file = subject.partition(" ")
    build.depend_on_text(file)
    if which == "all" or _MAY_KEEP.search((build.files.read(file) or ("",))[0]):
        found = build.in_file(file, partial(_passes_in, every_routine=which == "all"))
    else:
        found = _Passes([], [])
    found = _Passes([], found.bound) if which == "all" else _Passes(found.given, [])
    return found, repr(found)


def _passes_in(program: Program, every_routine: bool) -> _Passes:
    found = _Passes([], [])
    for unit in sorted(program.own, key=lambda each: (each.line, each.path)):
        if not (every_routine or any(_MAY_KEEP.search(line.text) for line in unit.lines)):
            continue
        try:
            dummies = [each for name in unit.arguments if name != "*" and (each := program.scope(unit).variable(name))]
            if any(each.has("class") for each in dummies):
                found.bound.extend((_overridable(each.name), _key(each)) for each in dummies)
            for statement, scope in scoped(unit.body, program.scope(unit)):
                for call in calls_of(statement, scope):
                    _note_call(found, call)
        except NOT_ANALYSABLE:
            continue  # what cannot be read has no summary either, and so counts as unseen
    return found


def _note_call(found: _Passes, call: ResolvedCall) -> None:
    callee = call.callee
    scope = call.scope
    for argument in call.variables:
        parameter = argument.parameter
        if not (parameter and (how := _keeping_of(parameter))):
            continue
        variable = _storage(argument.expr, scope)
        # Of a routine that the table lacks, only arrays are suspected: its scalars are handles and counts.
        if variable and (parameter.name or variable.symbol.shape):
            found.given.append((_key(variable), how))
    for specific in callee.specifics:
        for name, actual in callee.actuals(specific, call.ref).items():
            dummy = specific.variable(name)
            variable = _storage(actual, scope)
            if dummy and variable and not dummy.has("value"):
                found.bound.append((_key(variable), _overridable(name) if callee.abstract else _key(dummy)))


def _overridable(dummy: str) -> str:
    """The key for a dummy of whichever procedure overrides a binding, as they all use the same names."""
    return f"%{dummy}"


def _keeping_of(parameter: Parameter) -> Keeping:
    how = Keeping.READS if parameter.kept else Keeping(0)
    return how | Keeping.WRITES if parameter.outlives_call and parameter.writes else how


def _storage(actual: Expr, scope: Scope) -> Variable | None:
    variable = scope.variable(actual.name) if isinstance(actual, Ref) and not callee_of(actual, scope) else None
    if variable and variable.associate is not None and variable.scope.host:
        return _storage(variable.associate, variable.scope.host)
    return None if variable is None or variable.has("parameter") else variable
