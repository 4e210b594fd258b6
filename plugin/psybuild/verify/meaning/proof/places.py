"""Resolves references to places in memory, and records each use as an access: which element, and when."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from psybuild.fortran.expressions import Expr, Op, Range, Ref
from psybuild.fortran.lexing.text import split
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.program.dataflow.steadiness import is_steady
from psybuild.program.scopes.derived import component
from psybuild.program.scopes.names import Scope, Variable
from psybuild.verify.meaning.proof.hazards import Risk
from psybuild.verify.meaning.proof.model import Axis, Guesses, Place, Storage, TimedAccess, Unsupported
from psybuild.verify.meaning.version import Version, declared, storage_name
from psybuild.verify.symbolic.terms import Term, apply, index, multiply, term


@dataclass(frozen=True)
class Value:
    term: Term
    accesses: tuple[TimedAccess, ...] = ()
    serial: int = 0  # when it was computed


class Places(ABC):
    def __init__(self, version: Version, scope: Scope, guesses: Guesses) -> None:
        self.version = version
        self.scope = scope
        self.guesses = guesses
        self.names: dict[Variable, Place | Value] = {}  # loop counters, associate names and inlined dummies
        self.temporaries: dict[str, Value] = {}  # scalars whose assignment has been replaced by its value
        self.uses: list[tuple[str, int]] = []  # each use of a temporary, with the serial of its value
        self.accesses: list[TimedAccess] = []
        self.risks: list[Risk] = []  # since the last statement began
        self.time: tuple[Term, ...] = ()
        self.line = 0
        self.inlining: list[Scope] = []
        self.declared: dict[object, tuple[Axis, ...]] = {}
        self.elements: list[Term] | None = None  # the position in each dimension of an array statement
        self.lengths: list[tuple[int, Term]] = []  # of the statement's sections, by dimension

    @abstractmethod
    def value(self, expr: Expr, counting: bool = False) -> Term: ...

    def fresh(self, name: str) -> Term:
        return term(index(f"{name}#{next(self.guesses.serial)}"))

    @contextmanager
    def within(self, scope: Scope, elements: list[Term] | None) -> Iterator[None]:
        saved = (self.scope, self.elements)
        self.scope = scope
        self.elements = elements
        try:
            yield
        finally:
            self.scope, self.elements = saved

    def integer(self, expr: Expr) -> Term:
        with self.within(self.scope, None):
            return self.value(expr, True)

    def record_access(self, place: Place, text: str, write: bool) -> Term:
        """Record a read or write, and return a term for the location.

        A read of storage that the change may write also gets a fresh tag, to tell it from reads at other times.
        """
        subscripts: list[Term | None] = []
        arguments = []
        dimension = 0
        for subscript in place.dimensions:
            if isinstance(subscript, Axis) and self.elements is not None:
                if dimension == len(self.elements):
                    self.elements.append(self.fresh("element"))
                self.lengths.append((dimension, subscript.length))
                subscript = subscript.first + multiply(self.elements[dimension], subscript.step)
                dimension = dimension + 1
            subscripts.append(None if isinstance(subscript, Axis) else subscript)
            arguments.append(
                apply("section", subscript.first, subscript.last, subscript.step)
                if isinstance(subscript, Axis)
                else subscript
            )
        tag = None if write or not self.guesses.changes(place.storage) else self.fresh("read")
        if write:
            self.guesses.written.add(place.storage)
        self.accesses.append(
            TimedAccess(place.storage, tuple(subscripts), (*self.time, Term(write)), write, tag, self.line, text)
        )
        whole = None in subscripts
        integer = None if place.type in ("", "type") else place.type in ("integer", "logical") and not whole
        return apply(f"memory {'%'.join(place.storage.path)}", *arguments, *([tag] if tag else []), integer=integer)

    def place(self, ref: Ref) -> Place | Value:
        variable = declared(ref.name, self.scope)
        if variable is None:
            raise Unsupported
        place = self.names.get(variable) or self.whole(variable, len(ref.parts[0].args or ()))
        if isinstance(place, Value):
            if not ref.bare:
                raise Unsupported
            return place
        start = 0
        root = place.variable or variable
        for position, part in enumerate(ref.parts):
            if position:
                path = (*place.storage.path, part.name)
                start = len(place.dimensions)
                symbol = component(root, path[1:]) or Symbol(part.name)
                storage = replace(
                    place.storage, path=path, pointer=place.storage.pointer or "pointer" in symbol.attributes
                )
                owners = [each for each in place.dimensions if isinstance(each, Term)]
                axes = self.axes(storage, symbol, len(part.args or ()), root.scope, owners)
                place = Place(storage, root, symbol.type, place.dimensions + axes)
            place = self.select(place, start, part.args) if part.args else place
        return place

    def whole(self, variable: Variable, rank: int = 0, name: str = "") -> Place | Value:
        symbol = variable.symbol
        if variable.has("parameter") and variable.scalar and symbol.type == "integer" and symbol.initial.isdigit():
            return Value(Term(int(symbol.initial)))
        # Two dummies that are targets may overlap, and a Cray pointee may lie anywhere.
        loose = variable.has("pointer", "equivalence") or (variable.kind == "dummy" and variable.has("target"))
        declarations = variable.scope.declarations
        others = (declarations.symbols[each] for each in variable.scope.equivalent(symbol.name))
        block = next((each.common for each in (symbol, *others) if each.common), "")
        storage = Storage(
            (name or storage_name(variable),),
            loose or variable.associate is not None,
            variable.has("target"),
            variable.static,
            variable.associate is not None or variable.has("cray"),
            block,
            tuple(declarations.commons.get(symbol.common, ())),
        )
        return Place(storage, variable, symbol.type, self.axes(storage, symbol, rank, variable.scope, []))

    def axes(self, storage: Storage, symbol: Symbol, rank: int, scope: Scope, owners: list[Term]) -> tuple[Axis, ...]:
        key = (storage, scope, rank, *owners)
        if key not in self.declared or self.inlining:
            self.declared[key] = self._axes(storage, symbol, rank, scope, owners)
        return self.declared[key]

    def _axes(self, storage: Storage, symbol: Symbol, rank: int, scope: Scope, owners: list[Term]) -> tuple[Axis, ...]:
        axes = []
        deferred = not symbol.type or not symbol.attributes.isdisjoint(("allocatable", "pointer"))
        for dimension in range(len(symbol.shape) if symbol.type else rank):
            lower = apply(f"lower {storage.path} {dimension}", *owners)
            upper = apply(f"upper {storage.path} {dimension}", *owners)
            if not deferred:
                *first, last = split(symbol.shape[dimension], ":")
                lower = self._declared_bound(first[0] if first and first[0] else "1", storage, scope) or lower
                upper = self._declared_bound(last, storage, scope) or upper
            axes.append(Axis(lower, upper, Term(1), lower))
        return tuple(axes)

    def _declared_bound(self, text: str, storage: Storage, scope: Scope) -> Term | None:
        if text.lstrip("-").isdigit():
            return Term(int(text))
        is_component = len(storage.path) > 1
        if text in ("", "*", "..") or is_component:
            return None
        return self.bound(parse_expression(text), scope)

    def lengths_along(self, dimension: int) -> list[Term]:
        """The lengths that the operands of the current array expression have in one dimension."""
        return [length for at, length in self.lengths if at == dimension]

    def bound(self, expr: Expr, scope: Scope) -> Term | None:
        if not is_steady(expr, scope, scope):
            return None
        accesses = self.accesses
        self.accesses = []
        try:
            with self.within(scope, None):
                value = self.value(expr, True)
            return None if any(access.tag for access in self.accesses) else value
        except Unsupported:
            return None
        finally:
            self.accesses = accesses

    def select(self, place: Place, start: int, args: tuple[Expr, ...]) -> Place:
        dimensions = list(place.dimensions)
        axes = [(n, each) for n, each in enumerate(dimensions) if n >= start and isinstance(each, Axis)]
        if len(axes) != len(args):
            raise Unsupported
        for (n, axis), arg in zip(axes, args, strict=True):
            if isinstance(arg, Range):
                first = axis.at(self.integer(arg.lower)) if arg.lower else axis.first
                last = axis.at(self.integer(arg.upper)) if arg.upper else axis.last
                step = multiply(axis.step, self.integer(arg.step)) if arg.step else axis.step
                dimensions[n] = Axis(first, last, step, Term(1))
                continue
            before = len(self.accesses)
            dimensions[n] = axis.at(self.integer(arg))
            if (isinstance(arg, Op) and arg.op == "[]") or any(
                None in access.subscripts for access in self.accesses[before:]
            ):
                raise Unsupported  # it may be a vector subscript
        return replace(place, dimensions=tuple(dimensions))

    def all_of(self, variable: Variable, write: bool) -> list[Term]:
        """Record a read or write of a whole variable, for a use that is not analysed in detail."""
        place = self.names.get(variable) or self.whole(variable)
        if isinstance(place, Value):
            self.accesses += place.accesses
            return [place.term]
        self.guesses.stored.add(place.storage.path[0])
        return [self.record_access(place, variable.name, write)]

    def as_dummy(self, actual: Place | Value, dummy: Variable) -> Place:
        own = self.whole(dummy)
        if not (isinstance(actual, Place) and isinstance(own, Place)):
            raise Unsupported
        dimensions = list(actual.dimensions)
        axes = [(n, each) for n, each in enumerate(dimensions) if isinstance(each, Axis)]
        if len(axes) != len(own.dimensions):
            raise Unsupported
        for (n, axis), seen, text in zip(axes, own.dimensions, dummy.symbol.shape, strict=True):
            assert isinstance(seen, Axis)
            dimensions[n] = axis = replace(axis, lower=seen.lower)
            if not text.endswith((":", "*")):
                if n != axes[-1][0] and seen.length != axis.length:
                    raise Unsupported
                dimensions[n] = replace(axis, last=axis.at(seen.last))
        return replace(actual, dimensions=tuple(dimensions))
