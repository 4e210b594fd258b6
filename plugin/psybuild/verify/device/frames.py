"""One routine's names for the arrays that are followed, and the pieces of them that its statements use."""

from collections.abc import Collection
from dataclasses import dataclass, field

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Range, Ref, map_children
from psybuild.program.arrays.data import ARRAY, Datum, Located, locate
from psybuild.program.arrays.sections import Section
from psybuild.program.scopes.names import GLOBAL, Scope, Variable
from psybuild.program.summaries.flow import Flow
from psybuild.program.summaries.footprint import Footprint, Sections
from psybuild.verify.device.clamps import without_clamps
from psybuild.verify.device.copies import Piece
from psybuild.verify.device.moves import is_declared

Pieces = dict[Datum, list[Piece]]


@dataclass
class Frame:
    """One call in the walk, which maps the routine's names to the arrays that are followed."""

    routine: Scope
    nowhere: Variable  # a placeholder, used as the variable of every piece's section
    bound: dict[str, Datum | None] = field(default_factory=dict)  # each dummy's actual argument; None for a copy
    is_root: bool = True
    call: tuple[str, int] | None = None  # the calling routine and line in the verified file, if this is in another file
    seen: dict[Datum, Located] = field(default_factory=dict)  # shared by all the frames
    regions: list[s.Construct] = field(default_factory=list)  # the data regions that are open in this routine

    def datum(self, located: Located) -> Datum | None:
        """The datum that a located reference names, as the routine where the walk began knows it."""
        own = located.datum
        outer = self.bound.get(own.root, Datum(own.root))
        found = outer and Datum(outer.root, outer.path + own.path)
        if found and (found not in self.seen or self.is_root):
            self.seen[found] = located
        return found

    def pieces(
        self, sections: Sections, scope: Scope, sure: Sections | None = None, scalars: Collection[Datum] | None = None
    ) -> Pieces:
        """Group sections into pieces by array. For writes, `sure` gives the sections that are certainly written.

        Scalars are left out, unless `scalars` is given: then those count, and any that are declared for the device.
        """
        found: Pieces = {}
        for section in (x for each in sections.values() for x in each):
            variable = section.variable
            name = variable.name if scope.find(variable.name) is variable else variable.identity
            located = locate(section.reference(name), scope) if name[0] != GLOBAL or scope.find(name) else None
            is_sure = section.exact if sure is None else section in sure.get(variable, ())
            if located and located.kind == ARRAY and (datum := self.datum(located)):
                found.setdefault(datum, []).append(self._piece(section, located, is_sure))
            elif located and self._is_followed(located, scalars) and (datum := self.datum(located)):
                found.setdefault(datum, []).append(Piece(Section(self.nowhere), is_sure))
        return found

    def _is_followed(self, scalar: Located, named: Collection[Datum] | None) -> bool:
        if named is None:
            return False
        return is_declared(scalar.variable) or bool(named and self.datum(scalar) in named)

    def _piece(self, section: Section, located: Located, is_sure: bool) -> Piece:
        """The piece for a section. Subscripts of the structures that hold the array are ignored."""
        if located.at < 0:
            return Piece(Section(self.nowhere), False)
        return Piece(
            Section(self.nowhere, (), (section.spans[located.at],)), is_sure and len(section.path) == located.at
        )

    def named(self, ref: Ref, scope: Scope) -> tuple[Datum, Located, Piece] | None:
        """The datum, location and piece that an item of a data clause names."""
        located = locate(ref, scope)
        ref = _unclamped(ref)
        if located is None or (datum := self.datum(located)) is None:
            return None
        section = Flow(scope.routine, whole=False).accesses.names.section(ref, scope)
        if located.kind != ARRAY or section is None or not ref.args:
            return datum, located, Piece(Section(self.nowhere))
        return datum, located, self._piece(section, located, section.exact)


def _unclamped(expr: Expr) -> Ref:
    """Strip clamps such as `max(i, lbound(a, 1))` from section bounds, as they exclude only what does not exist."""

    def inner(bound: Expr | None, outer: str, inquiry: str) -> Expr | None:
        is_clamp = isinstance(bound, Ref) and bound.name == outer and getattr(bound.args[-1], "name", "") == inquiry
        return bound.args[0] if isinstance(bound, Ref) and is_clamp else bound

    def subscript(arg: Expr) -> Expr:
        return (
            Range(inner(arg.lower, "max", "lbound"), inner(arg.upper, "min", "ubound"), arg.step)
            if isinstance(arg, Range)
            else arg
        )

    made = map_children(expr, subscript)
    assert isinstance(made, Ref)
    return made


def footprint(statements: s.Body, scope: Scope) -> Footprint:
    if ("footprint", statements) not in scope.known:
        scope.known["footprint", statements] = Flow(scope.routine, whole=False).walk(statements, scope)
    found: Footprint = scope.known["footprint", statements]
    return found


def kernel_footprint(kernel: s.Construct, scope: Scope) -> Footprint:
    if ("kernel", kernel) not in scope.known:
        scope.known["kernel", kernel] = without_clamps(kernel.body, scope)
    return footprint(scope.known["kernel", kernel], scope)


def gaps_in(pieces: list[Piece], located: Located) -> str:
    """Whether writing these pieces leaves part of the array unset: "surely", "perhaps", or empty if it does not."""
    if any(each.is_whole for each in pieces):
        return ""
    declared = located.symbols[-1].shape
    spans = pieces[0].section.spans[0] if len(pieces) == 1 else ()
    for (low, _), bounds in zip(spans, declared, strict=False):
        first = bounds.rpartition(":")[0] or ("1" if bounds != ":" else "")
        if low and not low.terms and first.lstrip("-").isdigit() and low.constant > int(first):
            return "surely"
    return "perhaps"
