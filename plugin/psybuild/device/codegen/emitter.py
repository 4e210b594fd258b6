"""Makes the nodes that offloading adds to one routine, with the names and declarations that they need."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from psybuild.device.arrays.existence import bounds_tests, inquiries
from psybuild.device.arrays.local_names import LocalName, local_name
from psybuild.device.codegen.list_items import Enclosure, ListItem
from psybuild.device.dialect import Dialect, if_clause
from psybuild.device.planning.plan import RoutinePlan
from psybuild.device.summary.files import RoutineAnalysis
from psybuild.device.summary.layout import Location
from psybuild.device.summary.model import SummaryNode
from psybuild.fortran import statements as s
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.tree import Node
from psybuild.program.arrays.data import Datum, may_have_gaps
from psybuild.program.scopes.names import Scope
from psybuild.transform.edit import Edit

Subscripts = Mapping[int, Sequence[str]]  # for some parts of a designator, by their positions


class Around(NamedTuple):
    """What goes before some statements, and what goes after them."""

    before: list[Node]
    after: list[Node]


class _Group(NamedTuple):
    """What the list items of one standalone directive have in common."""

    enclosures: tuple[Enclosure, ...]
    tests: tuple[str, ...]
    alone: str  # a component that is named as it is, and so needs a directive of its own


class Emitter:
    def __init__(self, analysis: RoutineAnalysis, plan: RoutinePlan, dialect: Dialect, edit: Edit) -> None:
        """The nodes of `edit` go outside a loop's own directives."""
        self.routine = analysis.routine
        self.summary = analysis.summary
        self.plan = plan
        self.dialect = dialect
        self.edit = edit
        self.source = edit.source
        self._locations = analysis.locations
        self._names: dict[tuple[str, str], str] = {}
        self._uses: dict[str, None] = {}
        self._declarations: dict[str, None] = {}

    def location(self, node: SummaryNode) -> Location:
        return self._locations[node.number]

    def statements(self, nodes: Iterable[SummaryNode]) -> s.Body:
        return tuple(statement for node in nodes for statement in self.location(node).statements)

    def first_row(self, node: SummaryNode) -> int:
        return self.location(node).lines[0].number

    def before(self, node: SummaryNode, code: Iterable[Node]) -> None:
        self.edit.before(self.routine.top_of(self.location(node).lines[0]), *code)

    def after(self, node: SummaryNode, code: Iterable[Node]) -> None:
        last = self.location(node).lines[-1]
        origin = self.source.origin_of(last.source.last)
        self.edit.after(last, *(added.standing_for(origin) for added in code))

    def code(self, beside: int, *texts: str) -> list[Node]:
        return self.source.code(beside, *texts)

    def directive(self, beside: int, *words: str) -> Node:
        return self.source.tree.new_node(" ".join(filter(None, words)), beside, self.dialect.sentinel)

    def associate(self, beside: int, aliases: Mapping[str, str]) -> Around:
        """An `associate` construct that gives each selector its name, if there are any."""
        if not aliases:
            return Around([], [])
        listed = ", ".join(f"{name} => {selector}" for selector, name in aliases.items())
        return Around(self.code(beside, f"associate ({listed})"), self.code(beside, "end associate"))

    def associated(self, beside: int, aliases: Mapping[str, str], code: list[Node]) -> list[Node]:
        opening, closing = self.associate(beside, aliases)
        return [*opening, *code, *closing]

    def name(self, purpose: str, wanted: str) -> str:
        """A fresh name, which is reused for the same `purpose` and `wanted`."""
        if (purpose, wanted) not in self._names:
            self._names[purpose, wanted] = self.source.names.fresh(self.routine, f"psy_{wanted}")
        return self._names[purpose, wanted]

    def variable(self, type_spec: str, wanted: str, shape: str = "") -> str:
        name = self.name("", wanted)
        self._declarations[f"{type_spec} :: {name}{shape}"] = None
        return name

    def add_declarations(self) -> None:
        for text in self._uses:
            self.edit.use(self.routine, text)
        for text in self._declarations:
            self.edit.declare(self.routine, text)

    def local_name(self, datum: Datum, scope: Scope) -> LocalName:
        name = local_name(datum, scope)
        assert name, f"the plan needs a name for {datum}"
        return name

    def imported(self, name: LocalName) -> str:
        """The name of the variable, which gets a `use` if it is not in sight."""
        if not name.module:
            return name.name
        local = self.name(name.module, name.name)
        self._uses[f"use {name.module}, only: {local} => {name.name}"] = None
        return local

    def item(
        self, datum: Datum, scope: Scope, picked: Subscripts | None = None, exists: bool = False, inquires: bool = False
    ) -> ListItem:
        """The whole array, in every structure that holds it, or in those with the `picked` subscripts.

        If it surely `exists`, that is not tested. Compilers test a plain allocatable themselves, unless the directive
        `inquires` about it or takes it as more than a name.
        """
        local = self.local_name(datum, scope)
        *parents, leaf = local.symbols
        names = [self.imported(local), *(symbol.name for symbol in local.symbols[1:])]
        enclosures: list[Enclosure] = []
        designator = names[0]
        for at, parent in enumerate(parents):
            if not exists:
                enclosures += map(Enclosure.only_if, inquiries(parent, designator))
            if parent.shape:
                subscripts = picked.get(at) if picked else None
                if not subscripts:
                    subscripts = self._counters(parent, at)
                    enclosures += [Enclosure.loop(counter, designator, n) for n, counter in enumerate(subscripts, 1)]
                elif not exists and (in_bounds := bounds_tests(subscripts, parent, designator)):
                    enclosures.append(Enclosure.only_if(" .and. ".join(in_bounds)))
                designator += f"({','.join(subscripts)})"
            designator += f"%{names[at + 1]}"
        tests = [] if exists else inquiries(leaf, designator, but_for="" if inquires or parents else "allocatable")
        if may_have_gaps(leaf) and ("pointer" in leaf.attributes or datum.root in self.plan.noncontiguous):
            tests.append(f"is_contiguous({designator})")
        enclosures += map(Enclosure.only_if, tests)
        needs_alias = bool(parents) or self.dialect.needs_alias(datum.root)
        return ListItem(designator, names[-1], tuple(enclosures), local.has_containers, needs_alias)

    def _counters(self, container: Symbol, at: int) -> list[str]:
        return [self.variable("integer", f"i{at}{dimension}") for dimension in range(len(container.shape))]

    def standalone(
        self, beside: int, verb: str, map_types: Mapping[ListItem, str], by_alias: bool, condition: str = ""
    ) -> list[Node]:
        """Enter, exit or update directives for the items. Neighbours share the constructs that enclose them."""
        groups: dict[_Group, dict[ListItem, str]] = {}
        for item, map_type in map_types.items():
            alone = item.whole if item.needs_alias and not by_alias else ""
            groups.setdefault(_Group(item.enclosures, item.tests, alone), {})[item] = map_type
        code: list[Node] = []
        opened: tuple[Enclosure, ...] = ()
        for group in sorted(groups):
            code += self._reopen(beside, opened, group.enclosures)
            opened = group.enclosures
            tests = " .and. ".join(filter(None, (condition, *group.tests)))
            code += self._directives(beside, verb, groups[group], by_alias, tests)
        return code + self._reopen(beside, opened, ())

    def _reopen(self, beside: int, opened: tuple[Enclosure, ...], wanted: tuple[Enclosure, ...]) -> list[Node]:
        """Closes the constructs that are not wanted, and opens those that are missing."""
        texts = []
        while opened != wanted[: len(opened)]:
            texts.append(opened[-1].closing)
            opened = opened[:-1]
        texts += [enclosure.opening for enclosure in wanted[len(opened) :]]
        return self.code(beside, *texts)

    def _directives(
        self, beside: int, verb: str, items: dict[ListItem, str], by_alias: bool, condition: str
    ) -> list[Node]:
        aliases = {item.whole: self.name(item.whole, item.name) for item in items if item.needs_alias and by_alias}
        map_types = {aliases.get(item.whole, item.whole) + item.section: map_type for item, map_type in items.items()}
        code: list[Node] = []
        if verb != "update" and self.dialect.calls_library:
            for array, map_type in map_types.items():
                use, call = self.dialect.library_call(map_type, array)
                self._uses[use] = None
                code += self.code(beside, call)
        else:
            batches = [map_types]
            if any(item.section for item in items):  # a directive may name an array only once
                batches = [{array: map_type} for array, map_type in map_types.items()]
            for batch in batches:
                code.append(self.directive(beside, *self.dialect.standalone(verb, batch), if_clause(condition)))
        return self.associated(beside, aliases, code)
