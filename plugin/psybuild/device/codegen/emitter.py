"""Helpers that write one routine's added directives, statements and declarations, and make the names that they need."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from psybuild.device.arrays.local_names import Spelling, bounds_tests, inquiries, spelling_of
from psybuild.device.dialect import Syntax
from psybuild.device.summary.layout import Site
from psybuild.device.summary.model import Node
from psybuild.fortran.text import split
from psybuild.fortran.tree import Node as Code
from psybuild.program.data import Datum, may_have_gaps
from psybuild.program.names import Scope
from psybuild.transform.edit import Edit
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source


@dataclass(frozen=True)
class Item:
    """An array, or a section of one, as a directive can name it."""

    whole: str
    openers: tuple[str, ...] = ()  # the `if` and `do` lines that must enclose the directive
    section: str = ""
    tests: tuple[str, ...] = ()  # that the section is not empty
    is_rare: bool = False  # its tests hold only in code that overruns a column
    needs_alias: bool = False  # it is a component, or for some compilers a member of a common block

    @property
    def is_entire(self) -> bool:
        """Whether it always stands for all of its datum."""
        return not (self.section or self.tests or "(" in self.whole)


@dataclass
class Emitter:
    """Writes the lines that offloading adds to one routine."""

    source: Source
    routine: Routine
    syntax: Syntax
    sites: Mapping[int, Site]
    gapped: set[str]  # the identities of the dummies that may not be contiguous
    doubtful: set[Datum]  # the arrays that may not exist while they are not used
    edit: Edit  # its nodes go outside a loop's own directives
    _names: dict[tuple[str, str], str] = field(default_factory=dict)
    _uses: dict[str, None] = field(default_factory=dict)
    _declared: dict[str, None] = field(default_factory=dict)

    def first(self, node: Node) -> int:
        return self.sites[node.number].lines[0].number

    def before(self, node: Node, rows: Iterable[Code]) -> None:
        self.edit.before(self.routine.top_of(self.sites[node.number].lines[0]), *rows)

    def after(self, node: Node, rows: Iterable[Code]) -> None:
        last = self.sites[node.number].lines[-1]
        origin = self.source.origin_of(last.source.last)
        self.edit.after(last, *(row.standing_for(origin) for row in rows))

    def code(self, beside: int, *texts: str) -> list[Code]:
        return self.source.code(beside, *texts)

    def directive(self, beside: int, *words: str) -> list[Code]:
        return [self.source.tree.new_node(" ".join(filter(None, words)), beside, self.syntax.sentinel)]

    def name(self, purpose: str, wanted: str) -> str:
        """A fresh name, which is reused for the same `purpose` and `wanted`."""
        if (purpose, wanted) not in self._names:
            self._names[purpose, wanted] = self.source.fresh_name(self.routine, f"psy_{wanted}")
        return self._names[purpose, wanted]

    def variable(self, declaration: str, wanted: str, shape: str = "") -> str:
        name = self.name("", wanted)
        self._declared[f"{declaration} :: {name}{shape}"] = None
        return name

    def alias(self, designator: str) -> str:
        return self.name(designator, designator.rpartition("%")[2].partition("(")[0])

    def add_declarations(self) -> None:
        for text in self._uses:
            self.edit.use(self.routine, text)
        for text in self._declared:
            self.edit.declare(self.routine, text)

    def spelling(self, datum: Datum, scope: Scope) -> Spelling:
        found = spelling_of(datum, scope)
        assert found, f"the plan needs a name for {datum}"
        return found

    def root(self, spelling: Spelling) -> str:
        if not spelling.module:
            return spelling.name
        name = self.name(spelling.module, spelling.name)
        self._uses[f"use {spelling.module}, only: {name} => {spelling.name}"] = None
        return name

    def item(
        self, datum: Datum, scope: Scope, picked: Sequence[str] = (), is_there: bool = False, asks: bool = False
    ) -> Item:
        """The whole array as an item, in every structure that holds it, or in those with the `picked` subscripts.

        With `asks`, even a plain allocatable is tested with `allocated`. For a whole array, compilers do that.
        """
        spelling, text, openers = self.spelling(datum, scope), "", list[str]()
        for at, symbol in enumerate(spelling.symbols):
            text, is_leaf = f"{text}%{symbol.name}" if at else self.root(spelling), at == len(spelling.symbols) - 1
            tests = [] if is_there else inquiries(symbol, text)
            tests = [each for each in tests if asks or at or not is_leaf or not each.startswith("allocated")]
            if is_leaf and may_have_gaps(symbol) and ("pointer" in symbol.attributes or datum.root in self.gapped):
                tests.append(f"is_contiguous({text})")
            openers += [f"if ({test}) then" for test in tests]
            if symbol.shape and not is_leaf:
                known = picked[at] if picked else ""
                counters = [] if known else [self.variable("integer", f"i{at}{n}") for n in range(len(symbol.shape))]
                openers += [f"do {x} = lbound({text}, {n}), ubound({text}, {n})" for n, x in enumerate(counters, 1)]
                if known and not is_there and (tests := bounds_tests(split(known), symbol, text)):
                    openers.append(f"if ({' .and. '.join(tests)}) then")
                text += f"({known or ','.join(counters)})"
        return Item(text, tuple(openers), needs_alias=bool(datum.path) or self.syntax.needs_alias(datum.root))

    def standalone(
        self, beside: int, verb: str, items: Mapping[Item, str], by_alias: bool, test: str = ""
    ) -> list[Code]:
        """Enter, exit or update directives for the items, each with its map type. Items share enclosing constructs."""
        rows, opened = list[Code](), list[str]()
        groups: dict[tuple[tuple[str, ...], tuple[str, ...], str], dict[Item, str]] = {}
        for item, way in items.items():
            apart = item.whole if item.needs_alias and not by_alias else ""
            groups.setdefault((item.openers, item.tests, apart), {})[item] = way
        for (openers, tests, _), group in (*sorted(groups.items(), key=lambda each: each[0]), (((), (), ""), {})):
            while opened != list(openers[: len(opened)]):
                rows += self.code(beside, "end if" if opened.pop().startswith("if") else "end do")
            rows += self.code(beside, *openers[len(opened) :])
            opened = list(openers)
            aliases = {x.whole: self.alias(x.whole) for x in group if x.needs_alias and by_alias}
            ways = {aliases.get(item.whole, item.whole) + item.section: way for item, way in group.items()}
            condition = " .and. ".join(filter(None, (test, *tests)))
            # A directive may name an array only once.
            batches = [{x: way} for x, way in ways.items()] if any(x.section for x in group) else [ways] * bool(ways)
            lines = (
                self.directive(beside, *self.syntax.standalone(verb, x), f"if({condition})" * bool(condition))
                for x in batches
            )
            if verb != "update" and self.syntax.calls_library:
                calls = [self.syntax.call(way, array) for array, way in ways.items()]
                self._uses |= {use: None for use, _ in calls}
                lines = (self.code(beside, call) for _, call in calls)
            rows += self.associated(beside, aliases, [row for each in lines for row in each])
        return rows

    def associate(self, beside: int, aliases: Mapping[str, str]) -> list[Code]:
        listed = ", ".join(f"{name} => {selector}" for selector, name in aliases.items())
        return self.code(beside, f"associate ({listed})") if aliases else []

    def associated(self, beside: int, aliases: Mapping[str, str], rows: list[Code]) -> list[Code]:
        return [*self.associate(beside, aliases), *rows, *self.code(beside, *["end associate"] * bool(aliases))]
