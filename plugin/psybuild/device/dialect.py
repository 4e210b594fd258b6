"""The words of device directives, in OpenACC and in OpenMP."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from psybuild.program.scopes.names import Scope
from psybuild.program.scopes.storage import is_common
from psybuild.toolchain.compilation import Compilation
from psybuild.toolchain.faults.devices import DeviceFault, has_device_fault

# Map types, by OpenMP's names: how an array is copied at the start and the end of a construct.
TO = "to"
FROM = "from"
TOFROM = "tofrom"
ALLOC = "alloc"
RELEASE = "release"
DELETE = "delete"
_ACC_CLAUSES = {
    TO: "copyin",
    FROM: "copyout",
    TOFROM: "copy",
    ALLOC: "create",
    RELEASE: "delete",
    DELETE: "finalize delete",
}
_ACC_ROUTINES = {
    TO: "acc_copyin",
    FROM: "acc_copyout",
    ALLOC: "acc_create",
    RELEASE: "acc_delete",
    DELETE: "acc_delete_finalize",
}


def compilation_of(scope: Scope) -> Compilation:
    return scope.program.others.compilation(scope.program.file_of(scope.unit))


def has_associate(scope: Scope) -> bool:
    return compilation_of(scope).standard >= 2003


def map_type_for(copies_in: bool, copies_out: bool) -> str:
    if copies_in:
        return TOFROM if copies_out else TO
    return FROM if copies_out else ALLOC


def clause(opening: str, items: Iterable[object]) -> str:
    """A clause that starts like `private(`, or nothing if it has no items."""
    listed = ",".join(map(str, items))
    return f"{opening}{listed})" if listed else ""


def if_clause(condition: str) -> str:
    return f"if({condition})" if condition else ""


@dataclass(frozen=True)
class Dialect:
    """A programming model, as one family of compilers takes it."""

    model: str  # "acc" or "omp"
    family: str = ""
    has_library: bool = False  # a flag is known to turn OpenACC on, and so to link its library

    @classmethod
    def of(cls, model: str, scope: Scope) -> "Dialect":
        return cls(model, compilation_of(scope).family)

    def has(self, fault: DeviceFault) -> bool:
        return has_device_fault(self.family, self.model, fault)

    @property
    def calls_library(self) -> bool:
        """Whether arrays enter and leave by calls of OpenACC's library, which move only their elements."""
        return self.has(DeviceFault.STALE_DESCRIPTOR)

    @property
    def maps_components(self) -> bool:
        """Whether a component or a dummy can enter the device by its name, and stay."""
        return not self.has(DeviceFault.POINTER_STAYS_MAPPED)

    def needs_alias(self, identity: str) -> bool:
        """Whether directives and kernels must reach a whole variable through an associate name."""
        return is_common(identity) and self.has(DeviceFault.WHOLE_COMMON_BLOCK)

    @property
    def sentinel(self) -> str:
        return f"!${self.model}"

    def _either(self, acc: str, omp: str) -> str:
        return acc if self.model == "acc" else omp

    def map_clauses(self, map_types: Mapping[str, str]) -> list[str]:
        """The data clauses that give each list item its map type."""
        clauses = []
        for map_type, acc_clause in _ACC_CLAUSES.items():
            if items := sorted(item for item in map_types if map_types[item] == map_type):
                clauses.append(clause(self._either(f"{acc_clause}(", f"map({map_type}:"), items))
        return clauses

    @property
    def data_construct(self) -> str:
        return self._either("data", "target data")

    def standalone(self, verb: str, map_types: Mapping[str, str]) -> list[str]:
        """The words of a standalone data directive. The verb is "enter", "exit" or "update"."""
        if verb != "update":
            return [self._either(f"{verb} data", f"target {verb} data"), *self.map_clauses(map_types)]
        (direction,) = set(map_types.values())
        opening = self._either("device(" if direction == TO else "self(", f"{direction}(")
        return [self._either("update if_present", "target update"), clause(opening, map_types)]

    def library_call(self, map_type: str, array: str) -> tuple[str, str]:
        """The `use` and the call that do what OpenACC's enter or exit directive would. The call needs some elements."""
        name = _ACC_ROUTINES[map_type]
        count = f"size({array}, kind=selected_int_kind(18))"
        return f"use openacc, only: {name}", f"if ({count} > 0) call {name}({array}, {count}*storage_size({array})/8)"

    @property
    def compute_construct(self) -> str:
        return self._either("parallel", "target")

    def loop_construct(self, over_gangs: bool, over_lanes: bool) -> tuple[str, str]:
        """The name and the clauses of a loop that is shared out over the outer level, the inner one, or both."""
        levels = []
        if over_gangs:
            levels.append(self._either("gang", "teams distribute"))
        if over_lanes:
            levels.append(self._either("vector", "parallel do"))
        words = " ".join(levels)
        return ("loop", words) if self.model == "acc" else (words, "")

    def vector_length(self, lanes: int, model: str) -> str:
        """The vector-length clause, or empty unless `model` is in use. Each model puts it on a different directive."""
        if lanes <= 0 or model != self.model:
            return ""
        return self._either(f"vector_length({lanes})", f"thread_limit({lanes})")

    def declare_routine(self, name: str = "") -> str:
        """The directive that compiles a routine for the device: the one that holds it, or one by name."""
        named = f"({name})" if name else ""
        return self._either(f"routine{named} seq", f"declare target{named}")

    def declare_variables(self, names: Iterable[str]) -> str:
        return clause(self._either("declare create(", "declare target("), names)
