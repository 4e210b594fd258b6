"""The run-time tests that a designator exists, which must pass before a directive names it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from psybuild.device.dialect import compilation_of
from psybuild.fortran.expressions import Part, Ref
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.fortran.printer import printed, with_brackets
from psybuild.program.expressions.expression_types import declarations_along
from psybuild.program.intrinsics import EXISTENCE_TESTS
from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.transform.refusal import Refusal

_INTRINSICS = ("lbound", "ubound", "min", "max", "merge", *EXISTENCE_TESTS.values())


@dataclass
class OrderedTests:
    """Run-time tests in levels. Those of one level may be evaluated only if all earlier levels hold."""

    levels: list[dict[str, None]] = field(default_factory=list)

    def add(self, chain: list[str]) -> None:
        """Adds tests of which each needs those before it."""
        for depth, test in enumerate(chain):
            if depth == len(self.levels):
                self.levels.append({})
            if not any(test in level for level in self.levels[: depth + 1]):
                self.levels[depth][test] = None

    def add_last(self, tests: Iterable[str]) -> None:
        if level := dict.fromkeys(tests):
            self.levels.append(level)


def whole_part(ref: Ref, at: int) -> Ref:
    """A designator up to one of its parts, without that part's subscripts: `a(i)%b` for `a(i)%b(j)%c` and 1."""
    return Ref((*ref.parts[:at], Part(ref.parts[at].name)))


def inquiries(symbol: Symbol, designator: str, but_for: str = "") -> list[str]:
    """The calls of `present`, `allocated` and `associated` that the symbol's attributes call for, but for one."""
    attributes = symbol.attributes - {but_for}
    return [f"{inquiry}({designator})" for attribute, inquiry in EXISTENCE_TESTS.items() if attribute in attributes]


def existence_tests(ref: Ref, scope: Scope) -> list[str]:
    """The tests that each part of a designator exists and that its subscripts are in bounds, from the first."""
    variable = scope.variable(ref.name)
    if variable is None:
        return []
    tests = []
    for at, (symbol, _) in enumerate(declarations_along(ref, variable)):
        whole = printed(with_brackets(whole_part(ref, at)))
        tests += inquiries(symbol, whole)
        subscripts = [printed(with_brackets(arg)) for arg in ref.parts[at].args or ()]
        if in_bounds := bounds_tests(subscripts, symbol, whole):
            tests.append(" .and. ".join(in_bounds))
    if tests and not has_inquiries(scope):
        raise Refusal("the routine uses the name of an intrinsic function for something else")
    return tests


def bounds_tests(subscripts: Iterable[str], symbol: Symbol, array: str) -> list[str]:
    """The tests that subscripts lie within an array, for those that are not literals in a fixed extent."""
    tests = []
    for dimension, (subscript, bounds) in enumerate(zip(subscripts, symbol.shape, strict=False), 1):
        if subscript.isdigit() and bounds.isdigit():
            continue
        tests.append(f"lbound({array},{dimension}) <= {subscript}")
        if not bounds.endswith("*"):
            tests.append(f"{subscript} <= ubound({array},{dimension})")
    return tests


def has_inquiries(scope: Scope) -> bool:
    """Whether the intrinsics that added lines use have their usual meaning."""
    if "inquiries" not in scope.known:
        scope.known["inquiries"] = all(means_intrinsic(name, scope) for name in _INTRINSICS)
    return bool(scope.known["inquiries"])


def can_test_contiguity(scope: Scope) -> bool:
    return compilation_of(scope).standard >= 2008 and means_intrinsic("is_contiguous", scope)
