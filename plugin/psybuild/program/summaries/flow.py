"""One walk over some statements, which finds the sections that they use and the work that they do."""

from functools import reduce

from psybuild.costs import TRIANGULAR_SHARE
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Literal, Op, Ref
from psybuild.program import work
from psybuild.program.arrays.sections import Sweep
from psybuild.program.dataflow.accesses import unknown_statement
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.dataflow.error_stops import fails, may_give_up
from psybuild.program.dataflow.side_effects import SideEffects
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.operations import with_explicit_calls
from psybuild.program.expressions.values import Values
from psybuild.program.integers.linear import Linear, atom, linear_of
from psybuild.program.scopes.constants import constant_condition
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summaries.footprint import Footprint, Sections, by_variable, common, flattened
from psybuild.program.summaries.section_accesses import SectionAccesses
from psybuild.program.summary import ASSOCIATION, BOUNDS, Work

Held = dict[Variable, Linear | None]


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
            self._open[-1].join_unknown_path()
            self._forget(body, scope)

    def _jump(self, x: s.Jump) -> None:
        if x.kind != "stop":
            self.jumps += 1
        if x.kind == "return":
            set_here = self._certain_so_far()
            self._at_returns = by_variable(common(set_here, set_here if self._at_returns is None else self._at_returns))
        self._open[-1].ended = True

    def _certain_so_far(self) -> Sections:
        """What every path to here has written, less the sections that only one iteration of an open loop has."""
        known = Footprint()
        for level in self._open:
            for section in flattened(level.certain):
                if not any(end.temporaries for span in section.flat for end in span if end):
                    known.write(section)
        return known.certain

    def _forget(self, body: s.Body, scope: Scope) -> None:
        effects = effects_of(body, scope)
        self.values.statics_changed |= effects.changes_anything
        for variable, part in effects.writes:
            self.values.held[variable] = None
            if part in (BOUNDS, ASSOCIATION) or variable.has("allocatable"):
                self.values.reshaped.add(variable)

    def _branch(self, x: s.If, written: s.Statement, scope: Scope) -> None:
        known = constant_condition(x.condition, scope)
        if known is not None and not x.where:
            self._statements(x.then if known else x.otherwise, scope)
            return
        here = self._open[-1]
        self.accesses.statement(written, scope)
        work.add(here.work, {(): work.operations(x.condition) + 1})
        before = self.values.held
        sides = []
        held_at_ends = []
        for body in (x.then, x.otherwise):
            self.values.held = dict(before)
            sides.append(self._side(body, scope))
            if not sides[-1].ended:
                held_at_ends.append(self.values.held)
        self.values.held = reduce(_agreed, held_at_ends) if held_at_ends else before
        then, otherwise = sides
        if x.where:  # both run, and each sets only some elements
            then.certain = {}
            work.add(here.work, otherwise.work)
        here.branches(then, otherwise)

    def _side(self, body: s.Body, scope: Scope) -> Footprint:
        """Walk one branch of an `if`. If it ends in an error stop, its writes and output cannot change the answers."""
        if not body:
            return Footprint()
        if fails(body, scope):
            with self.side_effects.failing():
                return Footprint(exposed=self._body(body, scope).exposed, ended=True)
        with self.accesses.unsure(all(map(_sets_flag, body)) or may_give_up(body, scope)):
            return self._body(body, scope)

    def sweep(self, x: s.Do, scope: Scope) -> tuple[Sweep, Linear | None]:
        """Evaluate a loop's bounds, giving its `Sweep` and its trip count."""
        values = self.values
        if not x.variable:
            return Sweep(values.count + 1, None, None, 0), None
        first, last, step = (values.of(bound, scope) for bound in (x.lower, x.upper, x.step))
        trips = _trip_count(first, last, step) if first and last and step else None
        stride = step.constant if step and not step.terms else 0
        if not stride:
            return Sweep(values.count + 1, None, None, 0), trips
        lowest, highest = (first, last) if stride > 0 else (last, first)
        return Sweep(values.count + 1, lowest, highest, stride), trips

    def iteration(self, x: s.Do, written: s.Statement, scope: Scope) -> tuple[Footprint, Sweep, Linear | None]:
        """Read a loop's bounds, and walk its body once. `x` is `written` with its hidden calls made explicit."""
        values = self.values
        accesses = self.accesses
        accesses.statement(written, scope)
        counter = scope.variable(x.variable) if x.variable else None
        index = counter if x.kind != "do" else None  # of a `do concurrent` or `forall`, and local to the construct
        outer_value = {index: values.held[index]} if index and index in values.held else {}
        sweep, trips = self.sweep(x, scope)
        current = values.fresh()
        self._forget((written,), scope)
        held_around = values.held
        counters_around = accesses.counters
        values.held = dict(held_around)
        if counter:
            values.held[counter] = current
            accesses.counters = counters_around | {counter}
        body = self._body(x.body, scope)
        accesses.counters = counters_around
        if index:
            body.exposed.pop(index, None)
        if x.condition:  # it is tested again after each iteration
            accesses.here = body
            accesses.statement(written, scope)
        values.held = held_around | outer_value
        return body, sweep, trips

    def _loop(self, x: s.Do, written: s.Statement, scope: Scope) -> None:
        here = self._open[-1]
        jumps = self.jumps
        body, sweep, trips = self.iteration(x, written, scope)
        here.repeats(body, sweep, completes=jumps == self.jumps and not body.ended)
        arrays = {each for each in (*body.exposed, *body.written) if each.symbol.shape}
        for sections in (here.exposed, here.written, here.certain):
            for array in arrays & sections.keys():
                tidied = (self.accesses.names.tidied(each, scope) for each in sections[array])
                sections[array] = tuple(dict.fromkeys(tidied))
        all_iterations = work.repeated(self.average(body.work, sweep), [trips])
        work.add(here.work, work.leading(all_iterations))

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
        accesses = self.accesses
        inner = scope.block(x)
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
            self._statements(x.body, inner)
            return
        jumps = self.jumps
        found = self._body(x.body, inner)  # `exit` may leave it early
        if jumps != self.jumps:
            found.join_unknown_path()
            self._forget(x.body, inner)
        self._open[-1].branches(found, found)


def jump_targets(routine: Scope) -> set[str]:
    if "targets" not in routine.known:
        jumps = (x for x in s.walk(routine.unit.body) if isinstance(x, s.Jump))
        routine.known["targets"] = {x.target for x in jumps if x.kind == "goto"}
    found: set[str] = routine.known["targets"]
    return found


def _agreed(first: Held, second: Held) -> Held:
    """The values after two paths join. A variable that they leave different, or that only one sets, has none."""
    found = first | second
    for variable in found:
        if variable not in first or variable not in second or first[variable] != second[variable]:
            found[variable] = None
    return found


def _sets_flag(x: s.Statement) -> bool:
    return isinstance(x, s.Assign) and isinstance(x.value, Literal) and x.value.type == "logical"


def _trip_count(first: Linear, last: Linear, step: Linear) -> Linear | None:
    span = last.plus(first, -1).plus(step)
    stride = 0 if step.terms else step.constant
    if stride and not span.terms:
        return Linear(span.constant // stride)
    return span.scaled(stride) if abs(stride) == 1 else atom(Op("/", (span.expr, step.expr)))


def _longest(trips: Expr) -> Expr:
    """The full block size in a trip count such as `min(size, n - start + 1)`, which all but the last block have."""
    if isinstance(trips, Ref) and trips.name == "min":
        return next((arg for arg in trips.args if not linear_of(arg).temporaries), trips)
    return trips
