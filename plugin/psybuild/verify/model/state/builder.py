"""The state of a walk over a routine: what each variable holds, what is known, and the graph built so far."""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import count

from psybuild.fortran.expressions import Expr, Ref
from psybuild.fortran.statements import Body, Statement
from psybuild.program.dataflow.effects import Effects
from psybuild.program.expressions.callees import is_proxy
from psybuild.program.linked.kept import uses_kept
from psybuild.program.scopes.derived import members
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.scopes.storage import is_overlaid
from psybuild.program.summary import ASSOCIATION, BOUNDS
from psybuild.verify.model.graph import Access, Context, Graph, Loop, Node, Region
from psybuild.verify.model.state.aliases import Aliases
from psybuild.verify.model.state.paths import Frame, Path, Size, View
from psybuild.verify.symbolic.terms import TRUE, Atom, Term, apply, index, term


class Builder:
    def __init__(
        self,
        scope: Scope,
        lower: "Callable[[Builder, Body], None]",
        evaluate: "Callable[[Builder, Expr], Term]",
    ) -> None:
        """`lower` walks statements and `evaluate` expressions. They are passed in because each calls the other."""
        self.graph = Graph(scope)
        self.lower = lower
        self.evaluate = evaluate
        self.frame = Frame(scope)
        self.path = Path()
        self.loops: tuple[Loop, ...] = ()
        self.regions: tuple[Region, ...] = ()
        self.pending: list[Access] = []  # the current statement's accesses, not yet in a node
        self.statement: Statement | None = None
        self.homes: dict[Variable, Frame] = {}  # the frame in which each instance's declaration is evaluated
        self.pointees: dict[Variable, Variable] = {}
        self.linear: dict[Variable, tuple[Term, Term]] = {}  # start and step of `linear` copies, until their loop
        self.asynchronous = False  # asynchronous work may be in flight somewhere in the routine
        self.privatised: set[Variable] = set()  # the variables that any construct of the routine makes private
        self.new_directives: Mapping[int, bool] = {}  # `Region.runs` for each newly added directive, by line
        # The variables that are private or reduced. Set only if every directive is new, when nothing else in the
        # routine is checked and reads of other variables may be skipped.
        self.named: set[Variable] | None = None
        self.changing: set[Variable] = set()  # when `named` is set, the variables that the current construct writes
        self.counters: dict[Variable, tuple[Term, Frame, tuple[Region, ...]]] = {}  # of the enclosing loops
        self.state_outside: dict[tuple[Variable, str], Term] = {}  # `path.values` as the outermost construct began
        self.sizes: dict[Atom, Size] = {}
        self.aliases = Aliases(scope)
        self.inlined = 0
        self.serial = count()
        self._context = Context()

    @property
    def concurrent(self) -> bool:
        """Whether this point is in a construct or work may be in flight, so that a callee's exact accesses matter."""
        return self.asynchronous or bool(self.regions)

    @property
    def context(self) -> Context:
        now = Context(self.loops, self.regions, self.path.guards, self.path.locks)
        if now != self._context:
            self._context = now
        return self._context

    def counter(self, ref: Ref) -> Term | None:
        """The value of an enclosing loop's variable, if `ref` names one and no construct or call lies in between.

        Such a read cannot show a fault, so it needs no access.
        """
        part = ref.parts[0]
        found = self.counters.get(self.frame.scope.found.get(part.name)) if part.args is None else None  # type: ignore[arg-type]
        return found[0] if found and found[1] is self.frame and found[2] is self.regions else None

    def ignores_reads_of(self, variable: Variable) -> bool:
        """Whether reads of this variable can be left out of the graph, because no check can depend on them."""
        if self.named is None or self.frame.caller or variable in self.named or variable.threadprivate:
            return False
        if variable.associate is not None or variable.symbol.type in ("type", "") or variable.overlaps:
            return False
        if variable.has("pointer", "target", "volatile", "asynchronous", "codimension") or is_overlaid(variable):
            return False
        if self.regions and variable.symbol.common and variable.symbol.shape:  # it may run on into another member
            return False
        return not self.regions or (
            variable not in self.changing and variable.identity not in self.graph.scope.program.volatile
        )

    def emit(self, line: int = 0) -> Node:
        """Add a node that makes the pending accesses."""
        frame = self.frame
        unit = self.frame.scope.unit
        line = line or (self.statement.line if self.statement else unit.line)
        node = Node(len(self.graph.nodes), frame.line or line, self.context, self.pending, self.statement)
        if frame.caller:
            node.via = unit.name
            node.inner_line = line if unit in frame.scope.program.own else 0
        for access in self.pending:
            access.node = node
            access.via = access.via or node.via
        self.pending = []
        self.graph.nodes.append(node)
        link(self.path.ends, node)
        self.path.ends = [node]
        return node

    def assume(self, condition: Term) -> None:
        if condition != TRUE:
            self.path.guards += (condition,)
        self.emit().assumes = condition

    @contextmanager
    def aside(self, frame: Frame | None = None, path: Path | None = None) -> Iterator[None]:
        """Evaluate for the value alone, discarding the accesses, optionally in another frame or on another path."""
        saved = self.frame, self.path, self.pending
        self.frame = frame or self.frame
        self.path = path or self.path
        self.pending = []
        try:
            yield
        finally:
            self.frame, self.path, self.pending = saved

    def index(self, name: str) -> Atom:
        return index(f"{name}#{next(self.serial)}")

    def unknown(self, integer: bool | None = None, variable: Variable | None = None) -> Term:
        """A fresh unknown value, which may differ in each iteration, and in each thread that has its own copy."""
        threads = [region.thread for region in (variable.regions if variable else self.regions) if region.thread]
        if variable and variable.threadprivate:
            threads = [region.thread for region in self.regions if region.thread]
        varying = [*[loop.counter for loop in self.loops], *threads]
        return apply(f"?{next(self.serial)}", *map(term, varying), integer=integer)

    def instance(self, variable: Variable, regions: tuple[Region, ...], kind: str = "local") -> Variable:
        """A new variable with the same declaration, such as a private copy or a local of an inlined callee."""
        identity = f"{variable.identity}#{next(self.serial)}"
        made = replace(variable, kind=kind, identity=identity, regions=regions, threadprivate=False, associate=None)
        self.homes[made] = self.homes.get(variable, self.frame)
        return made

    def view(self, variable: Variable) -> View:
        """The storage that a declared name refers to here, before any pointer is followed."""
        if variable in self.frame.copies:
            return self.frame.copies[variable]
        frame: Frame | None = self.frame
        while frame and frame.scope.unit is not variable.scope.unit:
            frame = frame.caller
        if frame is None or variable.static:
            return View(variable)
        if variable not in frame.views:
            own = variable.kind == "local" and (frame.caller or frame.regions)
            frame.views[variable] = View(self.instance(variable, frame.regions) if own else variable)
            self.homes[frame.views[variable].variable] = frame
        return frame.views[variable]

    def value(self, variable: Variable, part: str = "") -> Term:
        if (variable, part) in self.path.values:
            return self.path.values[variable, part]
        return initial_value(variable, part, self.regions)

    def forget(self, variable: Variable, part: str = "") -> None:
        """Discard what is known of a variable, or of one component, its bounds or its pointer association."""
        if part == ASSOCIATION:
            self.path.targets.pop(variable, None)
        else:
            self.path.values[variable, part] = self.unknown(is_integer(variable), variable)

    def forget_written(self, effects: Effects, spare: Container[Variable] = ()) -> None:
        if effects.changes_anything:
            self.forget_reachable()
        if uses_kept(effects.library_calls):
            self.forget_kept()
        for declared, part in effects.writes:
            if declared in spare:
                continue
            view = self.view(declared)
            if declared.has("cray"):
                self.forget_integers()
            if declared.has("pointer", "target") or declared.symbol.type == "type":
                self.forget_aliases(declared, (part,) if part.isidentifier() else ())
            if part not in (ASSOCIATION, BOUNDS):
                view = self.path.targets.get(view.variable) or view
                view = View(self.pointees[view.variable]) if view.variable in self.pointees else view
            self.forget(view.variable, view.path[0] if view.path else part)

    def forget_kept(self) -> None:
        for variable in self.aliases.kept:
            self.forget(self.pointees.get(variable, variable))

    def forget_reachable(self) -> None:
        self.forget_kept()
        for variable in self.aliases.reachable:
            self.forget(variable)
            if variable.has("allocatable", "pointer"):
                self.forget(variable, BOUNDS)
                self.forget(variable, ASSOCIATION)

    def forget_integers(self) -> None:
        """Forget the values that a write through a Cray pointer may change. Its target needs no `target` attribute."""
        lines = " ".join(line.text for line in self.graph.scope.unit.lines)
        for variable in filter(None, map(self.graph.scope.variable, re.findall(r"\bloc\(([\w$]+)", lines))):
            self.forget(self.view(variable).variable)
        self.forget_reachable()

    def forget_aliases(self, written: Variable, path: tuple[str, ...]) -> None:
        """Forget the integer and logical values that this write may change under another name."""
        along = [symbol for symbol, _ in members(written, path)]
        pointer = written.kind == "pointee" or any("pointer" in symbol.attributes for symbol in along)
        if (
            along[-1].type in ("integer", "logical", "type")
            and (pointer or written.has("target"))
            and len(along) > len(path)
        ):
            targets = [
                each for each in self.aliases.reachable if each.has("target") and (pointer or each.kind == "dummy")
            ]
            for variable in (*targets, *self.pointees.values()):
                if (
                    variable is not written
                    and variable.symbol.type in (along[-1].type, "type")
                    and not is_proxy(variable)
                ):
                    self.forget(variable)


@lru_cache(maxsize=10_000)
def initial_value(variable: Variable, part: str, regions: tuple[Region, ...]) -> Term:
    threads = (region.thread for region in (regions if variable.threadprivate else variable.regions) if region.thread)
    return apply(f"{variable.kind} {variable.identity}{part}", *map(term, threads), integer=is_integer(variable))


def is_integer(variable: Variable) -> bool | None:
    return None if variable.symbol.type in ("", "type") else variable.symbol.type in ("integer", "logical")


def link(sources: list[Node], target: Node) -> None:
    for source in sources:
        source.successors.append(target)
        target.predecessors.append(source)
