"""What one file can learn of the other files of its build."""

from typing import Protocol

from psybuild.fortran.units import Unit
from psybuild.program.summary import Summary
from psybuild.records.stated import StatedFact
from psybuild.toolchain.compilation import Compilation


class Others(Protocol):
    """The rest of the build. Each answer becomes a dependency of whoever asked."""

    static_locals: bool  # a compiler's flag gives every local variable the save attribute

    def unit(self, kind: str, name: str) -> tuple[str, Unit] | None:
        """The "module", "external" or "separate" procedure of this name, with its file."""

    def routine(self, key: str) -> Unit | None: ...

    def summary(self, key: str) -> Summary: ...

    def keeping(self, key: str) -> int:
        """How a library may use a variable after the call that gave it: the value of a `kept.Keeping`."""

    def depend_on_text(self, file: str) -> None: ...

    def compilation(self, file: str) -> Compilation:
        """How a file is compiled."""

    def facts(self, file: str) -> tuple[StatedFact, ...]:
        """The facts that the site states about a file."""
