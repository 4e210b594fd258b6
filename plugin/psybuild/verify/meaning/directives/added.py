"""Finds added or dropped directives that change results with no race: repeated work, and orphaned work-sharing."""

from collections import Counter
from collections.abc import Iterator

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.fortran.lexing.directives import Directive
from psybuild.fortran.printer import show
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.scopes.names import Scope
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks.results import Results

_SHARING = ("do", "loop", "sections", "workshare", "single", "master", "masked", "distribute")
_ONE_AT_A_TIME = ("critical", "atomic", "task", "taskloop", "ordered")
_PRIVATE = ("private", "firstprivate", "lastprivate")
Repeated = tuple[s.Statement, s.Construct, Scope, bool]  # the flag: threads run it one at a time


def check_added_directives(old: Scope, new: Scope, results: Results) -> None:
    if not any(line.directive for line in (*new.unit.lines, *new.unit.specification)):
        return
    _check_replicated(old, new, results)
    _check_orphans(old, new, results)
    _check_threadprivate(old, new, results)


def _check_replicated(old: Scope, new: Scope, results: Results) -> None:
    """Report the statements that every thread runs in one text and not in the other."""
    was = list(_repeated(old.unit.body, old))
    now = list(_repeated(new.unit.body, new))
    for statement, team, verdict in _unmatched(now, was):
        name = _what(statement)[1]
        construct = team.directive.name
        message = f"every thread of this '{construct}' runs this statement, and not as often as the original did"
        related = [Related(team.line, "the threads start here")]
        fix = "share the work out, or give it to one thread"
        results.add("changed-iterations", verdict, statement.line, name, message, fix, team.line, related)
    remaining = {each.directive.name for each in s.walk(new.unit.body) if isinstance(each, s.Construct)}
    for statement, team, _ in _unmatched(was, now):
        if team.directive.name in remaining:
            name = _what(statement)[1]
            message = "every thread ran this statement in the original, but not now"
            fix = "keep the directives"
            results.add("changed-iterations", NOT_PROVEN, statement.line, name, message, fix, new.unit.line, (), True)


def _check_threadprivate(old: Scope, new: Scope, results: Results) -> None:
    added = new.declarations.threadprivate - old.declarations.threadprivate
    if not added or not any(line.directive for unit in old.program.own for line in unit.lines):
        return
    for name in sorted(added):
        message = f"'{name}' is now threadprivate, so threads no longer see one value"
        naming = (line.number for line in new.unit.specification if line.directive and name in line.directive.items(""))
        fix = "check its uses by hand"
        results.add("changed-declaration", NOT_PROVEN, next(naming), name, message, fix, new.unit.line)


def _what(statement: s.Statement) -> tuple[str, str]:
    first = (
        statement.target
        if isinstance(statement, s.Assign)
        else statement.callee
        if isinstance(statement, s.Call)
        else None
    )
    return getattr(statement, "keyword", ""), first.name if first else ""


def _unmatched(ours: list[Repeated], theirs: list[Repeated]) -> Iterator[tuple[s.Statement, s.Construct, str]]:
    """Yield the statements that all threads run in `ours` but not in `theirs`, where the effect may be observable.

    A statement that runs on another number of threads counts too.
    """
    spare = Counter((_what(x), team.directive.argument("num_threads")) for x, team, *_ in theirs)
    for statement, team, scope, guarded in ours:
        key = _what(statement), team.directive.argument("num_threads")
        spare[key] -= 1
        if spare[key] < 0 and (verdict := _verdict(statement, team, scope, guarded)):
            yield statement, team, verdict


def _starts_team(directive: Directive) -> bool:
    return directive.has("parallel", "teams") and directive.argument("num_threads") != "1"


def _shares_out(directive: Directive, team: Directive) -> bool:
    """Whether the threads of `team` divide the directive's work between them. It may be the team's own directive."""
    if team.api == "acc":
        return directive.has("loop") and not directive.all("seq")
    if team.has("teams") and not (directive.has("distribute", "loop") or directive.argument("num_teams") == "1"):
        return False
    if directive is not team and directive.has("parallel") and not team.has("teams"):
        return False
    return directive.api == "omp" and directive.has(*_SHARING)


def _repeated(body: s.Body, scope: Scope, team: s.Construct | None = None, guarded: bool = False) -> Iterator[Repeated]:
    for statement in body:
        if isinstance(statement, s.Construct):
            directive = statement.directive
            inner = team
            if team and _shares_out(directive, team.directive):
                inner = None
            if not inner and _starts_team(directive) and not _shares_out(directive, directive):
                inner = statement
            alone = guarded or directive.has(*_ONE_AT_A_TIME)
            yield from _repeated(statement.body, scope, inner, alone and inner is not None)
        elif isinstance(statement, s.Assign | s.Call | s.Action):
            yield from [(statement, team, scope, guarded)] if team else []
        elif not (
            isinstance(statement, s.Do) and team and team.directive.api == "acc" and not _has_construct(statement)
        ):
            yield from _repeated(
                s.nested(statement), scope.block(statement) if isinstance(statement, s.Block) else scope, team, guarded
            )


def _has_construct(statement: s.Statement) -> bool:
    return any(isinstance(inner, s.Construct) for inner in s.walk((statement,)))


def _verdict(statement: s.Statement, team: s.Construct, scope: Scope, guarded: bool) -> str:
    """The verdict on a statement that every thread repeats; empty if it is harmless or left to the race check."""
    effects = effects_of((statement,), scope)
    private = team.directive.items(*_PRIVATE)
    if isinstance(statement, s.Action) and statement.keyword in ("print", "write", "read"):
        has_own_unit = isinstance(statement.unit, Ref) and statement.unit.name in private
        return "" if has_own_unit else VIOLATION
    written = (variable for variable, _ in effects.writes if not (variable.threadprivate or variable.scope.block_line))
    shared = {variable.name for variable in written}.difference(private)
    protected = guarded or effects.directives or not shared.isdisjoint(team.directive.items("reduction"))
    updates_without_race = shared and protected
    if isinstance(statement, s.Assign) and updates_without_race:
        reads_target = show(statement.target) in map(show, references(statement.value))
        return VIOLATION if reads_target else NOT_PROVEN
    if isinstance(statement, s.Call) and statement.callee.name.endswith(("set_dirty", "set_clean")):
        return ""
    # Such as a profiler's, or LFRic's halo exchange.
    is_type_bound = isinstance(statement, s.Call) and len(statement.callee.parts) > 1
    return NOT_PROVEN if updates_without_race or (effects.outside and not is_type_bound) else ""


def _orphans(body: s.Body) -> Iterator[s.Construct]:
    for statement in body:
        if isinstance(statement, s.Construct) and statement.directive.has(
            "parallel", "teams", "target", "kernels", "serial"
        ):
            continue
        if (
            isinstance(statement, s.Construct)
            and statement.directive.has(*_SHARING)
            and not statement.directive.all("seq")
        ):
            yield statement
        yield from _orphans(s.nested(statement))


def _check_orphans(old: Scope, new: Scope, results: Results) -> None:
    """Report added or dropped orphaned work-sharing, which divides work among whichever threads call the routine."""
    if new.unit.kind == "program":
        return
    was, now = (list(_orphans(each.unit.body)) for each in (old, new))
    spare = Counter(x.directive.name for x in was)
    for statement in now:
        spare[statement.directive.name] -= 1
        if spare[statement.directive.name] < 0:
            line = _called_per_thread(new)
            message = f"this new '{statement.directive.name}' leaves work undone"
            message += ", as each thread makes a call of its own" if line else " unless all threads make the same call"
            related = [Related(line, "the call is here")] if line else []
            fix = "open the parallel region in this routine, or leave the directive out"
            anchor = statement.body[0].line if statement.directive.takes_loop and statement.body else statement.line
            results.add(
                "changed-iterations",
                VIOLATION if line else NOT_PROVEN,
                statement.line,
                "",
                message,
                fix,
                anchor,
                related,
            )
    for name in (name for name, count in spare.items() if count > 0):
        line = next(x.line for x in was if x.directive.name == name)
        message = f"this '{name}' is dropped, so every thread that calls '{old.unit.name}' does all its work"
        results.add("dropped-directive", NOT_PROVEN, line, "", message, "keep the directive", new.unit.line, (), True)


def _called_per_thread(routine: Scope) -> int:
    """The line of a call of the routine from inside work-sharing in this file; zero if there is none."""
    for unit in sorted(routine.program.own, key=lambda unit: unit.line):
        constructs = (x for x in s.walk(unit.body) if isinstance(x, s.Construct)) if unit.lines else ()
        for construct in (x for x in constructs if x.directive.api == "omp" and x.directive.has(*_SHARING)):
            for statement in s.walk(construct.body):
                if isinstance(statement, s.Call) and statement.callee.name == routine.unit.name:
                    return statement.line
    return 0
