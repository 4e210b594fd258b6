"""Which parts of a file a rule is about."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields

from psybuild.hints.places import checked, here, mistake
from psybuild.hints.values import MAX_NUMBER, Names, flag_of, names_of, number_of, several
from psybuild.records.origins import Place

Numbers = int | Collection[int]
WHOLE = ("routines", "invokes")
PSYKAL_SCOPES = ("invokes", "kernels", "builtins")


@dataclass(frozen=True)
class Scope:
    """A selection of loops or routines. Every criterion that is given must hold, for any one of its entries."""

    kind: str
    names: tuple[str, ...] = ()
    routine: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    bound: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    inside: tuple[str, ...] = ()
    depth: tuple[int, ...] = ()
    innermost: bool | None = None
    position: tuple[int, ...] = ()
    place: Place = field(default_factory=here, compare=False, repr=False)

    @property
    def routines(self) -> tuple[str, ...]:
        """The patterns for the routines or invokes that it looks in. With none, it looks in all."""
        return self.names if self.kind in WHOLE else self.routine

    def matches_nothing_in(self, source: str) -> str:
        return f"{self} matches nothing in {source}"

    def __str__(self) -> str:
        given = []
        for name in (each.name for each in fields(self)[1:-1]):
            value = getattr(self, name)
            if value not in ((), None):
                text = " ".join(map(str, several(value))).lower()
                given.append(text if name == "names" else f"{name}: {text}")
        return f"{self.kind}({', '.join(given)})"


@checked
def loops(
    variable: Names | None = None,
    *,
    routine: Names | None = None,
    writes: Names | None = None,
    bound: Names | None = None,
    calls: Names | None = None,
    inside: Names | None = None,
    depth: Numbers | None = None,
    innermost: bool | None = None,
    position: Numbers | None = None,
) -> Scope:
    """Select loops.

    `depth` 1 is outermost. `position` counts a routine's loops that fit the other criteria, from 1 or backwards from
    -1.
    """
    places = _numbers(position, "position", -MAX_NUMBER)
    if 0 in places:
        raise mistake("position counts from 1, or backwards from -1")
    return Scope(
        "loops",
        _names(variable, "loops"),
        _names(routine, "routine"),
        _names(writes, "writes"),
        _names(bound, "bound"),
        _names(calls, "calls"),
        _names(inside, "inside"),
        _numbers(depth, "depth", 1),
        None if innermost is None else flag_of(innermost, "innermost"),
        places,
    )


@checked
def routines(names: Names | None = None) -> Scope:
    """Routines, and all the loops in them."""
    return Scope("routines", _names(names, "routines"))


@checked
def invokes(names: Names | None = None) -> Scope:
    """Invokes, by their `name=` or by the name of the PSy layer's routine, and all the loops in them."""
    return Scope("invokes", _names(names, "invokes"))


@checked
def kernels(names: Names | None = None, *, invoke: Names | None = None) -> Scope:
    """The loops around coded kernels, by the name of the kernel's type, subroutine or module."""
    return Scope("kernels", _names(names, "kernels"), _names(invoke, "invoke"))


@checked
def builtins(names: Names | None = None, *, invoke: Names | None = None) -> Scope:
    """The loops around built-ins, such as setval_c."""
    return Scope("builtins", _names(names, "builtins"), _names(invoke, "invoke"))


def _names(value: Names | None, what: str) -> tuple[str, ...]:
    return () if value is None else names_of(value, what)


def _numbers(value: Numbers | None, what: str, least: int) -> tuple[int, ...]:
    if value is not None and not several(value):
        raise mistake(f"{what} needs at least one number")
    return () if value is None else tuple(number_of(each, what, least) for each in several(value))
