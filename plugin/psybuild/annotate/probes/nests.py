"""Describes the user's loop nests for `tune`, each with a hint scope that survives source edits as far as possible."""

from collections.abc import Callable
from typing import Any

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.hints import matching, scopes
from psybuild.policy.hinted import Tree, calls_in
from psybuild.program.callees import callee_of
from psybuild.program.names import Scope, scoped
from psybuild.records.probes import Nest, kernel_of
from psybuild.threads.analysis.advice import yaml_scope
from psybuild.threads.analysis.loop import analysis_of
from psybuild.threads.analysis.rounding import inexact_function
from psybuild.transform.source import Loop, Source

_MAX_CALLEES = 40


class Describer:
    def __init__(self, source: Source, name_of: Callable[[Loop], str], source_name: Callable[[str], str]) -> None:
        """`source_name` turns the program's name for a file into the site's."""
        self._source, self._tree, self._name_of, self._source_name = source, Tree(source), name_of, source_name

    def nests(self, wanted: tuple[str, ...]) -> dict[str, Nest]:
        """For each wanted loop, its nest, starting from the outermost loop that it is perfectly nested in."""
        found = {}
        for loop in (each for routine in self._source.routines for each in routine.loops if each.counts and each.lines):
            if (name := self._name_of(loop)) in wanted and name not in found:
                while loop.outer and loop.outer.counts and loop.outer.lines and _holds_one_loop(loop.outer):
                    loop = loop.outer
                found[name] = self._nest(loop, _callees(s.nested(loop.statement), loop.scope))
        return found

    def _nest(self, loop: Loop, callees: list[Scope]) -> Nest:
        refs = (ref for x in s.walk(s.nested(loop.statement)) for ref in references(*s.expressions(x)))
        firsts = [
            part.args[0] for ref in refs if not callee_of(ref, loop.scope) for part in ref.parts[-1:] if part.args
        ]
        following = loop.siblings[loop.siblings.index(loop.statement) + 1 :][:1]
        twins = (x for x in loop.routine.loops if x.statement in following and x.counts and x.lines)
        trips = analysis_of(loop, loop.scope.program).trips
        return Nest(
            self._name_of(loop),
            self._scope(loop),
            tuple(self._nest(each, []) for each in loop.inner if each.counts and each.lines),
            _holds_one_loop(loop),
            sum(any(ref.name == loop.variable for ref in references(each)) for each in firsts),
            not inexact_function(s.nested(loop.statement), loop.scope),
            tuple((self._source_name(each.key.rpartition("#")[0]), each.unit.name) for each in callees),
            next(
                (
                    self._name_of(each)
                    for each in twins
                    if s.expressions(each.statement) == s.expressions(loop.statement)
                ),
                "",
            ),
            trips.constant if trips and not trips.terms else 0,
        )

    def _scope(self, loop: Loop) -> str:
        """A YAML scope for the loop: by what it writes or calls if that is enough, and else by position too."""

        def selected(criteria: dict[str, Any]) -> list[Loop]:
            return list(matching.within(scopes.loops(loop.variable, **criteria), self._tree))

        own: dict[str, Any] = {"routine": loop.routine.unit.name}
        targets = (x.target for x in s.walk(s.nested(loop.statement)) if isinstance(x, s.Assign))
        arrays = dict.fromkeys("%".join(part.name for part in each.parts) for each in targets if not each.bare)
        ways = [own, *(own | {"writes": name} for name in list(arrays)[:8])]
        ways += [own | {"calls": ref.name} for ref in calls_in(s.nested(loop.statement), loop, library=False)][:3]
        best = min((each for each in ways if loop in selected(each)), key=lambda each: len(selected(each)))
        alike = [each for each in selected(best) if each.routine is loop.routine]
        best |= {"position": alike.index(loop) + 1} if alike[1:] else {}
        return yaml_scope({"loops": loop.variable, **best})


def _holds_one_loop(loop: Loop) -> bool:
    body = [each for each in s.nested(loop.statement) if not isinstance(each, s.Label)]
    return len(loop.inner) == 1 and body == [loop.inner[0].statement] and loop.inner[0].counts


def _callees(body: s.Body, scope: Scope) -> list[Scope]:
    """The routines with loops that the statements call, at any depth, as far as their bodies can be seen."""
    found: dict[str, Scope] = {}
    waiting = [(body, scope)]
    while waiting and len(found) < _MAX_CALLEES:
        for x, inner in scoped(*waiting.pop()):
            refs = references(*s.expressions(x))
            called = (callee_of(ref, inner, isinstance(x, s.Call) and ref == x.callee) for ref in refs)
            for each in (y for callee in called if callee for y in callee.specifics if y.key not in found):
                found[each.key] = whole = each.program.body_of(each.unit) if each.unit.interface_only else each
                waiting.append((whole.unit.body, whole))
    return [each for each in found.values() if any(isinstance(x, s.Do) for x in s.walk(each.unit.body))]


def kernel_nest(name: str, loop: Loop, is_repeated: bool) -> Nest:
    """The `Nest` of a kernel's loop in a PSy layer. It names the invoke only if another runs the same kernel."""
    kind = "kernels" if any(isinstance(x, s.Call) for x in s.walk(s.nested(loop.statement))) else "builtins"
    invoke = {"invoke": loop.routine.unit.name.removeprefix("invoke_")} if is_repeated else {}
    return Nest(name, yaml_scope({kind: kernel_of(name), **invoke}))
