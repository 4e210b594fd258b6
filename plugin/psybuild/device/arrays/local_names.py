"""How a routine can name an array, even one that it never mentions, and the tests that must pass before it does."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from psybuild.device.arrays.private_components import component_id
from psybuild.device.dialect import compilation_of, has_associate
from psybuild.fortran.declarations import Symbol
from psybuild.fortran.expressions import Part, Ref
from psybuild.fortran.printer import printed, with_brackets
from psybuild.program import intrinsics
from psybuild.program.data import Datum, has_no_known_end, may_have_gaps
from psybuild.program.derived import definition, lineage, members, type_named
from psybuild.program.expression_types import declarations_along
from psybuild.program.intrinsics import ACC_TRANSFERS
from psybuild.program.names import Scope, Variable
from psybuild.program.storage import is_common
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.transform.refusal import Refusal

_USED = ("lbound", "ubound", "min", "max", "merge", *intrinsics.EXISTENCE_TESTS.values())


class Spelling(NamedTuple):
    """How a routine can name a datum, with the facts of its declaration."""

    name: str  # of its variable
    module: str  # that an added `use` must take it from, if any
    symbols: tuple[Symbol, ...]  # the variable's declaration, and the components'
    is_dummy: bool
    is_static: bool
    is_exported: bool  # code outside the build could name it
    has_end: bool
    private: tuple[str, ...] = ()  # components that must first be made public
    may_call: bool = False  # the routine can take calls of OpenACC's library
    may_alias: bool = False  # the routine can take an associate name for it

    @property
    def has_containers(self) -> bool:
        return any(each.shape for each in self.symbols[:-1])

    @property
    def is_held(self) -> bool:
        """Whether the array is allocatable or a pointer."""
        return not self.symbols[-1].attributes.isdisjoint(("allocatable", "pointer"))

    @property
    def is_surely_there(self) -> bool:
        """Whether the structures that hold the array always exist: none is optional, allocatable or a pointer."""
        return all(each.attributes.isdisjoint(intrinsics.EXISTENCE_TESTS) for each in self.symbols[:-1])


@dataclass
class Tests:
    """Run-time tests in levels. Those of one level may be evaluated only if all earlier levels hold."""

    levels: list[dict[str, None]] = field(default_factory=list)

    def add(self, chain: list[str]) -> None:
        for depth, test in enumerate(chain):
            self.levels += [{}] * (depth == len(self.levels))
            if not any(test in each for each in self.levels[: depth + 1]):
                self.levels[depth][test] = None

    def add_last(self, tests: Iterable[str]) -> None:
        if level := dict.fromkeys(tests):
            self.levels.append(level)


def inquiries(symbol: Symbol, text: str) -> list[str]:
    return [
        f"{inquiry}({text})"
        for attribute, inquiry in intrinsics.EXISTENCE_TESTS.items()
        if attribute in symbol.attributes
    ]


def tests_for(ref: Ref, scope: Scope) -> list[str]:
    """The tests that each part of a designator exists and that its subscripts are in bounds, from the first."""
    variable = scope.variable(ref.name)
    found = []
    for at, (symbol, _) in enumerate(declarations_along(ref, variable) if variable else ()):
        whole = printed(with_brackets(Ref((*ref.parts[:at], Part(ref.parts[at].name)))))
        found += inquiries(symbol, whole)
        if in_bounds := bounds_tests([printed(with_brackets(x)) for x in ref.parts[at].args or ()], symbol, whole):
            found.append(" .and. ".join(in_bounds))
    if found and not has_inquiries(scope):
        raise Refusal("the routine uses the name of an intrinsic function for something else")
    return found


def bounds_tests(subscripts: Iterable[str], symbol: Symbol, array: str) -> list[str]:
    """The tests that subscripts lie within an array, for those that are not literals in a fixed extent."""
    found = []
    for n, (text, bounds) in enumerate(zip(subscripts, symbol.shape, strict=False), 1):
        if not (text.isdigit() and bounds.isdigit()):
            found += [f"lbound({array},{n}) <= {text}", *[f"{text} <= ubound({array},{n})"] * (bounds[-1:] != "*")]
    return found


def has_inquiries(scope: Scope) -> bool:
    """Whether the intrinsics that added lines use have their usual meaning."""
    if "inquiries" not in scope.known:
        scope.known["inquiries"] = all(means_intrinsic(name, scope) for name in _USED)
    return bool(scope.known["inquiries"])


def can_test_contiguity(scope: Scope) -> bool:
    return compilation_of(scope).standard >= 2008 and means_intrinsic("is_contiguous", scope)


def spelling_of(datum: Datum, scope: Scope) -> Spelling | None:
    if ("spelling", datum) not in scope.known:
        scope.known["spelling", datum] = _spelling(datum, scope)
    found: Spelling | None = scope.known["spelling", datum]
    return found


def _spelling(datum: Datum, scope: Scope) -> Spelling | None:
    if not (named := _in_sight(datum.root, scope) or _importable(datum.root, scope)):
        return None
    name, module, variable = named
    along = members(variable, datum.path)
    if len(along) <= len(datum.path) or not has_inquiries(scope):
        return None
    is_pointer = "pointer" in along[-1][0].attributes
    if (datum.path or is_pointer) and not has_associate(scope):
        return None
    if is_pointer and may_have_gaps(along[-1][0]) and not can_test_contiguity(scope):
        return None
    private = []
    for owner, component in zip(along, datum.path, strict=False):
        home = next((x for x in lineage(type_named(*owner)) if component in definition(x).components), None)
        if home is None:
            return None
        if component in definition(home).private and not _is_within(scope, home.scope):
            private.append(component_id(home, component))
    symbols = tuple(symbol for symbol, _ in along)
    exported = variable.kind == "module" and (variable.symbol.common or variable.scope.exported(variable.name))
    has_end = not any(has_no_known_end(each, variable) for each in symbols)
    return Spelling(
        name,
        module,
        symbols,
        variable.kind == "dummy",
        variable.static,
        bool(exported),
        has_end,
        (*private,),
        _may_call(scope),
        has_associate(scope),
    )


def _may_call(scope: Scope) -> bool:
    if "may call" not in scope.known:
        are_free = all(means_intrinsic(each, scope) for each in ("size", "storage_size", "selected_int_kind"))
        are_free &= compilation_of(scope).standard >= 2008
        scope.known["may call"] = are_free and can_take_a_use(scope) and not any(map(scope.find, ACC_TRANSFERS))
    return bool(scope.known["may call"])


def _is_within(scope: Scope | None, outer: Scope) -> bool:
    return scope is not None and (scope is outer or _is_within(scope.host, outer))


def _in_sight(identity: str, scope: Scope) -> tuple[str, str, Variable] | None:
    names, each = [identity.rpartition(":")[2].partition("@")[0]] * (not is_common(identity)), scope
    while True:
        names += [name for members in each.declarations.commons.values() for name in members]
        names += [local for local, (_, remote) in each.declarations.imports.items() if local != remote]
        if each.host is None:
            break
        each = each.host
    if is_common(identity) and (known := scope.program.variables.get(identity)):
        names.append(known.name)
    found = ((name, scope.find(name)) for name in names)
    return next(((name, "", x) for name, x in found if isinstance(x, Variable) and x.identity == identity), None)


def _importable(identity: str, scope: Scope) -> tuple[str, str, Variable] | None:
    """The name, module and variable for an added `use`. The module must already be compiled before the routine."""
    home, _, name = identity[1:].rpartition(":")
    if is_common(identity) or "#" in home or home not in _modules_under(scope) or not can_take_a_use(scope):
        return None
    module = scope.program.module(home)
    variable = module.exported(name) if module else None
    return (name, home, variable) if isinstance(variable, Variable) and variable.identity == identity else None


def can_take_a_use(scope: Scope) -> bool:
    unit = scope.unit
    first = min((*unit.specification, *unit.lines), key=lambda line: line.number)
    return first.source.leads and first.number > unit.line


def _modules_under(scope: Scope) -> set[str]:
    known = scope.routine.known
    if "modules" not in known:
        found, waiting = set[str](), [scope.routine]
        while waiting:
            each = waiting.pop()
            names = {*each.declarations.wildcards, *(module for module, _ in each.declarations.imports.values())}
            waiting += filter(None, [each.host, *map(scope.program.module, sorted(names - found))])
            found |= names
        known["modules"] = found
    modules: set[str] = known["modules"]
    return modules
