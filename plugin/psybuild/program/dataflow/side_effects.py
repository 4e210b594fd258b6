"""What the statements that a `Flow` has walked do besides reading and writing variables, each with its first line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from psybuild.fortran import statements as s
from psybuild.program import intrinsics
from psybuild.program.dataflow.call_sites import done_by
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.stack_use import result_bytes
from psybuild.program.summary import Summary, Unseen, Work


class SideEffects:
    def __init__(self) -> None:
        self.line = 0  # of the statement that is being walked
        self.unseen: dict[Unseen, int] = {}
        self.ordered: tuple[str, int] | None = None
        self.library_calls: dict[str, int] = {}  # routines of known libraries
        # What happens on paths that end in an error stop, which the three above leave out.
        self.failing_calls: dict[str, int] = {}  # unseen and library routines
        self.failing_order: tuple[str, int] | None = None
        self.is_failing = False  # the walk is on such a path
        self.outside = self.stops = self.directives = self.recursive = False
        self.stack = 0
        self.doubted: set[str] = set()
        self.automatic: Work = {}  # the bytes of stack that callees need at sizes that only the run knows

    @contextmanager
    def failing(self) -> Iterator[None]:
        """Enter a path that ends in an error stop. Its calls and its order-dependent effects are recorded apart."""
        set_apart = self.is_failing, self.unseen, self.library_calls, self.ordered
        ignored = self.directives, self.recursive, self.stack
        self.is_failing = True
        self.unseen = {}
        self.library_calls = {}
        self.ordered = None
        yield
        called = {each.name: line for each, line in self.unseen.items() if not each.pure}
        self.failing_calls = called | self.library_calls | self.failing_calls
        self.failing_order = self.failing_order or self.ordered
        self.is_failing, self.unseen, self.library_calls, self.ordered = set_apart
        self.directives, self.recursive, self.stack = ignored
        self.stops = True

    def include(self, summary: Summary) -> None:
        self.add_unseen(summary.unseen)
        self._add_ordered(summary.ordered)
        for name in summary.library_calls:
            self.library_calls.setdefault(name, self.line)
        for name in summary.failing_calls:
            self.failing_calls.setdefault(name, self.line)
        if summary.failing_order and not self.failing_order:
            self.failing_order = summary.failing_order, self.line
        self.doubted.update(summary.doubted)
        self.outside |= summary.outside
        self.stops |= summary.stops
        self.directives |= summary.directives
        self.recursive |= summary.recursive
        self.stack = max(self.stack, summary.stack)

    def add_unseen(self, unseen: Iterable[Unseen]) -> None:
        for each in unseen:
            self.unseen.setdefault(each, self.line)

    def add_static_storage(self, scope: Scope) -> None:
        """Record what a routine or a construct has, other than variables, that the compiler's flags make static."""
        if "recursive" in scope.unit.prefix:
            return
        compilation = scope.program.others.compilation(scope.program.file_of(scope.unit))
        if scope.block_line:
            has_names = any(each.associate is not None for name, each in scope.variables.items() if name != s.SELECTOR)
            if has_names and compilation.saves_locals:
                self._add_ordered(done_by(scope, "has an associate name that the compiler's flags save"))
            return
        limit = 0 if compilation.saves_locals else compilation.static_above
        if limit is not None and result_bytes(scope) > limit:
            self._add_ordered(done_by(scope, "has a result that the compiler saves"))

    def add_static_length(self, name: str, function: Scope, caller: Scope) -> None:
        """Record a call of a function whose result has a deferred length."""
        result = function.variable(function.unit.result) if function.unit.result else None
        if result and result.symbol.type == "character" and ":" in result.symbol.kind:
            effect = f"calls '{name}', and gfortran keeps the length of its result in saved state"
            self._add_ordered(done_by(caller, effect))

    def _add_ordered(self, effect: str) -> None:
        """Record the first order-dependent effect. Input or random numbers displace an effect of any other kind."""
        if effect and (not self.ordered or intrinsics.takes_in(effect) > intrinsics.takes_in(self.ordered[0])):
            self.ordered = effect, self.line
