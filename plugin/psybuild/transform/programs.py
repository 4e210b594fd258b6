"""One file's `Program`, as it is and under each set of promises that its unseen callees are pure."""

from collections.abc import Iterable
from typing import NamedTuple

from psybuild.fortran.parsing.units import Unit
from psybuild.hints.values import matches
from psybuild.program.scopes.other_files import OtherFiles
from psybuild.program.scopes.program import Program


class Purity(NamedTuple):
    """Which procedures are taken to be pure, though that is not proven."""

    promised: tuple[str, ...] = ()  # the patterns of an `assume_pure` hint
    is_speculative: bool = False  # also those given to `speculate_pure`, to find out whether a promise would help

    @property
    def assumes_any(self) -> bool:
        return bool(self.promised) or self.is_speculative


NO_PROMISE = Purity()


class Programs:
    def __init__(self, units: list[Unit], build: OtherFiles, file: str) -> None:
        self._units = units
        self._build = build
        self._file = file
        self._speculated: set[str] = set()
        self._made: dict[Purity, Program] = {}

    def under(self, purity: Purity) -> Program:
        if purity not in self._made:
            program = Program(self._units, self._build, self._file)
            self._made[purity] = program
            program.facts = self._build.facts(self._file)
            if purity.assumes_any:
                program.is_promised_pure = lambda name: self._is_taken_as_pure(name, purity)
        return self._made[purity]

    def _is_taken_as_pure(self, name: str, purity: Purity) -> bool:
        return matches(purity.promised, [name]) or (purity.is_speculative and name in self._speculated)

    def speculate_pure(self, names: Iterable[str]) -> None:
        """The speculative programs are made anew, as they have cached what calls of these names do."""
        if new := set(names) - self._speculated:
            self._speculated |= new
            self._made = {purity: program for purity, program in self._made.items() if not purity.is_speculative}
