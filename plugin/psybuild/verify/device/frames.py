"""One routine's names for the arrays that are followed, and the pieces of them that its statements use."""

from dataclasses import dataclass, field

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Range, Ref, map_children
from psybuild.program.data import ARRAY, Datum, Located, locate
from psybuild.program.flow import Flow
from psybuild.program.footprint import Footprint, Sections
from psybuild.program.names import GLOBAL, Scope, Variable
from psybuild.program.sections import Section
from psybuild.verify.device.copies import Piece

Pieces = dict[Datum, list[Piece]]


@dataclass
class Frame:
    routine: Scope
    nowhere: Variable  # the variable of every piece's section
    bound: dict[str, Datum | None] = field(default_factory=dict)  # what each dummy stands for; None for a copy
    is_root: bool = True
    call: tuple[str, int] | None = None  # the routine and the line in the verified file, if this one is in another
    seen: dict[Datum, Located] = field(default_factory=dict)  # shared by all the frames

    def datum(self, located: Located) -> Datum | None:
        """In the terms of the routine where the walk began."""
        own = located.datum
        outer = self.bound.get(own.root, Datum(own.root))
        found = outer and Datum(outer.root, outer.path + own.path)
        if found and (found not in self.seen or self.is_root):
            self.seen[found] = located
        return found

    def pieces(self, sections: Sections, scope: Scope, sure: Sections | None = None) -> Pieces:
        """Of those that are written, the `sure` ones surely are."""
        found: Pieces = {}
        for section in (x for each in sections.values() for x in each):
            variable = section.variable
            name = variable.name if scope.find(variable.name) is variable else variable.identity
            located = locate(section.reference(name), scope) if name[0] != GLOBAL or scope.find(name) else None
            is_sure = section.exact if sure is None else section in sure.get(variable, ())
            if located and located.kind == ARRAY and (datum := self.datum(located)):
                found.setdefault(datum, []).append(self._piece(section, located, is_sure))
        return found

    def _piece(self, section: Section, located: Located, is_sure: bool) -> Piece:
        """The structures that hold the array are not told apart."""
        if located.at < 0:
            return Piece(Section(self.nowhere), False)
        return Piece(
            Section(self.nowhere, (), (section.spans[located.at],)), is_sure and len(section.path) == located.at
        )

    def named(self, ref: Ref, scope: Scope) -> tuple[Datum, Located, Piece] | None:
        """In a clause."""
        ref, located = _unclamped(ref), locate(ref, scope)
        if located is None or (datum := self.datum(located)) is None:
            return None
        section = Flow(scope.routine, whole=False).accesses.names.section(ref, scope)
        if located.kind != ARRAY or section is None or not ref.args:
            return datum, located, Piece(Section(self.nowhere))
        return datum, located, self._piece(section, located, section.exact)


def _unclamped(expr: Expr) -> Ref:
    """`max(i, lbound(a, 1))` as a lower bound leaves out only what is not there."""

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


def gaps_in(pieces: list[Piece], located: Located) -> str:
    """Empty if writing these sets all of the array; else whether that is "surely" or "perhaps" not so."""
    if any(each.is_whole for each in pieces):
        return ""
    declared = located.symbols[-1].shape
    spans = pieces[0].section.spans[0] if len(pieces) == 1 else ()
    for (low, _), bounds in zip(spans, declared, strict=False):
        first = bounds.rpartition(":")[0] or ("1" if bounds != ":" else "")
        if low and not low.terms and first.lstrip("-").isdigit() and low.constant > int(first):
            return "surely"
    return "perhaps"
