"""The syntax of device directives, in OpenACC and in OpenMP."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

# Map types: how an array is copied at the start and the end of a construct.
IN, OUT, BOTH, NEITHER = "to", "from", "tofrom", "alloc"
_ACC = {IN: "copyin", OUT: "copyout", BOTH: "copy", NEITHER: "create", "release": "delete", "delete": "finalize delete"}


def crossing(enters: bool, leaves: bool) -> str:
    return BOTH if enters and leaves else IN if enters else OUT if leaves else NEITHER


def clause(opening: str, items: Iterable[object]) -> str:
    listed = ",".join(map(str, items))
    return f"{opening}{listed})" * bool(listed)


@dataclass(frozen=True)
class Syntax:
    model: str  # "acc" or "omp"
    # Components enter and leave by calls of OpenACC's library. With a directive gfortran maps a part of the structure
    # too, and its runtime then stops at a second component of the same one.
    calls_library: bool = False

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

    def routine_for(self, way: str) -> str:
        """The routine of OpenACC's library that does what an enter or exit directive would."""
        return "acc_" + _ACC[way].replace("finalize delete", "delete_finalize")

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
