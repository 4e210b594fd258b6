"""A job: the processing of one source by PSyclone, PSyAD or annotate."""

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
    script: str | None = None  # the site's script for it, even if a switch turns that off
    # its hint rules, if `annotate` applies them without PSyclone
    rules: "tuple[Rule, ...] | None" = field(default=None, compare=False)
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
        """The Fortran files that it may write for the model. Not every algorithm gets its PSy layer."""
        return () if self.is_harness else self.fortran

    @property
    def harness(self) -> tuple[str, ...]:
        """The Fortran that it writes for an adjoint's test."""
        return self.fortran if self.is_harness else (self.test,) if self.test and self.test.endswith(".f90") else ()

    @property
    def threads_unproven(self) -> bool:
        """Whether its output may call a routine on threads that psybuild has not looked at."""
        if self.mode != "transmute" or self.rules is None:
            return self.mode == "psykal" or bool(self.script)
        return any(hint.kind == "assume_pure" for rule in self.rules for hint in rule.hints)

    @property
    def shares_rules(self) -> bool:
        """Whether one of its rules may match nothing in it, as when the script serves other files too."""
        return self.choice.shared or self.switch == "plain"

    @property
    def threads(self) -> bool:
        """Whether `annotate` is used, and a rule asks for threads."""
        return any(hint.kind == "parallel" for rule in self.rules or () for hint in rule.hints)

    @property
    def device_model(self) -> str:
        """The programming model of the first `offload` hint, or "" if there is none or `annotate` is not used."""
        return next((hint.value for rule in self.rules or () for hint in rule.hints if hint.kind == "offload"), "")
