"""The arrays that the designators of a host statement name."""

from collections.abc import Container

from psybuild.device.arrays.association import is_whole_pointer
from psybuild.device.summary.facts import GlobalFacts
from psybuild.device.summary.model import HostAccesses, Use, add_use
from psybuild.fortran.expressions import Expr, Range, Ref, references
from psybuild.program.arrays.data import ARRAY, STRUCTURE, Datum, Located, arrays_within, locate, may_have_gaps
from psybuild.program.expressions.callees import callee_of
from psybuild.program.scopes.names import Scope

Reference = tuple[Ref, Scope, Use]


class ReferenceCollector:
    """Collects the `HostAccesses` of expressions, and adds any aliases and escapes to the file's facts."""

    def __init__(self, facts: GlobalFacts, promised_pure: tuple[str, ...] = ()) -> None:
        self.facts = facts
        self.promised_pure = promised_pure
        # Of the whole routine:
        self.named: dict[Datum, Located] = {}
        self.deferred: set[Datum] = set()  # the arrays that are named, and whose declarations allow gaps
        # Of one node:
        self.found = HostAccesses()
        self.refs: list[Reference] = []  # those behind `found.uses`
        self.counters: Container[str] = ()  # of the loops around
        self.is_rare = False
        self._receivers: dict[Expr, Located] = {}  # of the value of the statement's assignment

    def start(self, counters: Container[str], is_rare: bool) -> None:
        """Starts on the next node."""
        self.found = HostAccesses()
        self.refs = []
        self.counters = counters
        self.is_rare = is_rare

    def _mark_unsafe(self, located: Located | None, why: str, follows_pointers: bool = False) -> None:
        """A structure's arrays are marked one by one too, as pointers may reach them."""
        if located:
            for datum in (located.datum, *arrays_within(located, follows_pointers)):
                self.found.unsafe.setdefault(datum, why)

    def _designated(self, expr: Expr, scope: Scope) -> Located | None:
        """Locates a designator, and notes what its declaration says. None for any other expression."""
        if not isinstance(expr, Ref) or callee_of(expr, scope):
            return None
        located = locate(expr, scope)
        if located:
            self._note_declaration(located)
        elif (variable := scope.variable(expr.name)) and not (variable.seen or variable.has("parameter")):
            self.facts.has_wild_pointers = True
        return located

    def _note_declaration(self, located: Located) -> None:
        datum = located.datum
        leaf = located.symbols[-1]
        self.named[datum] = located
        if located.kind == ARRAY and may_have_gaps(leaf):
            self.deferred.add(datum)
        if located.kind == ARRAY and is_whole_pointer(located):
            self.facts.pointers.add(datum)
            if leaf.initial:
                self.facts.nullified.add(datum)
        if located.variable.has("equivalence", "cray"):
            self.facts.equivalenced.add(datum)
        if any("pointer" in symbol.attributes for symbol in located.symbols):
            self._note_pointed_at(located)
        if any(attribute.startswith("bind") for attribute in located.variable.symbol.attributes):
            self.facts.escaping[datum] = "C can reach it by its name"

    def _note_pointed_at(self, located: Located) -> None:
        """Notes that a pointer reaches an array, or the arrays of a structure."""
        data = [located.datum] if located.kind == ARRAY else arrays_within(located, False)
        self.facts.aliases.update((datum, datum) for datum in data)

    def _use(self, expr: Expr, scope: Scope, use: Use, follows_pointers: bool = False) -> None:
        located = self._designated(expr, scope)
        if located and located.kind == STRUCTURE:
            self._mark_unsafe(located, "is part of a structure that is used whole", follows_pointers)
        elif located and located.kind == ARRAY and isinstance(expr, Ref):
            use = use._replace(bulk=use.bulk or self._sweeps_last_dimension(expr, located))
            add_use(self.found.uses, located.datum, use)
            self.refs.append((expr, scope, use))

    def _sweeps_last_dimension(self, ref: Ref, located: Located) -> bool:
        subscripts = ref.parts[located.at].args if located.at >= 0 else None
        if not subscripts or isinstance(subscripts[-1], Range):
            return True
        return any(inner.name in self.counters for inner in references(subscripts[-1]))


def locate_designator(expr: Expr, scope: Scope) -> Located | None:
    """None for an expression or a function's result."""
    return locate(expr, scope) if isinstance(expr, Ref) and not callee_of(expr, scope) else None
