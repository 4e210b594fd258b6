"""One source's trip through PSyclone, PSyAD or annotate."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from psybuild.build.planning.sources import Source
from psybuild.sites.scripts import Choice
from psybuild.sites.settings import Adjoint

if TYPE_CHECKING:
    from psybuild.hints.rules import Rule


@dataclass(frozen=True)
class Job:
    source: Source
    mode: str  # transmute | psykal | psyad
    base: str  # <dir>/<stem>: its outputs, relative to the output directory and without their endings
    choice: Choice
    switch: str = ""  # untouched | plain | first:K
    psy_override: str | None = None  # the hand-written PSy layer that replaces the generated one
    adjoint: Adjoint | None = None
    test: str | None = None  # the harness that PSyAD writes, relative to the output directory
    is_harness: bool = False  # its source is another job's `test`
    script: str | None = None  # the one that the site has for it, whatever its switch
    rules: "tuple[Rule, ...] | None" = field(default=None, compare=False)  # if they are followed with no PSyclone
    hint_files: tuple[str, ...] = ()
    suffix: str = ".f90"  # of its output

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def input(self) -> str:
        """The preprocessed input. Scripts look their options up by this exact name."""
        return self.base + (".x90" if self.mode == "psykal" else ".xu90")

    @property
    def record(self) -> str:
        return f"{self.base}.opt.json"

    @property
    def fortran(self) -> tuple[str, ...]:
        return (self.base + self.suffix, f"{self.base}_psy.f90")[: 2 if self.mode == "psykal" else 1]

    @property
    def declared(self) -> tuple[str, ...]:
        """The Fortran that it may write for the model. A PSy layer is not written for every algorithm."""
        return () if self.is_harness else self.fortran

    @property
    def harness(self) -> tuple[str, ...]:
        """The Fortran that it writes for an adjoint's test."""
        return self.fortran if self.is_harness else (self.test,) if self.test and self.test.endswith(".f90") else ()

    @property
    def device_model(self) -> str:
        """That of the first `offload` hint, if its hints are followed on the text."""
        return next((hint.value for rule in self.rules or () for hint in rule.hints if hint.kind == "offload"), "")
