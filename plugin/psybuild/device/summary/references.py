"""The arrays that the designators of a host statement name."""

from collections.abc import Container

from psybuild.device.arrays.association import is_whole_pointer
from psybuild.device.summary.model import Shared, Touches, Use
from psybuild.fortran.expressions import Expr, Range, Ref, references
from psybuild.program.callees import callee_of
from psybuild.program.data import (
    ARRAY,
    STRUCTURE,
    Datum,
    Located,
    arrays_within,
    locate,
    may_have_gaps,
)
from psybuild.program.names import Scope


class ExpressionToucher:
    """Collects the `Touches` of expressions, and adds any aliases and escapes to the build's shared facts."""

    def __init__(self, shared: Shared, promised_pure: tuple[str, ...] = ()) -> None:
        self.shared, self.promised_pure = shared, promised_pure
        self.found = Touches()
        self.refs: list[tuple[Ref, Scope, Use]] = []  # the references behind `found.uses`
        self.names: dict[Datum, str] = {}
        self.deferred: set[Datum] = set()  # the arrays that are named, and whose declarations allow gaps
        self.counters: Container[str] = ()  # of the loops around
        self.is_rare = False
        self._receivers: dict[Expr, Located | None] = {}  # of the values of the statement's assignment

    def start(self) -> None:
        self.found, self.refs = Touches(), []

    def _all_of(self, located: Located | None, why: str, follows_pointers: bool = False) -> None:
        """Marks something as unsafe. A structure's arrays are marked one by one too, as pointers may reach them."""
        for datum in (located.datum, *arrays_within(located, follows_pointers)) if located else ():
            self.found.unsafe.setdefault(datum, why)

    def _designated(self, expr: Expr, scope: Scope) -> Located | None:
        """Locates a designator, and notes what its declaration says. None for any other expression."""
        if not isinstance(expr, Ref) or callee_of(expr, scope):
            return None
        if (located := locate(expr, scope)) is None:
            variable = scope.variable(expr.name)
            self.shared.has_wild_pointers |= bool(variable and not (variable.seen or variable.has("parameter")))
            return None
        if located.kind == ARRAY and may_have_gaps(located.symbols[-1]):
            self.deferred.add(located.datum)
        if located.kind == ARRAY and is_whole_pointer(located):
            self.shared.pointers.add(located.datum)
            if located.symbols[-1].initial:
                self.shared.nullified.add(located.datum)
        self.names[located.datum] = located.name
        if located.variable.has("equivalence", "cray"):
            self.shared.equivalenced.add(located.datum)
        if any("pointer" in each.attributes for each in located.symbols):
            self._has_other_names(located)
        if any(each.startswith("bind") for each in located.variable.symbol.attributes):
            self.shared.escaping[located.datum] = "C can reach it by its name"
        return located

    def _has_other_names(self, located: Located) -> None:
        """Notes that a pointer reaches an array, or the arrays of a structure."""
        data = [located.datum] if located.kind == ARRAY else arrays_within(located, False)
        self.shared.aliases.update((each, each) for each in data)

    def _use(self, expr: Expr, scope: Scope, use: Use, follows_pointers: bool = False) -> None:
        located = self._designated(expr, scope)
        if located and located.kind == STRUCTURE:
            self._all_of(located, "is part of a structure that is used whole", follows_pointers)
        elif located and located.kind == ARRAY and isinstance(expr, Ref):
            last = (expr.parts[located.at].args or (Range(),))[-1] if located.at >= 0 else Range()
            spread = isinstance(last, Range) or any(ref.name in self.counters for ref in references(last))
            use = use._replace(bulk=use.bulk or spread)
            self.found.uses[located.datum] = self.found.uses.get(located.datum, Use()) | use
            self.refs.append((expr, scope, use))

    def _located(self, actual: Expr, scope: Scope) -> Located | None:
        return locate(actual, scope) if isinstance(actual, Ref) and not callee_of(actual, scope) else None
