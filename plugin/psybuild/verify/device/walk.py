"""One walk over a routine and its callees, which follows each array's copies along every path."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref
from psybuild.program import intrinsics
from psybuild.program.arrays.data import Datum, locate
from psybuild.program.dataflow.accesses import ALLOCATIONS, calls_of
from psybuild.program.expressions.callees import Callee
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.scopes.formulas import own_statement_functions
from psybuild.program.scopes.names import Scope
from psybuild.program.summaries.flow import jump_targets
from psybuild.verify.budget import OverBudget
from psybuild.verify.device.directives import Directives
from psybuild.verify.device.events import Events, State, joined
from psybuild.verify.device.frames import Frame
from psybuild.verify.device.moves import KERNEL, REGION, Allowance, as_directive, kind_of
from psybuild.verify.device.statements import (
    Calls,
    is_storage,
    jumps_out_of,
    only_transfers,
    passed_by_reference,
    renaming,
    scope_inside,
    split_at_calls,
    taken_branches,
)

_MAX_STEPS = 100_000
_MAX_DEPTH = 30
_MAX_PASSES = 6
Jumps = dict[tuple[str, str], State]  # by their kinds and their targets


class _CallEffect(NamedTuple):
    """What one call found and left in the arrays that it used."""

    before: dict[Datum, object]
    after: State | None  # None if it does not return

    def applies_to(self, state: State) -> bool:
        return all(state.get(datum) == was for datum, was in self.before.items())


class Walker:
    def __init__(self, events: Events, allowance: Allowance | None) -> None:
        """With an `allowance`, callees are trusted to keep to it. Otherwise their bodies are followed."""
        self._events = events
        self._allowance = allowance
        self._active: list[Scope] = []
        self._steps = 0
        self._parts: dict[tuple[s.Statement, Scope], tuple[s.Body, Calls, s.Body]] = {}
        self._known: dict[object, list[_CallEffect]] = {}
        self.followed: set[str] = set()

    def routine(self, frame: Frame, state: State) -> State | None:
        scope = frame.routine
        jumps = Jumps()
        body = scope.unit.body[len(own_statement_functions(scope)) :]
        self._active.append(scope)
        for _ in range(_MAX_PASSES):  # for jumps backwards
            before = dict(jumps)
            end = self._body(body, scope, frame, state, jumps)
            if all(jumps[key] == before.get(key) for key in jumps if key[0] == "goto"):
                break
        self._active.pop()
        return self._join(end, jumps.get(("return", "")))

    def _join(self, *states: State | None) -> State | None:
        return joined([each for each in states if each is not None], self._events.start)

    def _body(self, body: s.Body, scope: Scope, frame: Frame, state: State | None, jumps: Jumps) -> State | None:
        batch: list[s.Statement] = []  # plain host statements that are still to be applied

        def after_batch(state: State | None) -> State | None:
            statements = tuple(batch)
            batch.clear()
            return self._events.host(statements, scope, frame, state) if statements and state is not None else state

        self._count_step()
        for statement in map(as_directive, body):
            self._count_step()
            if self._is_special(statement, scope):
                state = after_batch(state)
                if isinstance(statement, s.Label):
                    state = self._join(state, jumps.get(("goto", statement.label)))
                elif state is not None:
                    state = self._special(statement, scope, frame, state, jumps)
                continue
            batch.append(statement)
            for jump in jumps_out_of(statement):
                if (state := after_batch(state)) is not None:
                    key = jump.kind, jump.target
                    jumps[key] = self._join(jumps.get(key), state) or {}
            if isinstance(statement, s.Jump):
                after_batch(state)  # what is read before a `stop` must be current too
                state = None
        return after_batch(state)

    def _count_step(self) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise OverBudget("following its data on the device takes too many steps")

    def _is_special(self, statement: s.Statement, scope: Scope) -> bool:
        """Whether a statement must be walked by itself: it has device directives, allocation, renaming or such a call.

        So must a label that is a jump's target. All other statements are plain host code, and are applied in batches.
        """
        key = ("device", statement, self._allowance is None)
        if key not in scope.known:
            scope.known[key] = self._holds_special(statement, scope)
        return bool(scope.known[key]) or (
            isinstance(statement, s.Label) and statement.label in jump_targets(scope.routine)
        )

    def _holds_special(self, written: s.Statement, scope: Scope) -> bool:
        inner_scope = scope_inside(written, scope)
        statement = as_directive(written)
        is_directive = isinstance(statement, s.Construct) and kind_of(statement.directive)
        is_allocation = isinstance(statement, s.Action) and statement.keyword in ALLOCATIONS
        if is_directive or is_allocation or renaming(statement) or any(self._callees(statement, scope)):
            return True
        return any(
            self._is_special(inner, inner_scope) for inner in s.nested(statement) if not isinstance(inner, s.Label)
        )

    def _callees(self, statement: s.Statement, scope: Scope) -> Iterator[tuple[Callee, Scope, Ref]]:
        """Yield the statement's callees that may have directives."""
        for call in calls_of(statement, scope):
            for specific in call.callee.specifics:
                if not specific.unit.interface_only and self._may_have_directives(specific):
                    yield call.callee, specific, call.ref

    def _may_have_directives(self, routine: Scope) -> bool:
        if self._allowance:
            return self._allowance(routine.key) is not None
        return routine.program.summary(routine).directives

    def _special(self, statement: s.Statement, scope: Scope, frame: Frame, state: State, jumps: Jumps) -> State | None:
        events = self._events
        if isinstance(statement, s.Construct) and kind_of(statement.directive):
            return self._directive(statement, scope, frame, state, jumps)
        if isinstance(statement, s.Action) and statement.keyword in ALLOCATIONS:
            return events.allocation(statement, scope, frame, state)
        if pair := renaming(statement):
            return events.renamed(*pair, isinstance(statement, s.Call), scope, frame, state)
        if isinstance(statement, s.Do):
            return self._loop(statement, scope, frame, state, jumps)
        if (after := self._expressions(statement, scope, frame, state)) is None:
            return None
        if isinstance(statement, s.If):
            ends = [self._body(branch, scope, frame, after, jumps) for branch in taken_branches(statement, scope)]
            return self._join(*ends)
        after = self._body(s.nested(statement), scope_inside(statement, scope), frame, after, jumps)
        if isinstance(statement, s.Block) and statement.name:
            return self._join(after, jumps.pop(("exit", statement.name), None))
        return after

    def _directive(
        self, construct: s.Construct, scope: Scope, frame: Frame, state: State, jumps: Jumps
    ) -> State | None:
        directives = Directives(self._events)
        kind = kind_of(construct.directive)
        if kind not in (KERNEL, REGION):
            done = directives.standalone(construct, scope, frame, state)
            return self._join(done, state if self._may_be_skipped(construct, scope) else None)
        inside = directives.opened(construct, scope, frame, state)
        frame.regions.append(construct)
        if kind == KERNEL:
            after: State | None = directives.kernel(construct, scope, frame, inside)
        else:
            after = self._body(construct.body, scope, frame, inside, jumps)
        frame.regions.pop()
        return None if after is None else directives.closed(construct, scope, frame, after)

    def _may_be_skipped(self, construct: s.Construct, scope: Scope) -> bool:
        """Whether a data directive's `if` may skip it, and is not just a test that there is something to move."""
        test = construct.directive.argument("if") or ""
        has_sections = any("(" in each.argument for each in construct.directive.clauses if each.name != "if")
        return bool(test) and not (self._allowance or has_sections or test.partition("(")[0] in intrinsics.INQUIRY)

    def _loop(self, loop: s.Do, scope: Scope, frame: Frame, entry: State, jumps: Jumps) -> State | None:
        """Walk a loop. It is assumed to run at least once, and only once if it holds nothing but data directives."""
        ends: list[State | None] = []
        seen: list[State] = []
        passes = 1 if only_transfers(loop, scope) else _MAX_PASSES
        state = self._expressions(loop, scope, frame, entry)
        while state is not None and state not in seen and len(seen) < passes:
            seen.append(state)
            inner_jumps = {key: jumped for key, jumped in jumps.items() if key[0] == "goto"}
            state = self._events.forget([loop.variable], scope, state)
            state = self._body(loop.body, scope, frame, state, inner_jumps)
            state = self._join(state, *_take_jumps(inner_jumps, "cycle", loop))
            if loop.condition and state is not None:
                state = self._expressions(loop, scope, frame, state)
            ends += _take_jumps(inner_jumps, "exit", loop)
            if loop.variable or loop.condition:  # a bare `do` ends only by a jump
                ends.append(state)
            for key, jumped in inner_jumps.items():
                jumps[key] = self._join(jumps.get(key), jumped) or {}
        after = self._join(*ends)
        return None if after is None else self._events.forget([loop.variable], scope, after)

    def _expressions(self, statement: s.Statement, scope: Scope, frame: Frame, state: State) -> State | None:
        """Apply a statement's own expressions and the calls in them, but not the statements nested in it."""
        if (statement, scope) not in self._parts:
            self._parts[statement, scope] = split_at_calls(
                with_explicit_calls(statement, scope), list(self._callees(statement, scope)), scope
            )
        reading, calls, writing = self._parts[statement, scope]
        found: State | None = self._events.host(reading, scope, frame, state)
        for callee, specific, ref in calls:
            found = None if found is None else self._call(callee, specific, ref, statement.line, scope, frame, found)
        return found if found is None else self._events.host(writing, scope, frame, found)

    def _call(
        self, callee: Callee, specific: Scope, ref: Ref, line: int, scope: Scope, frame: Frame, state: State
    ) -> State | None:
        bound: dict[str, Datum | None] = {}
        passed = passed_by_reference(callee, specific, ref, scope)
        for name in specific.unit.arguments:
            if dummy := specific.variable(name):
                located = locate(passed[name], scope) if name in passed else None
                bound[dummy.identity] = frame.datum(located) if located else None
        if self._allowance:
            allowed = self._allowance(specific.key) or ()
            given = (x for x in callee.actuals(specific, ref).values() if isinstance(x, Ref) and is_storage(x, scope))
            copied = {frame.datum(x) for each in given if (x := locate(each, scope))} - set(bound.values())
            return self._events.trusted(
                s.Call(line, ref), specific.unit.name, bound, copied, allowed, scope, frame, state
            )
        if specific in self._active or len(self._active) > _MAX_DEPTH:
            return state
        program = scope.program
        program.others.depend_on_text(program.file_of(specific.unit))
        self.followed.add(specific.key)
        call = None if specific.unit in program.own else frame.call or (frame.routine.unit.name, line)
        inner = replace(
            frame,
            routine=specific,
            bound=(frame.bound if specific.unit.host and specific.unit.host.is_routine else {}) | bound,
            is_root=False,
            call=call,
        )
        return self._followed(inner, self._events.forget(None, scope, state))

    def _followed(self, frame: Frame, state: State) -> State | None:
        """Walk a callee, or reuse the result of an earlier call that found its arrays in the same state."""
        earlier = self._known.setdefault((frame.routine.key, frozenset(frame.bound.items())), [])
        effect = next((known for known in earlier if known.applies_to(state)), None)
        if effect is None:
            effect = self._effect_of(frame, state)
            earlier.append(effect)
        self._events.touched |= effect.before.keys()
        return None if effect.after is None else {**state, **effect.after}

    def _effect_of(self, frame: Frame, state: State) -> _CallEffect:
        events = self._events
        outer = events.touched
        events.touched = set()
        after = self.routine(frame, state)
        used = events.touched
        events.touched = outer
        if after is not None:
            local = {datum for datum in used if _ends_with_call(datum, frame)}
            kept = {datum: after[datum] for datum in used - local if datum in after}
            after = events.forget(None, frame.routine, kept)
        return _CallEffect({datum: state.get(datum) for datum in used}, after)


def _ends_with_call(datum: Datum, frame: Frame) -> bool:
    return datum.root.startswith(f"@{frame.routine.key}:") and not frame.seen[datum].variable.static


def _take_jumps(jumps: Jumps, kind: str, loop: s.Do) -> list[State | None]:
    """Remove and return the states at a loop's `cycle` or `exit` statements."""
    return [jumps.pop((kind, name), None) for name in ("", loop.name)]
