"""Timers round loops, kernels and transfers, and round each thread's share of a loop."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from psybuild.annotate.probes.probed import BEGIN, ENTER, FINISH, FORK, INSIDE, LEAVE, START, ProbedFile, Span
from psybuild.cache.digests import digest_of
from psybuild.fortran import statements as s
from psybuild.fortran.layout import OPENACC, OPENMP
from psybuild.fortran.lexing.directives import Clause
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.printer import Unwritable
from psybuild.fortran.tree import Node
from psybuild.policy.names import calls_in
from psybuild.program.linked.survey import repeats
from psybuild.program.scopes.formulas import own_statement_functions
from psybuild.records.probes import ALL, BUSY, KERNEL, SERIAL, THREADED, TIME, TRANSFER, Probed, Probes, kernel_of
from psybuild.threads.analysis.obstacles import jump_out_of
from psybuild.transform.routines import Loop, Routine
from psybuild.verify.device import moves

_OF_THE_REGION = ("if", "num_threads", "default", "shared", "copyin", "proc_bind")
_NEED_SHARED = ("firstprivate", "lastprivate", "reduction", "linear")


class Timers:
    """Adds timers to one routine. A loop's time includes its fork, and the first thread's wait for the others."""

    def __init__(self, file: ProbedFile, routine: Routine, probes: Probes, found: dict[str, Probed]) -> None:
        self._file = file
        self._routine = routine
        self._probes = probes
        self._found = found
        self._edits = file.edits
        self._wanted = set(probes.timed)
        self._loops: dict[s.Statement, Loop] = {loop.statement: loop for loop in routine.loops}
        self._running: list[str] = []

    def add(self) -> None:
        unit = self._routine.unit
        body = unit.body[len(own_statement_functions(self._routine.scope)) :]
        if unit.kind == "program" and body and (span := self._file.span(body[0], self._routine)):
            self._edits.before(span[0], *self._file.call(self._routine, body[0].line, BEGIN, 0))
        self._body(body, 0)

    def _body(self, body: s.Body, level: int) -> None:
        for statement in body:
            if self._loop_in(statement):
                self._timed(statement, level)
            elif isinstance(statement, s.Construct):
                self._construct(statement, level)
            elif not (isinstance(statement, s.If) and statement.where):
                self._body(s.nested(statement), level)

    def _loop_in(self, statement: s.Statement) -> s.Statement | None:
        """The loop that the statement is, or that its directive applies to. Otherwise None."""
        if isinstance(statement, s.Construct) and (
            statement.directive.takes_loop or moves.kind_of(statement.directive) == moves.KERNEL
        ):
            return next((each for each in s.walk(statement.body) if each in self._loops), None)
        return statement if statement in self._loops and not self._file.is_safeguard(statement) else None

    def _construct(self, construct: s.Construct, level: int) -> None:
        if construct.directive.name == "omp parallel" and not level:
            self._region(construct)
        elif kind := moves.kind_of(construct.directive):
            lines = self._routine.lines_of(construct)
            self._transfer(construct, lines[0])
            if kind == moves.REGION:
                self._body(construct.body, level)
                self._transfer(construct, lines[-1])

    def _transfer(self, construct: s.Construct, line: Line) -> None:
        name = self._file.name_of(construct, self._routine, TRANSFER)
        if self._note(name, TRANSFER, f"transfers in {self._routine.unit.name}", (line, line)):
            self._edits.before(line, *self._call(line.number, ENTER, name))
            self._edits.after(line, *self._call(line.number, LEAVE, name))

    def _region(self, construct: s.Construct) -> None:
        """Times a region's loops. The first's timer starts before the fork, and the last's stops after the join."""
        span = self._file.span(construct, self._routine)
        loops = [each for each in construct.body if self._loop_in(each)]
        name = self._name(loops[0]) if loops else ""
        if span and self._probes.in_detail and self._is_wanted(name):
            opening = self._routine.lines_of(construct)[0]
            self._edits.after(opening, *self._call(construct.line, FORK + INSIDE, name))
        for inner in construct.body:
            if span and inner in loops:
                outside = (
                    span[0] if inner is construct.body[0] else None,
                    span[1] if inner is construct.body[-1] else None,
                )
                self._timed(inner, INSIDE, outside, shares_fork=inner is not loops[0])
            else:
                self._body((inner,), INSIDE)

    def _name(self, statement: s.Statement) -> str:
        loop = self._loop_in(statement)
        return self._file.name_of(loop, self._routine) if loop else ""

    def _is_wanted(self, name: str) -> bool:
        return bool(name) and not self._wanted.isdisjoint((name, ALL))

    def _timed(
        self,
        statement: s.Statement,
        level: int,
        outside: tuple[Line | None, Line | None] = (None, None),
        shares_fork: bool = False,
    ) -> None:
        """Times a loop. `outside` has the lines of a region around it that the timer should start or stop beyond."""
        loop = self._loop_in(statement)
        assert loop
        name = self._name(statement)
        span = self._file.span(statement, self._routine)
        if isinstance(statement, s.Construct) and statement.directive.leaves[0] == "do":
            level = INSIDE  # a caller may have the region
        labels = {line.label for line in self._loops[loop].lines}
        is_closed = not jump_out_of((loop,), labels, "")  # else its timer might not be stopped
        is_noted = bool(
            span and is_closed and self._note(name, _how(statement), self._label(loop, name), span, shares_fork)
        )
        is_timed = is_noted and name not in self._running
        before_region, after_region = outside
        if span and is_timed:
            event = ENTER if before_region else ENTER + level
            self._edits.before(before_region or span[0], *self._call(statement.line, event, name))
        self._running.append(name if is_timed else "")
        if span and isinstance(statement, s.Construct) and is_noted and self._probes.in_detail:
            with suppress(Unwritable):
                self._in_detail(statement, span, name)
        elif (
            isinstance(statement, s.Do)
            and statement.kind == "do"
            and (ALL not in self._wanted or not is_noted or self._has_parts(statement))
        ):
            self._body(statement.body, level)
        self._running.pop()
        if span and is_timed:
            event = LEAVE if after_region else LEAVE + level
            self._edits.after(after_region or span[1], *self._call(statement.line, event, name))

    def _has_parts(self, loop: s.Do) -> bool:
        """Whether the loops inside this one are worth timing separately."""
        has_directives = any(isinstance(each, s.Construct) and _how(each) != SERIAL for each in s.walk(loop.body))
        return has_directives or repeats(loop) or any(calls_in(loop.body, self._loops[loop], library=False))

    def _label(self, loop: s.Statement, name: str) -> str:
        is_written = isinstance(loop, s.Do) and not self._file.is_added(loop.variable)
        what = f"do {loop.variable or 'while'}" if is_written and isinstance(loop, s.Do) else "array statement"
        return f"{kernel_of(name) or what} in {self._routine.unit.name}"

    def _note(self, name: str, how: str, label: str, span: Span, shares_fork: bool = False) -> bool:
        """Adds a statement to its loop's entry in the catalogue, and returns whether the loop is wanted.

        Several statements may stand for one loop: its serial copy, its colours, its tiles.
        """
        if not self._is_wanted(name):
            return False
        known = self._found.get(name, Probed(name, label, how, "", shares_fork))
        rows = self._file.source.tree.rows[span[0].number - 1 : span[1].source.last]
        digest = digest_of([known.digest, [row.rstrip("\n") for row in rows]])
        how = how if known.how == SERIAL else known.how
        self._found[name] = replace(known, how=how, digest=digest, shares_fork=known.shares_fork or shares_fork)
        return True

    def _call(self, beside: int, event: int, name: str) -> list[Node]:
        kind = BUSY if event % INSIDE in (START, FINISH) else TIME
        return self._file.call(self._routine, beside, event, self._file.slot(kind, name))

    def _in_detail(self, construct: s.Construct, span: Span, name: str) -> None:
        """Times each thread's share of a loop, or waits for a kernel to finish."""
        directive = construct.directive
        if _how(construct) == KERNEL:
            wait = (
                self._directive(construct, "wait", api=OPENACC)
                if directive.api == "acc"
                else self._directive(construct, "taskwait")
            )
            self._edits.after(span[1], wait)
        worksharing = " ".join(each for each in directive.leaves if each != "parallel")
        has_named_condition = any(each.modifier for each in directive.all("if"))
        if directive.api == "omp" and worksharing in ("do", "do simd") and not has_named_condition:
            self._time_each_thread(construct, worksharing, span, name)

    def _time_each_thread(self, construct: s.Construct, worksharing: str, span: Span, name: str) -> None:
        """A thread's time must end before the barrier, so the barrier is written apart from the loop."""
        directive = construct.directive
        own = [each for each in directive.clauses if each.name not in (*_OF_THE_REGION, "nowait")]
        opening = [*self._call(construct.line, START + INSIDE, name), self._directive(construct, worksharing, own)]
        closing = [
            self._directive(construct, f"end {worksharing} nowait"),
            *self._call(construct.line, FINISH + INSIDE, name),
        ]
        if directive.leaves[0] == "parallel":
            of_region = directive.all(*_OF_THE_REGION)
            if shared := sorted(set(directive.items(*_NEED_SHARED))):
                of_region.append(Clause("shared", ",".join(shared)))
            opening = [
                self._directive(construct, "parallel", of_region),
                *self._call(construct.line, FORK + INSIDE, name),
                *opening,
            ]
            closing.append(self._directive(construct, "end parallel"))
        elif not directive.all("nowait"):
            closing.append(self._directive(construct, "barrier"))
        lines = self._routine.lines_of(construct)
        self._edits.replace(lines[0], lines[0], *opening)
        last = lines[-1]
        if last.directive and last.directive.end and last.directive.name == directive.name:
            self._edits.replace(last, last, *closing)
        else:
            self._edits.after(span[1], *closing)

    def _directive(self, beside: s.Construct, name: str, clauses: Sequence[Clause] = (), api: str = OPENMP) -> Node:
        words = filter(None, (name, *map(_clause_text, clauses)))
        return self._file.source.tree.new_node(" ".join(words), beside.line, api)


def _how(statement: s.Statement) -> str:
    if not isinstance(statement, s.Construct):
        return SERIAL
    if moves.kind_of(statement.directive):
        return KERNEL
    return THREADED if statement.directive.has("parallel", "do", "taskloop") else SERIAL


def _clause_text(clause: Clause) -> str:
    return f"{clause.name}({clause.argument})" if clause.argument else clause.name
