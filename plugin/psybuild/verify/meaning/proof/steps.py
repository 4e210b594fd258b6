"""Turns statements into the steps of a proof.

Scalar temporaries, arguments and masks are replaced by their values, which keep the time at which they were read. So
hoisting, inlining and turning `where` into loops change only the times of accesses.
"""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, named
from psybuild.fortran.printer import show
from psybuild.program.scopes.names import Variable
from psybuild.program.summary import ASSOCIATION, BOUNDS
from psybuild.verify.meaning.changes import Change, Piece
from psybuild.verify.meaning.normal import normal_body
from psybuild.verify.meaning.proof.hazards import Hazard
from psybuild.verify.meaning.proof.model import (
    Axis,
    Guesses,
    IndexRange,
    Place,
    Step,
    TimedAccess,
    Unsupported,
)
from psybuild.verify.meaning.proof.opaque import has_jumps, is_jump_target, subject_of, text_of, whole_uses
from psybuild.verify.meaning.proof.places import Value
from psybuild.verify.meaning.proof.values import Evaluator
from psybuild.verify.meaning.version import declared, storage_name
from psybuild.verify.symbolic.terms import Term, all_of, any_of, apply, at_least, equal, negate

_MAX_INLINE_DEPTH = 4


class SymbolicExecutor(Evaluator):
    def __init__(self, change: Change, piece: Piece, guesses: Guesses) -> None:
        super().__init__(piece.version, piece.scope, guesses)
        self.change = change
        self.other = change.new if piece is change.old else change.old
        self.steps: list[Step] = []
        self.spans: tuple[IndexRange, ...] = ()
        self.guards: tuple[Term, ...] = ()
        self.control: tuple[TimedAccess, ...] = ()
        self.mask: tuple[list[Term], list[tuple[int, Term]]] | None = None  # the elements and lengths of a `where`
        self.assigned: list[str] = []
        self.masks = 0  # how many of the guards are those of a `where`
        self.passed = frozenset[str]()  # the statements so far that may jump, stop or allocate
        self.hazards: list[Hazard] = []
        self.loose: list[Hazard] = []  # the hazards that belong to no step: in conditions, bounds and temporaries
        self.body(piece.body)

    def settle(self, is_step: bool = False) -> None:
        """Turn the pending risks into hazards, under the current guards and loops."""
        found = [Hazard(each, self.line, self.guards, self.masks, self.spans, self.passed) for each in self.risks]
        self.hazards += found
        if not is_step:
            self.loose += found
        self.risks = []

    def body(self, body: s.Body, first: int = 1) -> None:
        time = self.time
        for position, statement in enumerate(body, first):
            self.time = (*time, Term(position))
            self.accesses = []
            self.line = self.line if self.inlining else statement.line
            state = dict(vars(self))
            made = len(self.steps)
            try:
                self.statement(statement)
            except Unsupported:
                vars(self).update(state, accesses=[], risks=[])
                del self.steps[made:]
                self.opaque(statement)
        self.time = time

    def statement(self, statement: s.Statement) -> None:
        if isinstance(statement, s.Assign) and not statement.pointer:
            self.assign(statement)
        elif isinstance(statement, s.If):
            self.branch(statement)
        elif isinstance(statement, s.Do) and statement.variable and not has_jumps(statement.body):
            self.loop(statement)
        elif isinstance(statement, s.Block) and not statement.name and not statement.declarations:
            inner = self.scope.block(statement)
            self.names.update({inner.variables[name]: self.argument(value) for name, value in statement.associations})
            self.settle()
            with self.within(inner, None):
                self.body(statement.body)
        elif isinstance(statement, s.Call) and statement.callee.name not in self.other.names:
            self.inline(statement.callee)
        else:
            raise Unsupported

    def emit(self, name: str, effect: Term, elements: list[Term]) -> None:
        spans = list(self.spans)
        facts = []
        for dimension, position in enumerate(elements):
            lengths = self.lengths_along(dimension)
            length = lengths[0]
            spans.append(IndexRange(position, "", Term(), length - 1, Term(1)))
            facts += [_conform(length, other) for other in lengths if other != length]
        accesses = tuple(self.accesses)
        self.settle(is_step=True)
        self.steps.append(
            Step(self.line, name, effect, accesses, tuple(spans), self.guards, self.control, tuple(facts))
        )

    def assign(self, assignment: s.Assign) -> None:
        place = self.place(assignment.target)
        if isinstance(place, Value) or place.type == "type":  # which may have a defined assignment
            raise Unsupported
        array = any(isinstance(each, Axis) for each in place.dimensions)
        if array and (assignment.target.args or not _reallocates(place)):  # the array must exist, even if it is empty
            self.note_absence(assignment.target, place)
        elements, lengths = self.mask or ([], [])
        self.lengths = list(lengths)
        with self.within(self.scope, elements if array else None):
            value = self.value(assignment.value)
            if array and not assignment.target.args and self.lengths and not self.mask and _reallocates(place):
                raise Unsupported
            self.store(place, show(assignment.target), value, elements)

    def store(self, place: Place, text: str, value: Term, elements: list[Term]) -> None:
        name = place.storage.path[0]
        variable = place.variable
        if variable and variable.scalar and name not in self.guesses.stored and self.is_scratch(variable):
            if not (place.type == "integer" and all(atom.integer for atom, _ in value.terms)):
                value = apply(
                    f"as {place.type} {variable.symbol.kind.lstrip('*')}", value, integer=place.type == "integer"
                )
            self.temporaries[name] = Value(value, tuple(self.accesses), next(self.guesses.serial))
            self.assigned.append(name)
            self.settle()
        else:
            self.guesses.stored.add(name)
            self.emit(text.partition("(")[0], apply("store", self.record_access(place, text, True), value), elements)

    def is_scratch(self, variable: Variable) -> bool:
        if variable.kind != "local" or variable.has("target", "pointer", "equivalence", "volatile", "cray"):
            return False
        return variable.scope in self.inlining or not self.change.is_live(variable.name)

    def branch(self, branch: s.If) -> None:
        guards = self.guards
        control = self.control
        mask = self.mask
        since = len(self.assigned)
        elements, lengths = mask or ([], [])
        self.lengths = list(lengths)
        with self.within(self.scope, elements if branch.where else None):
            condition = at_least(self.value(branch.condition))
        self.settle()
        self.mask = (elements, self.lengths) if branch.where else None
        self.masks += branch.where
        self.control += tuple(self.accesses)
        for test, body, first in (
            (condition, branch.then, 1),
            (negate(condition), branch.otherwise, len(branch.then) + 1),
        ):
            self.guards = (*guards, test)
            self.body(body, first)
            self.forget(since)
        self.guards = guards
        self.control = control
        self.mask = mask
        self.masks -= branch.where

    def forget(self, since: int) -> None:
        for name in self.assigned[since:]:
            self.temporaries.pop(name, None)

    def loop(self, loop: s.Do) -> None:
        counter = self.place(named(loop.variable))
        variable = declared(loop.variable, self.scope)
        assert variable
        span = IndexRange(
            self.fresh(loop.variable), loop.variable, *map(self.integer, (loop.lower, loop.upper, loop.step))
        )
        self.settle()
        spans = self.spans
        control = self.control
        names = self.names
        time = self.time
        line = self.line
        bounds = self.accesses
        since = len(self.assigned)
        used = len(self.uses)
        start = next(self.guesses.serial)
        self.spans = (*spans, span)
        self.control = (*control, *bounds)
        self.names = {**names, variable: Value(span.index)}
        # A `forall` finishes each statement for all its indices before it starts the next.
        self.time = (*time, Term(1)) if loop.kind == "forall" else (*time, Term(1), span.time)
        self.body(loop.body)
        # A temporary that the loop both sets and reads from before it carries a value between iterations.
        changed = set(self.assigned[since:])
        self.guesses.stored.update(name for name, serial in self.uses[used:] if serial < start and name in changed)
        self.forget(since)
        self.spans = spans
        self.control = control
        self.names = names
        self.line = line
        self.accesses = bounds
        if loop.kind == "do" and isinstance(counter, Place):
            self.time = (*time, Term(2))
            self.store(counter, loop.variable, apply("after", span.lower, span.upper, span.step), [])

    def argument(self, actual: Expr) -> Place | Value:
        before = len(self.accesses)
        if isinstance(actual, Ref) and not self.version.callee(actual, self.scope):
            place = self.place(actual)
            if any(access.tag for access in self.accesses[before:]):
                raise Unsupported
            return place
        value = self.value(actual)
        if any(None in access.subscripts for access in self.accesses[before:]):
            raise Unsupported
        return Value(value, tuple(self.accesses[before:]))

    def inline(self, ref: Ref) -> None:
        callee = self.version.callee(ref, self.scope, statement=True)
        if not callee or len(callee.specifics) != 1 or len(self.inlining) > _MAX_INLINE_DEPTH:
            raise Unsupported
        (scope,) = callee.specifics
        unit = scope.unit
        body = normal_body(self.version, scope)
        actuals = callee.actuals(scope, ref)
        if unit.interface_only or "elemental" in unit.prefix or len(actuals) != len(unit.arguments) or has_jumps(body):
            raise Unsupported
        variables = [found for name in scope.declarations.symbols if (found := declared(name, scope))]
        passed = {variable: self.argument(actuals[variable.name]) for variable in variables if variable.name in actuals}
        if len(passed) != len(actuals) or any(dummy.has("value", "pointer", "allocatable") for dummy in passed):
            raise Unsupported
        self.names = {**self.names, **passed}
        self.inlining = [*self.inlining, scope]
        for variable in variables:
            if variable in passed and variable.symbol.shape:
                self.names[variable] = self.as_dummy(passed[variable], variable)
            elif variable.kind == "local" and not variable.has("parameter"):
                self.names[variable] = self.inlined_local(variable)
        self.settle()
        with self.within(scope, None):
            self.body(body)
        self.inlining = self.inlining[:-1]

    def inlined_local(self, variable: Variable) -> Place | Value:
        """The place of an inlined callee's local, under the name that PSyclone gives it."""
        taken = set()
        for other, place in self.names.items():
            if isinstance(place, Place) and other is not variable and other.scope in self.inlining:
                taken.add(place.storage.path[0])
        name = variable.name
        while self.change.old.scope.find(name) or name in taken:
            name += "_1"
        return self.whole(variable, name=name)

    def opaque(self, statement: s.Statement) -> None:
        """Emit a statement that is not analysed: it matches only its own text, and uses its variables whole."""
        effects = self.version.effects((statement,), self.scope)
        counters = {inner.variable for inner in s.walk((statement,)) if isinstance(inner, s.Do)}
        written = []
        for variable, _ in effects.writes:
            if not (variable.name in counters and variable.scalar and self.is_scratch(variable)):
                written.append(variable)
        values = whole_uses(self, statement, effects, written, counters)
        for variable in written:
            if variable.has("allocatable", "pointer") or not variable.symbol.type:
                self.guesses.reshaped.add(storage_name(variable))

        identity = str(hash(text_of(statement)))
        elements = self.mask[0] if self.mask else []
        self.emit(subject_of(statement, written), apply(f"statement {identity}", *values), elements)
        reallocates = any(part in (BOUNDS, ASSOCIATION) for _, part in effects.writes)
        if has_jumps((statement,)) or effects.stops or effects.unseen or reallocates:
            self.passed |= {identity}
        if any(map(is_jump_target, s.walk((statement,)))):
            self.temporaries.clear()


def _conform(length: Term, other: Term) -> Term:
    both_empty = all_of([at_least(-length), at_least(-other)])
    return any_of([equal(length, other), both_empty])


def _reallocates(place: Place) -> bool:
    return bool(place.storage.path[1:]) or (place.variable is not None and place.variable.has("allocatable"))
