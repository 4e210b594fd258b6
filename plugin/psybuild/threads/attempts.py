"""The attempt to put a directive on one loop or array assignment, and the findings that it may ignore."""

from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.policy.names import base_name, base_names
from psybuild.records.finding import NOT_PROVEN, Finding
from psybuild.threads.analysis.advice import MissingHints, refusal_for
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.transform.programs import Purity
from psybuild.transform.refusal import Refusal

_ABOUT_CODE_BLOCKS = ("unmodelled", "changed-order")


class Attempt:
    """A proposed directive for one loop or array assignment. This base class holds what is common to both."""

    def __init__(self, parallel: ParallelLoop, hinted: HintedSource) -> None:
        self.parallel = parallel
        self.loop = parallel.loop
        self.hinted = hinted
        self.hints = hinted.of(self.loop)
        self.purity = Purity(hinted.names(self.loop, "assume_pure"))
        self.missing_hints: MissingHints = {}  # which the attempt assumes, to see whether they would help
        self.obstacle: Refusal | None = None  # the refusal that the first missing hint would lift
        self.shallower: Refusal | None = None  # why it is collapsed less deeply than a hint asks
        self.stack = 0  # bytes of stack that each thread needs for large arrays

    @property
    def needs_proof(self) -> bool:
        return bool(self.hinted.around(self.loop, "proven"))

    @property
    def is_speculative(self) -> bool:
        """Whether it is tried only to find out if a hint would help."""
        return False

    def names(self, kind: str) -> tuple[str, ...]:
        """The names in the loop's hint of this kind, with those that the attempt assumes."""
        return (*self.hinted.names(self.loop, kind), *self.missing_hints.get(kind, ()))

    def is_excused(self, finding: Finding) -> bool:
        """Whether the finding can be ignored, because a hint vouches for it or it is a tolerable doubt."""
        name = base_name(finding.variable)
        if name and matches(base_names(self.names("assume_independent")), [name]):
            return True
        if "assume_safe_codeblocks" in self.hints and finding.routine and finding.check in _ABOUT_CODE_BLOCKS:
            return True
        if finding.verdict != NOT_PROVEN:
            return False
        if matches(self.names("private"), [name]) and name in self.parallel.unshared:
            return True
        return finding.tolerable and not self.needs_proof

    def learn(self, findings: list[Finding]) -> bool:
        """Revises the proposal after findings. Returns whether to verify again; raises Refusal if it is stuck."""
        for finding in findings:
            if not self.is_excused(finding):
                raise refusal_for(finding)
        return False

    def conclude(self) -> None:
        """Records any hints that are still missing, once the clauses are proven or assumed to be right."""

    def promises(self) -> list[Given]:
        """The `assume_*` hints that bear on this attempt, with their globs expanded."""
        return []
