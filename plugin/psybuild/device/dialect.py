"""The syntax of device directives, in OpenACC and in OpenMP."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from psybuild.program.names import Scope
from psybuild.program.storage import is_common
from psybuild.toolchain.compilation import Compilation
from psybuild.toolchain.faults.devices import DeviceFault, has_device_fault

# Map types: how an array is copied at the start and the end of a construct.
IN, OUT, BOTH, NEITHER = "to", "from", "tofrom", "alloc"
_ACC = {IN: "copyin", OUT: "copyout", BOTH: "copy", NEITHER: "create", "release": "delete", "delete": "finalize delete"}


def compilation_of(scope: Scope) -> Compilation:
    return scope.program.others.compilation(scope.program.file_of(scope.unit))


def has_associate(scope: Scope) -> bool:
    return compilation_of(scope).standard >= 2003


def crossing(enters: bool, leaves: bool) -> str:
    return BOTH if enters and leaves else IN if enters else OUT if leaves else NEITHER


def clause(opening: str, items: Iterable[object]) -> str:
    listed = ",".join(map(str, items))
    return f"{opening}{listed})" * bool(listed)


@dataclass(frozen=True)
class Syntax:
    model: str  # "acc" or "omp"
    family: str = ""  # of the compiler
    has_library: bool = False  # a flag is known to turn OpenACC on, and so to link its library

    @classmethod
    def of(cls, model: str, scope: Scope) -> "Syntax":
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

    def maps(self, ways: Mapping[str, str]) -> list[str]:
        kinds = (kind for kind in _ACC if kind in ways.values())
        names = {kind: sorted(name for name in ways if ways[name] == kind) for kind in kinds}
        return [clause(self._either(f"{_ACC[kind]}(", f"map({kind}:"), each) for kind, each in names.items()]

    @property
    def data(self) -> str:
        return self._either("data", "target data")

    def standalone(self, verb: str, ways: Mapping[str, str]) -> list[str]:
        """The words of a standalone data directive. The verb is "enter", "exit" or "update"."""
        if verb != "update":
            return [self._either(f"{verb} data", f"target {verb} data"), *self.maps(ways)]
        (way,) = set(ways.values())
        opening = self._either("device(" if way == IN else "self(", f"{way}(")
        return [self._either("update if_present", "target update"), clause(opening, ways)]

    def call(self, way: str, array: str) -> tuple[str, str]:
        """The `use` and the call that do what OpenACC's enter or exit directive would. The call needs some elements."""
        name = "acc_" + _ACC[way].replace("finalize delete", "delete_finalize")
        count = f"size({array}, kind=selected_int_kind(18))"
        return f"use openacc, only: {name}", f"if ({count} > 0) call {name}({array}, {count}*storage_size({array})/8)"

    @property
    def launch(self) -> str:
        return self._either("parallel", "target")

    def loop(self, outer: bool, inner: bool) -> tuple[str, str]:
        """The name and the clauses of a loop that is shared out over the outer level, the inner one, or both."""
        if self.model == "acc":
            return "loop", " ".join(["gang"] * outer + ["vector"] * inner)
        return " ".join(["teams distribute"] * outer + ["parallel do"] * inner), ""

    def width(self, lanes: int, model: str) -> str:
        """The vector-length clause, or empty unless `model` is in use. Each model puts it on a different directive."""
        return self._either(f"vector_length({lanes})", f"thread_limit({lanes})") * (lanes > 0 and model == self.model)

    def routine(self, name: str = "") -> str:
        return self._either(f"routine{clause('(', name.split())} seq", f"declare target{clause('(', name.split())}")

    def variables(self, names: Iterable[str]) -> str:
        return clause(self._either("declare create(", "declare target("), names)
