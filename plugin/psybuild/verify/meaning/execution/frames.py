"""Evaluates names and expressions in a sample run."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from psybuild.fortran.expressions import BRACKETS, Expr, Keyword, Literal, Op, Range, Ref
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program import intrinsics
from psybuild.program.expressions.callees import Callee
from psybuild.program.integers.folding import literal_value
from psybuild.program.scopes.derived import component
from psybuild.program.scopes.names import Scope, Variable
from psybuild.verify.meaning.execution import arithmetic
from psybuild.verify.meaning.execution.memory import Array, Inconclusive, Sample, Scalar, Section, Store, whole
from psybuild.verify.meaning.normal import normal_expression
from psybuild.verify.meaning.version import Version, declared, storage_name


@dataclass
class World:
    """The state of one sample run of one text: its memory, output, calls and remaining budget."""

    version: Version
    sample: Sample
    budget: int
    indexing: frozenset[str]  # names that appear in subscripts and loop bounds
    starts_defined: Callable[[Variable], bool]
    invoke: "Callable[[Frame, Callee, Ref, bool], Scalar | Array]"  # the flag: it is a call statement
    strict: bool  # an out-of-bounds subscript rejects the input as not valid
    stores: dict[str, Store] = field(default_factory=dict)
    owners: dict[str, Variable] = field(default_factory=dict)
    output: list[tuple[int, list[Scalar]]] = field(default_factory=list)
    calls: list[tuple[str, list[Scalar]]] = field(default_factory=list)  # of procedures that cannot be seen
    skipped: set[str] = field(default_factory=set)  # intrinsics that gave an undefined result
    lines: set[int] = field(default_factory=set)
    line: int = 0
    depth: int = 0
    draws: int = 0  # of random numbers and input

    def spend(self, amount: int) -> None:
        self.budget -= amount
        if self.budget < 0:
            raise Inconclusive


@dataclass
class Frame:
    """One call of a routine in a sample run."""

    world: World
    scope: Scope
    prefix: str = ""  # of the names of this call's local variables
    names: dict[Variable, Section | None] = field(default_factory=dict)  # None for an absent argument
    host: "Frame | None" = None

    def integer(self, expr: Expr) -> int:
        value = self.value(expr)
        if not isinstance(value, int):
            raise Inconclusive
        return value

    def value(self, expr: Expr) -> Scalar | Array:
        if isinstance(expr, Literal):
            return literal_value(expr)
        if isinstance(expr, Keyword):
            return self.value(expr.value)
        if isinstance(expr, Ref):
            if callee := self.world.version.callee(expr, self.scope):
                return self.library(expr) if callee.library else self.world.invoke(self, callee, expr, False)
            section = self.section(expr)
            self.world.spend(math.prod(section.shape))
            return section.load()
        if not isinstance(expr, Op):
            raise Inconclusive
        operands = [self.value(operand) for operand in expr.operands]
        if expr.op == BRACKETS:
            return operands[0]
        if expr.op == "[]":
            items = [item for each in operands for item in (each.items if isinstance(each, Array) else [each])]
            if None in items:
                raise Inconclusive
            return Array((len(items),), items)
        return arithmetic.intrinsic(expr.op, operands) if expr.op in arithmetic.ELEMENTAL else None

    def library(self, ref: Ref) -> Scalar | Array:
        subject = ref.args[0] if ref.args else None
        if ref.name == "present" and isinstance(subject, Ref) and (dummy := declared(subject.name, self.scope)):
            return self.names.get(dummy, True) is not None
        if ref.name in intrinsics.BOUND_INQUIRIES and isinstance(subject, Ref):
            which = self.integer(ref.args[1]) if ref.args[1:] else 0
            section = self.section(subject, which)
            ends = [(lower, lower + size - 1, size) for lower, size in zip(section.lowers, section.shape, strict=True)]
            found = [each[("lbound", "ubound", "size").index(ref.name)] for each in ends]
            if not 0 <= which <= len(found) or not found:
                raise Inconclusive
            return (
                found[which - 1] if which else math.prod(found) if ref.name == "size" else Array((len(found),), found)
            )
        try:
            return arithmetic.intrinsic(ref.name, [self.value(arg) for arg in ref.args])
        except KeyError:
            self.world.skipped.add(ref.name)
            return None

    def home(self, variable: Variable) -> "Frame":
        frame = self
        while frame.host and frame.scope.unit is not variable.scope.unit:
            frame = frame.host
        return frame

    def section(self, ref: Ref, rank: int = 0) -> Section:
        variable = declared(ref.name, self.scope)
        if variable is None:
            raise Inconclusive
        home = self.home(variable)
        ranks = [len(part.args or ()) for part in ref.parts]
        ranks[-1] = ranks[-1] or rank
        section = home.names[variable] if variable in home.names else whole(home.store(variable, ranks[0]))
        if section is None:
            raise Inconclusive
        for position, part in enumerate(ref.parts):
            if position:
                symbol = component(variable, tuple(each.name for each in ref.parts[1 : position + 1]))
                name = f"{section.store.name}%{part.name}"
                defined = section.store.defined or symbol is None or bool(symbol.initial)
                inner = whole(self.make(name, symbol or Symbol(part.name), variable, ranks[position], defined))
                section = Section(inner.store, section.dimensions + inner.dimensions, section.lowers + inner.lowers)
            if part.args:
                ends = list(zip(section.lowers, section.shape, strict=True))[-len(part.args) :]
                if len(ends) != len(part.args):
                    raise Inconclusive
                chosen = [
                    self.subscript(arg, lower, lower + size - 1)
                    for arg, (lower, size) in zip(part.args, ends, strict=True)
                ]
                section = section.select(chosen, self.world.strict)
        return section

    def subscript(self, arg: Expr, lower: int, upper: int) -> int | range | list[int]:
        if isinstance(arg, Range):
            given = zip((arg.lower, arg.upper, arg.step), (lower, upper, 1), strict=True)
            return self.span(*(self.integer(expr) if expr else default for expr, default in given))
        value = self.value(arg)
        if not all(isinstance(item, int) for item in (value.items if isinstance(value, Array) else [value])):
            raise Inconclusive
        return value.items if isinstance(value, Array) else int(value)

    def span(self, first: int, last: int, step: int) -> range:
        if not step or abs(last - first) > 10**6:
            raise Inconclusive
        return range(first, last + (1 if step > 0 else -1), step)

    def store(self, variable: Variable, rank: int = 0) -> Store:
        name = ("" if variable.static else self.prefix) + storage_name(variable)
        defined = variable.static or (not self.prefix and self.world.starts_defined(variable))
        return self.make(name, variable.symbol, variable, rank, defined)

    def make(self, name: str, symbol: Symbol, owner: Variable, rank: int, defined: bool) -> Store:
        world = self.world
        if store := world.stores.get(name):
            if not symbol.type and rank > len(store.bounds):
                store.bounds = [(1, world.sample.size) for _ in range(rank)]
            return store
        store = world.stores[name] = Store(
            name, symbol.type, world.sample, defined, indexes=symbol.name in world.indexing
        )
        world.owners[name] = owner
        frame = self if owner.scope.unit is self.scope.unit else Frame(world, owner.scope)
        bounds = (
            [frame.bounds(text, owner.scope) for text in symbol.shape]
            if symbol.type
            else [(1, None) for _ in range(rank)]
        )
        store.bounds = [(lower, lower + world.sample.size - 1 if upper is None else upper) for lower, upper in bounds]
        store.checked = all(upper is not None for _, upper in bounds)
        if "parameter" in symbol.attributes and symbol.initial:
            value = Frame(world, owner.scope).value(normal_expression(parse_expression(symbol.initial)))
            if value is not None:
                items = value.items if isinstance(value, Array) else [value]
                for at, index in enumerate(whole(store).indices()):
                    store.set(index, items[at % len(items)])
        return store

    def bounds(self, text: str, scope: Scope) -> tuple[int, int | None]:
        *lower, upper = split(text, ":")
        frame = Frame(self.world, scope, self.prefix, self.names, self.host)
        first = frame.integer(normal_expression(parse_expression(lower[0]))) if lower and lower[0] else 1
        return first, None if upper in ("", "*", "..") else frame.integer(normal_expression(parse_expression(upper)))
