"""One walk over some statements, which finds the sections that they use and the work that they do."""

from psybuild.costs import TRIANGULAR_SHARE
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Op, Ref
from psybuild.program import work
from psybuild.program.accesses import unknown_statement
from psybuild.program.callees import callee_of
from psybuild.program.constants import constant_condition
from psybuild.program.effects import effects_of
from psybuild.program.error_stops import fails, may_give_up
from psybuild.program.footprint import Footprint, Sections, common
from psybuild.program.linear import Linear, atom, linear_of
from psybuild.program.names import Scope
from psybuild.program.operations import with_explicit_calls
from psybuild.program.section_accesses import SectionAccesses
from psybuild.program.sections import Sweep
from psybuild.program.side_effects import SideEffects
from psybuild.program.summary import ASSOCIATION, BOUNDS, Work
from psybuild.program.values import Values


class Flow:
    def __init__(self, routine: Scope, whole: bool) -> None:
        """`whole` says that the walk covers the whole routine, in which case its locals are not tracked."""
        self.values = Values(routine, whole)
        self.side_effects = SideEffects()
        self.accesses = SectionAccesses(self.values, self.side_effects)
        self.targets = jump_targets(routine)
        self.jumps = 0  # how many jumps have been met that may cut a loop's iteration short
        self.uneven = False  # some loop's length depends on the counter of a loop around it
        self._open: list[Footprint] = []
        self._at_returns: Sections | None = None

    def walk(self, body: s.Body, scope: Scope) -> Footprint:
        """The footprint of some statements. Its certain writes also hold on paths that `return` early."""
        found = self._body(body, scope)
        if self._at_returns is not None:
            sure = common(self._at_returns, self._at_returns if found.ended else found.certain)
            found.certain = {}
            for section in sure:
                found.write(section)
        return found

    def _body(self, body: s.Body, scope: Scope) -> Footprint:
        self._open.append(Footprint())
        self._statements(body, scope)
        return self._open.pop()

    def _statements(self, body: s.Body, scope: Scope) -> None:
        here = self._open[-1]
        for written in body:
            x = with_explicit_calls(written, scope)
            self.accesses.here = here
            self.side_effects.line = x.line
            if isinstance(x, s.Label):
                self._label(x, body, scope)
            elif isinstance(x, s.If):
                self._branch(x, written, scope)
            elif isinstance(x, s.Do):
                self._loop(x, written, scope)
            elif isinstance(x, s.Block):
                self._block(x, scope)
            elif isinstance(x, s.Construct):
                self.accesses.statement(written, scope)
                with self.accesses.unsure():
                    self._statements(x.body, scope)
            elif isinstance(x, s.Jump):
                self.accesses.statement(written, scope)
                self._jump(x)
            elif isinstance(x, s.Action) and x.keyword == s.ENTRY:  # the walk does not start again from here
                self.side_effects.add_unseen([unknown_statement(scope)])
            else:
                self.accesses.statement(written, scope)

    def _label(self, x: s.Label, body: s.Body, scope: Scope) -> None:
        """At a jump's target, forget all that was learnt since the start of this body, within which the jumps lie."""
        if x.label in self.targets:
            self._open[-1].certain, self._open[-1].ended = {}, False
            self._forget(body, scope)

    def _jump(self, x: s.Jump) -> None:
        self.jumps += x.kind != "stop"
        if x.kind == "return":
            known = Footprint()
            for section in (each for level in self._open for held in level.certain.values() for each in held):
                if not any(end.temporaries for span in section.flat for end in span if end):
                    known.write(section)
            sure = common(known.certain, known.certain if self._at_returns is None else self._at_returns)
            self._at_returns = {}
            for section in sure:
                self._at_returns[section.variable] = (*self._at_returns.get(section.variable, ()), section)
        self._open[-1].ended = True

    def _forget(self, body: s.Body, scope: Scope) -> None:
        effects = effects_of(body, scope)
        self.values.statics_changed |= effects.changes_anything
        for variable, part in effects.writes:
            self.values.held[variable] = None
            if part in (BOUNDS, ASSOCIATION) or variable.has("allocatable"):
                self.values.reshaped.add(variable)

    def _branch(self, x: s.If, written: s.Statement, scope: Scope) -> None:
        here, values = self._open[-1], self.values
        if (known := constant_condition(x.condition, scope)) is not None and not x.where:
            return self._statements(x.then if known else x.otherwise, scope)
        self.accesses.statement(written, scope)
        work.add(here.work, {(): work.operations(x.condition) + 1})
        before, sides, held = values.held, [], []
        for body in (x.then, x.otherwise):
            values.held = dict(before)
            sides.append(self._side(body, scope))
            held += [] if sides[-1].ended else [values.held]
        values.held = held[0] if held else before
        for variable in held[0].keys() | held[-1].keys() if len(held) == 2 else ():
            same = held[0].get(variable, False) == held[1].get(variable, False)
            values.held[variable] = held[0][variable] if same else None
        if x.where:  # each branch sets only some elements
            sides[0].certain = {}
            work.add(here.work, sides[1].work)
        return here.branches(*sides)

    def _side(self, body: s.Body, scope: Scope) -> Footprint:
        """Walk one branch of an `if`. If it ends in an error stop, its writes and output cannot change the answers."""
        if not body:
            return Footprint()
        if fails(body, scope):
            with self.side_effects.failing():
                return Footprint(exposed=self._body(body, scope).exposed, ended=True)
        flags = all(isinstance(x, s.Assign) and getattr(x.value, "type", "") == "logical" for x in body)
        with self.accesses.unsure(flags or may_give_up(body, scope)):
            return self._body(body, scope)

    def sweep(self, x: s.Do, scope: Scope) -> tuple[Sweep, Linear | None]:
        """Evaluate a loop's bounds, giving its `Sweep` and its trip count."""
        values = self.values
        first, last, step = (values.of(bound, scope) if x.variable else None for bound in (x.lower, x.upper, x.step))
        stride = step.constant if step and not step.terms else 0
        ends = (first, last) if stride > 0 else (last, first) if stride else (None, None)
        trips = None
        if first and last and step:
            span = last.plus(first, -1).plus(step)
            trips = span.scaled(stride) if abs(stride) == 1 else atom(Op("/", (span.expr, step.expr)))
            trips = Linear(span.constant // stride) if stride and not span.terms else trips
        return Sweep(values.count + 1, *ends, stride), trips

    def iteration(self, x: s.Do, written: s.Statement, scope: Scope) -> tuple[Footprint, Sweep, Linear | None]:
        """Read a loop's bounds, and walk its body once. `x` is `written` with its hidden calls spelt out."""
        values, accesses = self.values, self.accesses
        accesses.statement(written, scope)
        variable = scope.variable(x.variable) if x.variable else None
        kept = dict(values.held) if variable and x.kind != "do" else {}
        sweep, trips = self.sweep(x, scope)
        counter = values.fresh()
        self._forget((written,), scope)
        before = values.held
        values.held = before | ({variable: counter} if variable else {})
        counters, accesses.counters = accesses.counters, accesses.counters | ({variable} if variable else set())
        body = self._body(x.body, scope)
        accesses.counters = counters
        if variable and x.kind != "do":  # the index of `do concurrent` or `forall` is local to the construct
            body.exposed.pop(variable, None)
        if x.condition:
            accesses.here = body
            accesses.statement(written, scope)
        values.held = before | {name: value for name, value in kept.items() if name is variable}
        return body, sweep, trips

    def _loop(self, x: s.Do, written: s.Statement, scope: Scope) -> None:
        here, accesses, jumps = self._open[-1], self.accesses, self.jumps
        body, sweep, trips = self.iteration(x, written, scope)
        here.repeats(body, sweep, completes=jumps == self.jumps and not body.ended)
        for sections in (here.exposed, here.written, here.certain):
            for each in body.exposed.keys() | body.written.keys():
                if each in sections and each.symbol.shape:
                    sections[each] = tuple(dict.fromkeys(accesses.names.tidied(one, scope) for one in sections[each]))
        work.add(here.work, work.leading(work.repeated(self.average(body.work, sweep), [trips])))

    def average(self, inner: Work, sweep: Sweep) -> Work:
        """The work of an average iteration."""
        total: Work = {}
        for factors, count in inner.items():
            trips = [linear_of(_longest(factor)) for factor in factors]
            longest = [sweep.extreme(each, 1) for each in trips]
            triangles = sum(a is not None and a != b for a, b in zip(longest, trips, strict=True))
            self.uneven |= triangles > 0
            work.add(total, work.repeated({(): count}, longest), TRIANGULAR_SHARE**triangles)
        return total

    def _block(self, x: s.Block, scope: Scope) -> None:
        inner, accesses, jumps = scope.block(x), self.accesses, self.jumps
        accesses.statement(x, scope)
        for name, selector in x.associations:
            variable = inner.variables[name]
            section = None
            if name != s.SELECTOR and isinstance(selector, Ref) and not callee_of(selector, scope):
                section = accesses.names.section(selector, scope)
            accesses.names.associates[variable] = section
            if section is None:
                self.values.held[variable] = self.values.of(selector, scope)
        accesses.declarations(inner)
        if not x.name:
            return self._statements(x.body, inner)
        found = self._body(x.body, inner)  # `exit` may leave it early
        if jumps != self.jumps:
            found.certain, found.ended = {}, False
            self._forget(x.body, inner)
        return self._open[-1].branches(found, found)


def jump_targets(routine: Scope) -> set[str]:
    if "targets" not in routine.known:
        jumps = (x for x in s.walk(routine.unit.body) if isinstance(x, s.Jump))
        routine.known["targets"] = {x.target for x in jumps if x.kind == "goto"}
    found: set[str] = routine.known["targets"]
    return found


def _longest(trips: Expr) -> Expr:
    """The full block size in a trip count such as `min(size, n - start + 1)`, which all but the last block have."""
    if isinstance(trips, Ref) and trips.name == "min":
        return next((arg for arg in trips.args if not linear_of(arg).temporaries), trips)
    return trips
