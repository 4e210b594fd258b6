"""The form of a library's table: for each routine, what it does with each argument.

A signature lists the arguments in order. Each is a name, `[]` if it is an array or a buffer, and any of these marks:

    :out       the call sets it
    :inout     the call reads it, and may write it
    :pending   the library goes on using it until a later call completes the operation
    :kept      the library keeps its address, for any number of later calls
    :callback  a procedure, which the library may call now or later

With neither of the first two it is only read.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class Parameter(NamedTuple):
    name: str
    writes: bool = False
    defines: bool = False  # all of it is set, and its old value is not used; never so for an array
    array: bool = False  # an element that is given for it is only the first of those used
    pending: bool = False
    kept: bool = False
    callback: bool = False

    @property
    def reads(self) -> bool:
        """Whether its value on entry matters. What is written only in part counts as read."""
        return not self.defines

    @property
    def outlives_call(self) -> bool:
        return self.pending or self.kept


_UNLISTED = Parameter("", writes=True, array=True, kept=True)


@dataclass(frozen=True)
class LibraryRoutine:
    library: str
    name: str
    parameters: tuple[Parameter, ...]
    thread_safe: bool = False  # threads may call it at once, on separate data
    ordered: bool = False  # the order of its calls can be observed, as with messages and files
    uses_kept: bool = False  # it may use what earlier calls of its library left `kept` or `pending`
    completes: bool = False  # it may end `pending` operations
    is_listed: bool = True  # False if only its prefix is known

    @property
    def synchronises(self) -> bool:
        """Whether it starts or completes an operation that outlasts a call."""
        return self.completes or any(each.pending or each.name == "request" for each in self.parameters)

    def parameter(self, position: int, keyword: str = "") -> Parameter:
        """What the routine does with one argument. With one that the table lacks, it does its worst."""
        if keyword:
            return next((each for each in self.parameters if each.name == keyword), _UNLISTED)
        return self.parameters[position] if position < len(self.parameters) else _UNLISTED


@dataclass(frozen=True)
class Library:
    name: str
    routines: Mapping[str, LibraryRoutine]
    prefix: re.Pattern[str] | None = None  # matches all its procedures, whether or not they are in the table
    modules: tuple[str, ...] = ()
    exports: re.Pattern[str] | None = None  # matches every name that those modules export

    def routine(self, name: str) -> LibraryRoutine | None:
        if name in self.routines:
            return self.routines[name]
        if self.prefix and self.prefix.match(name):
            return LibraryRoutine(self.name, name, (), ordered=True, uses_kept=True, is_listed=False)
        return None


def parameters(signature: str) -> tuple[Parameter, ...]:
    return tuple(map(_parameter, signature.split()))


def _parameter(text: str) -> Parameter:
    name, *marks = text.split(":")
    assert {*marks} <= {"out", "inout", "pending", "kept", "callback"}, text
    array = name.endswith("[]")
    return Parameter(
        name.removesuffix("[]"),
        writes="out" in marks or "inout" in marks,
        defines="out" in marks and not array,
        array=array,
        pending="pending" in marks,
        kept="kept" in marks,
        callback="callback" in marks,
    )


def signatures(table: str) -> dict[str, str]:
    """Read a table with lines such as `send ssend = buf[] count`. A line with no `=` continues the one before."""
    found: dict[str, str] = {}
    names: list[str] = []
    for line in table.strip().splitlines():
        before, equals, signature = line.rpartition("=")
        if equals:
            names = before.split()
        for name in names:
            found[name] = f"{found.get(name, '')} {signature}".strip()
    return found
