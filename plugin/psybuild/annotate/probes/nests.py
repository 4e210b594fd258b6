"""Describes the user's loop nests for `tune`, each with a hint scope that survives source edits as far as possible."""

from collections.abc import Callable, Iterator
from typing import Any

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.hints import matching, scopes
from psybuild.policy.matching_tree import MatchingTree
from psybuild.policy.names import calls_in
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.names import Scope, scoped
from psybuild.records.probes import Nest, kernel_of
from psybuild.threads.analysis.advice import yaml_scope
from psybuild.threads.analysis.loop import analysis_of
from psybuild.threads.analysis.rounding import inexact_function
from psybuild.transform.routines import Loop
from psybuild.transform.source import Source

_MAX_CALLEES = 40


class Describer:
    def __init__(self, source: Source, name_of: Callable[[Loop], str], source_name: Callable[[str], str]) -> None:
        """`source_name` turns the program's name for a file into the site's."""
        self._source = source
        self._tree = MatchingTree(source)
        self._name_of = name_of
        self._source_name = source_name

    def nests(self, wanted: tuple[str, ...]) -> dict[str, Nest]:
        """For each wanted loop, its nest, starting from the outermost loop that it is perfectly nested in."""
        found = {}
        for routine in self._source.routines:
            for loop in filter(_is_counted, routine.loops):
                name = self._name_of(loop)
                if name in wanted and name not in found:
                    top = _top_of_perfect_nest(loop)
                    found[name] = self._nest(top, _callees(s.nested(top.statement), top.scope))
        return found

    def _nest(self, loop: Loop, callees: list[Scope]) -> Nest:
        trips = analysis_of(loop, loop.scope.program).trips
        return Nest(
            self._name_of(loop),
            self._scope(loop),
            tuple(self._nest(each, []) for each in loop.inner if _is_counted(each)),
            _holds_one_loop(loop),
            _unit_stride_accesses(loop),
            not inexact_function(s.nested(loop.statement), loop.scope),
            tuple((self._source_name(each.key.rpartition("#")[0]), each.unit.name) for each in callees),
            self._fusable_with(loop),
            trips.constant if trips and not trips.terms else 0,
        )

    def _fusable_with(self, loop: Loop) -> str:
        """The name of the loop that comes straight after this one, if it has the same bounds."""
        position = loop.siblings.index(loop.statement)
        following = loop.siblings[position + 1 : position + 2]
        bounds = s.expressions(loop.statement)
        for other in filter(_is_counted, loop.routine.loops):
            if other.statement in following and s.expressions(other.statement) == bounds:
                return self._name_of(other)
        return ""

    def _scope(self, loop: Loop) -> str:
        """A YAML scope for the loop: by what it writes or calls if that is enough, and else by position too."""

        def selected(criteria: dict[str, Any]) -> list[Loop]:
            return list(matching.within(scopes.loops(loop.variable, **criteria), self._tree))

        own: dict[str, Any] = {"routine": loop.routine.unit.name}
        body = s.nested(loop.statement)
        targets = (statement.target for statement in s.walk(body) if isinstance(statement, s.Assign))
        arrays = list(dict.fromkeys(_without_subscripts(target) for target in targets if not target.bare))
        callees = [ref.name for ref in calls_in(body, loop, library=False)]
        candidates = [own]
        candidates += [own | {"writes": name} for name in arrays[:8]]
        candidates += [own | {"calls": name} for name in callees[:3]]
        fitting = (criteria for criteria in candidates if loop in selected(criteria))
        best = min(fitting, key=lambda criteria: len(selected(criteria)))
        alike = [each for each in selected(best) if each.routine is loop.routine]
        if len(alike) > 1:
            best["position"] = alike.index(loop) + 1
        return yaml_scope({"loops": loop.variable, **best})


def _without_subscripts(ref: Ref) -> str:
    return "%".join(part.name for part in ref.parts)


def _is_counted(loop: Loop) -> bool:
    """Whether it is a `do` loop with bounds, on lines of its own."""
    return bool(loop.counts and loop.lines)


def _top_of_perfect_nest(loop: Loop) -> Loop:
    while loop.outer and _is_counted(loop.outer) and _holds_one_loop(loop.outer):
        loop = loop.outer
    return loop


def _unit_stride_accesses(loop: Loop) -> int:
    """How many array references in the loop have its variable in their first subscript."""
    count = 0
    for statement in s.walk(s.nested(loop.statement)):
        for ref in references(*s.expressions(statement)):
            if ref.args and not callee_of(ref, loop.scope):
                count += any(each.name == loop.variable for each in references(ref.args[0]))
    return count


def _holds_one_loop(loop: Loop) -> bool:
    body = [each for each in s.nested(loop.statement) if not isinstance(each, s.Label)]
    return len(loop.inner) == 1 and body == [loop.inner[0].statement] and loop.inner[0].counts


def _callees(body: s.Body, scope: Scope) -> list[Scope]:
    """The routines with loops that the statements call, at any depth, as far as their bodies can be seen."""
    found: dict[str, Scope] = {}
    waiting = [(body, scope)]
    while waiting and len(found) < _MAX_CALLEES:
        for statement, inner in scoped(*waiting.pop()):
            for callee in _called_by(statement, inner):
                if callee.key not in found:
                    whole = callee.program.body_of(callee.unit) if callee.unit.interface_only else callee
                    found[callee.key] = whole
                    waiting.append((whole.unit.body, whole))
    return list(filter(_has_loop, found.values()))


def _called_by(statement: s.Statement, scope: Scope) -> Iterator[Scope]:
    for ref in references(*s.expressions(statement)):
        if callee := callee_of(ref, scope, isinstance(statement, s.Call) and ref == statement.callee):
            yield from callee.specifics


def _has_loop(routine: Scope) -> bool:
    return any(isinstance(x, s.Do) for x in s.walk(routine.unit.body))


def kernel_nest(name: str, loop: Loop, is_repeated: bool) -> Nest:
    """The `Nest` of a kernel's loop in a PSy layer. It names the invoke only if another runs the same kernel."""
    kind = "kernels" if any(isinstance(x, s.Call) for x in s.walk(s.nested(loop.statement))) else "builtins"
    invoke = {"invoke": loop.routine.unit.name.removeprefix("invoke_")} if is_repeated else {}
    return Nest(name, yaml_scope({kind: kernel_of(name), **invoke}))
