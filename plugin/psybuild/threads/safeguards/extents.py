"""The storage that a loop uses, as the statements that find its first and last address."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain

from psybuild.fortran.expressions import Expr, named, references, replace_names
from psybuild.fortran.layout import nested
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.printer import Unwritable, printed, with_brackets
from psybuild.program import intrinsics
from psybuild.program.arrays.data import has_no_known_end, is_plain, locate, may_have_gaps
from psybuild.program.arrays.sections import Section
from psybuild.program.expressions.values import Values
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.derived import definition, lineage, members, type_named
from psybuild.program.scopes.names import Scope, Variable
from psybuild.program.summaries.designation import Designation
from psybuild.program.summaries.flow import Flow
from psybuild.program.summaries.footprint import Sections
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
        name = self.designator
        conditions = list(self.conditions)
        first = last = f"loc({name})"
        if self.last_used:  # the element may be beyond the declared bounds, so it is not named
            last = f"{first} + {self._bytes_used()} - 1"
        elif self.rank and not self.is_open_ended:
            first = self._address_at("lbound")
            last = self._address_at("ubound")
            conditions.append(f"size({name}) > 0")
        if self.has_gaps:
            both = f"{first}, {last}"
            first = f"min({both})"
            last = f"max({both})"
        return nested([f"if ({condition}) then" for condition in conditions], [f"{low} = {first}", f"{high} = {last}"])

    def _address_at(self, inquiry: str) -> str:
        subscripts = [f"{inquiry}({self.designator},{n})" for n in range(1, self.rank + 1)]
        return f"loc({self.designator}({','.join(subscripts)}))"

    def _bytes_used(self) -> str:
        name = self.designator
        rank = self.rank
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
    writes = _behind_names(footprint.written, flow.accesses.names)
    reads = _behind_names(footprint.exposed, flow.accesses.names)
    found = []
    for variable in filter(matters, {**writes, **reads}):
        written = writes.get(variable, ())
        sections = (*written, *reads.get(variable, ()))
        whole = _extent(variable, (), sections, scope)
        for path in dict.fromkeys(section.path for section in sections):
            extent = replace(_extent(variable, path, sections, scope), whole=whole) if path else whole
            found.append(replace(extent, is_written=any(section.path == path for section in written)))
    return found


def _behind_names(used: Sections, names: Designation) -> Sections:
    """The sections, with what the routine's associate names and pointers among them stand for."""
    found: Sections = {}
    for section in chain.from_iterable(used.values()):
        variable = section.variable
        others = []
        if variable.associate is not None and (located := locate(named(variable.name), variable.scope)):
            path = (*located.datum.path, *section.path)
            others = [Section(located.variable, path, ((),) * (len(path) + 1), False)]
            variable = located.variable
        if variable.has("pointer"):
            others += names.behind(variable) or []
        for reached in (section, *others):
            found[reached.variable] = (*found.get(reached.variable, ()), reached)
    return found


def _extent(variable: Variable, path: tuple[str, ...], sections: tuple[Section, ...], scope: Scope) -> Extent:
    parts = _nameable_parts(variable, path, scope)
    if not parts:
        return Extent(variable, path, is_written=False, holds_others=variable.symbol.type == "type")
    symbol, home = parts[-1]
    is_open_ended = has_no_known_end(symbol, variable)
    is_dummy_array = symbol is variable.symbol and variable.kind == "dummy" and bool(symbol.shape)
    is_explicit_shape = is_dummy_array and not symbol.shape[-1].endswith(":")
    may_run_on = is_open_ended or (is_explicit_shape and _may_overrun(sections, scope))
    last_used, bound_names = _last_used(sections, scope) if may_run_on else ("", set())
    return Extent(
        variable,
        path,
        is_written=False,
        designator="%".join(part.name for part, _ in parts),
        conditions=_existence_tests(parts),
        rank=len(symbol.shape),
        has_gaps=may_have_gaps(symbol),
        holds_others=symbol.type == "type" and not is_plain((symbol, home)),
        is_open_ended=is_open_ended,
        last_used=last_used,
        bound_names=frozenset(bound_names),
    )


def _nameable_parts(variable: Variable, path: tuple[str, ...], scope: Scope) -> list[tuple[Symbol, Scope]]:
    """The variable and its components along the path, as far as the first array. Empty if that cannot be named here."""
    along = members(variable, path)
    if scope.find(variable.name) is not variable or not variable.seen or len(along) <= len(path):
        return []
    parts: list[tuple[Symbol, Scope]] = []
    for depth, (symbol, home) in enumerate(along):
        if parts and _is_hidden(symbol.name, *parts[-1], scope):
            return []
        parts.append((symbol, home))
        if symbol.shape or depth == len(path):
            return [] if symbol.shape == ("..",) else parts
        if "pointer" in symbol.attributes:  # it may be undefined, and then cannot be followed
            break
    return []


def _existence_tests(parts: list[tuple[Symbol, Scope]]) -> tuple[str, ...]:
    names = []
    tests = []
    for symbol, _ in parts:
        names.append(symbol.name)
        for attribute, inquiry in intrinsics.EXISTENCE_TESTS.items():
            if attribute in symbol.attributes:
                tests.append(f"{inquiry}({'%'.join(names)})")
    return tuple(tests)


def _may_overrun(sections: tuple[Section, ...], scope: Scope) -> bool:
    """Whether the last subscript's limit has nothing to do with the declared bound, as where `a(m)` is used to `n`."""
    variable = sections[0].variable
    values = Values(scope.routine, whole=False)
    _, declared = values.bounds(named(variable.name), len(variable.symbol.shape) - 1, scope)
    ends = map(_end_of_last_subscript, sections)
    return any(end and end.terms and (declared is None or declared.above(end) is None) for end in ends)


def _end_of_last_subscript(section: Section) -> Linear | None:
    subscripts = section.spans[0]
    return subscripts[-1][1] if subscripts else None


def _is_hidden(name: str, owner: Symbol, home: Scope, scope: Scope) -> bool:
    """Whether a component is private to another module."""
    types = lineage(type_named(owner, home))
    foreign = (ancestor for ancestor in types if ancestor.scope.unit.top is not scope.unit.top)
    return any(name in definition(ancestor).private for ancestor in foreign)


def _last_used(sections: tuple[Section, ...], scope: Scope) -> tuple[str, set[str]]:
    """The highest last subscript of the sections, in terms of plain scalars, and the names of those."""
    ends: list[Linear] = []
    for section in sections:
        end = _end_of_last_subscript(section)
        if end is None or end.temporaries:
            return "", set()
        ends.append(end)
    highest = [end for end in dict.fromkeys(ends) if not _is_exceeded(end, ends)]
    refs = references(*(end.expr for end in highest))
    local = {ref.name: _local_name(ref.name, scope) for ref in refs}
    if not all(ref.bare and local[ref.name] for ref in refs):
        return "", set()
    renamed: dict[str, Expr] = {identity: named(name) for identity, name in local.items()}
    try:
        texts = [printed(with_brackets(replace_names(end.expr, renamed))) for end in highest]
    except Unwritable:
        return "", set()
    last = f"max({', '.join(texts)})" if len(texts) > 1 else texts[0]
    return last, set(local.values())


def _is_exceeded(end: Linear, others: list[Linear]) -> bool:
    return any((other.above(end) or 0) > 0 for other in others)


def _local_name(name: str, scope: Scope) -> str:
    """The name here of a scalar that is always there to be read, given its name or its identity; otherwise empty."""
    variable = scope.variable(name)
    if variable is None or scope.variable(variable.name) is not variable or variable.has(*intrinsics.EXISTENCE_TESTS):
        return ""
    return variable.name
