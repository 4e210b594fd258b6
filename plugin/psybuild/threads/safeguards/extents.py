"""The storage that a loop uses, as the statements that find its first and last address."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from psybuild.fortran.declarations import Symbol
from psybuild.fortran.expressions import Expr, named, references, replace_names
from psybuild.fortran.layout import nested
from psybuild.fortran.printer import Unwritable, printed, with_brackets
from psybuild.program import intrinsics
from psybuild.program.data import has_no_known_end, is_plain, locate, may_have_gaps
from psybuild.program.derived import definition, lineage, members, type_named
from psybuild.program.designation import Designation
from psybuild.program.flow import Flow
from psybuild.program.footprint import Sections
from psybuild.program.linear import Linear
from psybuild.program.names import Scope, Variable
from psybuild.program.sections import Section
from psybuild.program.values import Values
from psybuild.transform.routines import Loop


@dataclass(frozen=True)
class Extent:
    """A variable, or a component of a scalar one."""

    variable: Variable
    path: tuple[str, ...]  # the components that the loop uses, which may go deeper than the designator
    is_written: bool
    designator: str = ""  # empty if it has no name before the loop
    conditions: tuple[str, ...] = ()  # that it exists, each to be tested only if those before it hold
    rank: int = 0
    has_gaps: bool = False
    holds_others: bool = False  # it is a structure with storage elsewhere, which its own addresses say nothing of
    is_open_ended: bool = False  # declared as `w(*)` or `w(1)`
    last_used: str = ""  # the highest last subscript that the loop uses, if that is known and may be beyond its bound
    bound_names: frozenset[str] = frozenset()  # of the variables in that
    whole: "Extent | None" = None  # of the variable, if this is a component

    @property
    def key(self) -> object:
        return self.variable, self.path, self.last_used

    @property
    def root(self) -> "Extent":
        """The variable as a whole, to be compared with another of the same type."""
        return replace(self.whole or self, path=(), is_written=False, holds_others=False)

    @property
    def is_scalar(self) -> bool:
        return not self.rank and not self.holds_others

    @property
    def is_testable(self) -> bool:
        return bool(self.designator) and not self.holds_others

    @property
    def has_known_end(self) -> bool:
        return not self.is_open_ended or bool(self.last_used)

    def statements(self, low: str, high: str) -> list[str]:
        """Statements that set these two to its lowest and highest address. They are left alone if it is empty."""
        name, conditions = self.designator, list(self.conditions)
        first = last = f"loc({name})"
        if self.last_used:  # the element may be beyond the declared bounds, so it is not named
            last = f"{first} + {self._bytes_used()} - 1"
        elif self.rank and not self.is_open_ended:
            first, last = (f"loc({name}({','.join(self._bounds(each))}))" for each in ("lbound", "ubound"))
            conditions.append(f"size({name}) > 0")
        if self.has_gaps:
            first, last = f"min({first}, {last})", f"max({first}, {last})"
        return nested([f"if ({each}) then" for each in conditions], [f"{low} = {first}", f"{high} = {last}"])

    def _bounds(self, inquiry: str) -> list[str]:
        return [f"{inquiry}({self.designator},{n})" for n in range(1, self.rank + 1)]

    def _bytes_used(self) -> str:
        name, rank = self.designator, self.rank
        element = f"storage_size({name}, selected_int_kind(18))/8"
        leading = [f"size({name},{n})" for n in range(1, rank)]
        # A private copy is written back whole, so the declared bound counts too.
        last = self.last_used if self.is_open_ended else f"max(int({self.last_used}), ubound({name},{rank}))"
        return "*".join([element, *leading, f"({last} - lbound({name},{rank}) + 1)"])


def extents_of(loop: Loop, matters: Callable[[Variable], bool]) -> list[Extent]:
    """An extent for each component that the loop, with its callees, uses of the variables that matter."""
    scope = loop.scope
    flow = Flow(scope.routine, whole=False)
    footprint = flow.walk((loop.statement,), scope)
    writes, reads = (_behind_names(each, flow.accesses.names) for each in (footprint.written, footprint.exposed))
    found = []
    for variable in filter(matters, {**writes, **reads}):
        written = writes.get(variable, ())
        sections = (*written, *reads.get(variable, ()))
        whole = _extent(variable, (), sections, scope)
        for path in dict.fromkeys(each.path for each in sections):
            extent = replace(_extent(variable, path, sections, scope), whole=whole) if path else whole
            found.append(replace(extent, is_written=any(each.path == path for each in written)))
    return found


def _behind_names(used: Sections, names: Designation) -> Sections:
    """The sections, with what the routine's associate names and pointers among them stand for."""
    found: Sections = {}
    for section in (each for sections in used.values() for each in sections):
        variable, others = section.variable, []
        if variable.associate is not None and (located := locate(named(variable.name), variable.scope)):
            path = (*located.datum.path, *section.path)
            others = [Section(located.variable, path, ((),) * (len(path) + 1), False)]
            variable = located.variable
        if variable.has("pointer"):
            others += names.behind(variable) or []
        for each in (section, *others):
            found[each.variable] = (*found.get(each.variable, ()), each)
    return found


def _extent(variable: Variable, path: tuple[str, ...], sections: tuple[Section, ...], scope: Scope) -> Extent:
    nameless = Extent(variable, path, False, holds_others=variable.symbol.type == "type")
    along = members(variable, path)
    if scope.find(variable.name) is not variable or not variable.seen or len(along) <= len(path):
        return nameless
    names, conditions = list[str](), list[str]()
    for depth, (symbol, home) in enumerate(along):
        if depth and _is_hidden(symbol.name, along[depth - 1][0], along[depth - 1][1], scope):
            return nameless
        names.append(symbol.name)
        conditions += [
            f"{test}({'%'.join(names)})"
            for kind, test in intrinsics.EXISTENCE_TESTS.items()
            if kind in symbol.attributes
        ]
        is_last = bool(symbol.shape) or depth == len(path)
        if is_last:
            is_structure = symbol.type == "type" and not is_plain((symbol, home))
            break
        if "pointer" in symbol.attributes:  # it may be undefined, and then cannot be followed
            return nameless
    if symbol.shape == ("..",):
        return nameless
    is_open_ended = has_no_known_end(symbol, variable)
    is_explicit = symbol is variable.symbol and variable.kind == "dummy" and bool(symbol.shape)
    may_run_on = is_open_ended or (is_explicit and not symbol.shape[-1].endswith(":") and _may_overrun(sections, scope))
    last_used, used_names = _last_used(sections, scope) if may_run_on else ("", set())
    return Extent(
        variable,
        path,
        False,
        "%".join(names),
        tuple(conditions),
        len(symbol.shape),
        may_have_gaps(symbol),
        is_structure,
        is_open_ended,
        last_used,
        frozenset(used_names),
    )


def _may_overrun(sections: tuple[Section, ...], scope: Scope) -> bool:
    """Whether the last subscript's limit has nothing to do with the declared bound, as where `a(m)` is used to `n`."""
    variable, values = sections[0].variable, Values(scope.routine, whole=False)
    declared = values.bounds(named(variable.name), len(variable.symbol.shape) - 1, scope)[1]
    ends = (each.spans[0][-1][1] for each in sections if each.spans[0])
    return any(end and end.terms and (declared is None or declared.above(end) is None) for end in ends)


def _is_hidden(name: str, owner: Symbol, home: Scope, scope: Scope) -> bool:
    """Whether a component is private to another module."""
    types = lineage(type_named(owner, home))
    return any(name in definition(each).private and each.scope.unit.top is not scope.unit.top for each in types)


def _last_used(sections: tuple[Section, ...], scope: Scope) -> tuple[str, set[str]]:
    """The highest last subscript of the sections, in terms of plain scalars, and the names of those."""
    ends: list[Linear] = []
    for section in sections:
        end = section.spans[0][-1][1] if section.spans[0] else None
        if end is None or end.temporaries:
            return "", set()
        ends.append(end)
    highest = [end for end in dict.fromkeys(ends) if not any((other.above(end) or 0) > 0 for other in ends)]
    refs = references(*(each.expr for each in highest))
    local = {ref.name: _local_name(ref.name, scope) for ref in refs}
    if not all(ref.bare and local[ref.name] for ref in refs):
        return "", set()
    renamed: dict[str, Expr] = {identity: named(name) for identity, name in local.items()}
    try:
        texts = [printed(with_brackets(replace_names(each.expr, renamed))) for each in highest]
    except Unwritable:
        return "", set()
    return (f"max({', '.join(texts)})" if texts[1:] else texts[0]), set(local.values())


def _local_name(name: str, scope: Scope) -> str:
    """The name here of a scalar that is always there to be read, given its name or its identity; otherwise empty."""
    variable = scope.variable(name)
    if variable is None or scope.variable(variable.name) is not variable or variable.has(*intrinsics.EXISTENCE_TESTS):
        return ""
    return variable.name
