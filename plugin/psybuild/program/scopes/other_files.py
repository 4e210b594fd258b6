"""What one file can learn of the other files of its build."""

from collections.abc import Container, Sequence
from typing import Protocol

from psybuild.fortran.expressions import Expr
from psybuild.fortran.parsing.units import Unit
from psybuild.program.scopes.use_graph import Use
from psybuild.program.summary import Summary
from psybuild.records.stated import StatedFact
from psybuild.toolchain.compilation import Compilation


class OtherFiles(Protocol):
    """The rest of the build. Each answer becomes a dependency of whoever asked."""

    def unit(self, kind: str, name: str) -> tuple[str, Unit] | None:
        """The "module", "external" or "separate" procedure of this name, with its file."""

    def uses_for(self, module: str, name: str) -> Sequence[Use]:
        """What a `use` of the module with no `only` comes to, for one name."""

    def routine(self, key: str) -> Unit | None: ...

    def summary(self, key: str) -> Summary: ...

    def keeping(self, key: str) -> int:
        """How a library may use a variable after the call that gave it: the value of a `kept.Keeping`."""

    def sizes(self, key: str, quantities: Sequence[str]) -> list[tuple[Expr, ...]]:
        """The evident values in a routine of some quantities of `size_facts`, for each way in which it is called."""

    def depend_on_text(self, file: str) -> None: ...

    def is_fixed_form(self, file: str) -> bool: ...

    def compilation(self, file: str) -> Compilation:
        """How a file is compiled."""

    def static_locals(self, key: str) -> Container[str]:
        """The locals of a routine that the source does not save, but that threads would share all the same."""

    def exports(self, module: str, file: str) -> Container[str] | None:
        """The names that a module with no source exports, if a module file on a file's include path tells."""

    def facts(self, file: str) -> tuple[StatedFact, ...]:
        """The facts that the site states about a file."""
