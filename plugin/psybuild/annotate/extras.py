"""`initialise`, `profile` and `directive`, which add lines around what the other hints have made."""

from collections.abc import Sequence

from psybuild.fortran import statements as s
from psybuild.fortran.source import Line
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource, Tree
from psybuild.policy.ledger import Ledger
from psybuild.program.effects import effects_of
from psybuild.program.flow import jump_targets
from psybuild.program.formulas import own_statement_functions
from psybuild.program.liveness import live_before
from psybuild.threads.analysis.obstacles import leaving
from psybuild.threads.parallel_region import ParallelRegion
from psybuild.transform.edit import Edit
from psybuild.transform.placement import check_whole_lines
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop, Routine

_FLOATING = ("real", "complex", "doubleprecision", "doublecomplex")
_ZEROS = {"logical": ".false.", "character": "''", "integer": "0", **dict.fromkeys(_FLOATING, "0.0")}


class Extras:
    """The edits for the `initialise`, `profile` and `directive` hints.

    The edits of parallel regions and kernels must be nested in `edit`.
    """

    def __init__(
        self, hinted: HintedSource, regions: list[ParallelRegion], ledger: Ledger, kernels: Sequence[Loop] = ()
    ) -> None:
        self._kernels = kernels
        self._hinted, self._source, self._regions, self._ledger = hinted, hinted.source, regions, ledger
        self.edit = Edit(hinted.source)
        self._timers: dict[Routine, int] = {}
        self.is_empty = True

    def add(self) -> None:
        hinted, timed = self._hinted, set[Loop]()
        for routine in (each for each in self._source.routines if "profile" in hinted.of(each) and each.unit.lines):
            self._attempt(hinted.of(routine)["profile"], routine, "")
        for loop, given in hinted.having("initialise"):
            if not any(hinted.of(outer).get("initialise") == given for outer in loop.enclosing):
                for name in sorted(
                    name for name in Tree(self._source).names_used(loop) if matches(given.value, [name])
                ):
                    self._attempt(given, loop, name)
        for loop, given in hinted.having("profile"):
            if self._outside(loop)[0] not in timed:
                timed.add(self._outside(loop)[0])
                self._attempt(given, loop, "")

    def add_directives(self, vectors: set[Loop]) -> Edit:
        """The edits for `directive` hints. They go last, as a compiler's own directive must stand next to its loop."""
        edits, source, members = (
            Edit(self._source),
            self._source,
            [each for region in self._regions for each in region.members],
        )
        for loop, given in self._hinted.having("directive"):
            outward = [loop, *loop.enclosing]
            is_shared = any(loop in x.vectors or x.loop in outward[: x.depth] for x in members)
            if is_shared or loop in vectors or not set(outward).isdisjoint(self._kernels):
                self._ledger.refuse(given, loop, source, Refusal("the loop has an OpenMP or OpenACC directive"))
            elif not (loop.lines and source.tree.has_room_before(loop.head)):
                self._ledger.refuse(given, loop, source, Refusal("it shares a line with another statement"))
            elif self._ledger.reserve():
                self._ledger.applied(given, [loop], source, {"lines": given.value})
                edits.before(loop.head, *source.tree.verbatim(given.value, source.origin_of(loop.first)))
        return edits

    def _attempt(self, given: Given, node: Loop | Routine, name: str) -> None:
        try:
            if isinstance(node, Routine):
                span = self._body_of(node)
            else:
                tops = self._outside(node)
                self._check(tops, name)
                span = tops[0].top, tops[-1].end
            routine = node if isinstance(node, Routine) else node.routine
            if not name and (routine.unit.pure or not self._source.place_to_declare(routine)):
                raise Refusal("the routine cannot hold a timer", routine.unit.line)
        except Refusal as refusal:
            return self._ledger.refuse(given, node, self._source, refusal)
        if self._ledger.reserve():
            self.is_empty = False
            self._ledger.applied(given, [node], self._source, {"names": name})
            variable = node.scope.variable(name) if name else None
            if variable:
                self.edit.before(
                    span[0], *self._source.code(span[0].number, f"{name} = {_ZEROS[variable.symbol.type]}")
                )
            else:
                self._time(routine, *span)
        return None

    def _outside(self, loop: Loop) -> list[Loop]:
        """The top loops of the parallel region that holds the loop, or else the kernel that holds it, or itself."""
        region = next(
            (region for region in self._regions if any(top in (loop, *loop.enclosing) for top in region.tops)), None
        )
        return region.tops if region else [next((each for each in loop.enclosing if each in self._kernels), loop)]

    def _check(self, tops: list[Loop], name: str) -> None:
        for top in tops:
            check_whole_lines(top)
        if directive := next((each for each in tops[0].around if isinstance(each, s.Construct)), None):
            raise Refusal(f"it is under the source's own '{directive.directive.name}' directive", directive.line)
        if name:
            self._check_has_no_value(name, tops[0])
        for x, top in ((top.statement, top) for top in tops if not name and isinstance(top.statement, s.Do)):
            jump = leaving((x,), {line.label for line in top.lines}, "")
            if jump:
                raise Refusal(f"'{jump.kind}' would leave it with its timer running", jump.line)

    def _check_has_no_value(self, name: str, loop: Loop) -> None:
        variable, unit = loop.scope.variable(name), loop.routine.unit
        plain = variable and variable.kind == "local" and variable.scope.unit is unit and name not in unit.arguments
        if (
            not variable
            or not plain
            or variable.symbol.initial
            or variable.has("pointer", "allocatable", "equivalence")
        ):
            raise Refusal(f"{name} is not a plain local variable, so it may already have a value")
        if any(outer.variable == name for outer in loop.enclosing):
            raise Refusal(f"{name} counts a loop around this one")
        if variable.symbol.type not in _ZEROS or variable.associate is not None:
            raise Refusal(f"{name} is not of an intrinsic type and a fixed shape")
        if not live_before(unit.body, loop.statement, name, loop.routine.scope):
            return
        reach = unit.end_line if jump_targets(loop.routine.scope) else loop.enclosing[-1].last if loop.outer else 0
        private = [
            x.loop for region in self._regions for x in region.members if x.sharing.get(name, "").endswith("private")
        ]
        private = [
            x
            for x in private
            if not any(name in m.with_clause("lastprivate") for t in self._regions for m in t.members)
        ]
        for x in s.walk(unit.body):
            own = (x,) if not s.nested(x) else ()
            sets = (isinstance(x, s.Do) and x.variable == name) or any(
                each.name == name for each, _ in effects_of(own, loop.scope).writes
            )
            if (
                sets
                and (x.line < loop.first or x.line <= reach)
                and not any(p.first <= x.line <= p.last for p in private)
            ):
                raise Refusal(f"{name} may already have a value, which the loop or later code may need", x.line)

    def _body_of(self, routine: Routine) -> tuple[Line, Line]:
        unit = routine.unit
        if routine.unread or unit.entries:
            raise Refusal("the routine cannot be read, or has several entries", unit.line)
        body = unit.body[len(own_statement_functions(routine.scope)) :]
        body = body[:-1] if body and isinstance(body[-1], s.Jump) and body[-1].kind in ("return", "stop") else body
        if early := next((x for x in s.walk(body) if isinstance(x, s.Jump) and x.kind == "return"), None):
            raise Refusal("'return' would leave it with its timer running", early.line)
        lines = [unit.lines[at] for x in body if x in unit.spans for at in unit.spans[x]]
        tree = routine.tree
        has_room = lines and tree.has_room_before(lines[0]) and tree.has_room_after(lines[-1])
        if not has_room or isinstance(body[-1], s.Label):
            raise Refusal("no line can be put before and after its statements", unit.line)
        return routine.top_of(lines[0]), lines[-1]

    def _time(self, routine: Routine, first: Line, last: Line) -> None:
        """Wraps these lines in calls to PSyclone's PSyData profiling interface."""
        source, unit, count = self._source, routine.unit, self._timers.get(routine, 0)
        self._timers[routine] = count + 1
        timer = source.fresh_name(routine, "profile_psy_data")
        edit = Edit(source)
        edit.use(routine, "use profile_psy_data_mod, only : profile_PSyDataType")
        edit.declare(routine, f"type(profile_PSyDataType), save, target :: {timer}")
        names = (unit.top.name, f"{unit.name}-r{count}") if unit.top.kind == "module" else (unit.name, f"r{count}")
        edit.before(first, *source.code(first.number, f'CALL {timer} % PreStart("{names[0]}", "{names[1]}", 0, 0)'))
        edit.after(last, *source.code(first.number, f"CALL {timer} % PostEnd"))
        self.edit.nest(edit)
