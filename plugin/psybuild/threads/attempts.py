"""The attempt to put a directive on one loop or array assignment, and the findings that it may ignore."""

from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.policy.hinted import HintedSource
from psybuild.records.finding import NOT_PROVEN, Finding
from psybuild.threads.analysis.advice import Wants, refusal_for
from psybuild.threads.analysis.sharing import SHARED
from psybuild.threads.parallel_region import ParallelLoop
from psybuild.transform.refusal import Refusal


class Attempt:
    """A proposed directive for one loop or array assignment. This base class holds what is common to both."""

    def __init__(self, threaded: ParallelLoop, hinted: HintedSource) -> None:
        self.parallel, self.loop, self.hinted = threaded, threaded.loop, hinted
        self.hints = hinted.of(self.loop)
        self.promised = hinted.names(self.loop, "assume_pure"), False
        self.wants: Wants = {}  # missing hints, which the attempt assumes to see whether they would help
        self.obstacle: Refusal | None = None  # the refusal that the first missing hint would lift
        self.shallower: Refusal | None = None  # why it is collapsed less deeply than a hint asks
        self.stack = 0  # bytes of stack that each thread needs for large arrays

    def is_excused(self, finding: Finding) -> bool:
        """Whether the finding can be ignored, because a hint vouches for it or it is a tolerable doubt."""
        name = finding.variable.partition("%")[0]
        independent = [each.partition("%")[0] for each in self.names("assume_independent")]
        if name and matches(independent, [name]):
            return True
        if (
            "assume_safe_codeblocks" in self.hints
            and finding.routine
            and finding.check in ("unmodelled", "changed-order")
        ):
            return True
        vouched = matches(self.names("private"), [name]) and self.parallel.sharing.get(name, SHARED) != SHARED
        tolerated = finding.tolerable and not self.hinted.around(self.loop, "proven")
        return finding.verdict == NOT_PROVEN and (vouched or tolerated)

    @property
    def is_speculative(self) -> bool:
        return False

    def conclude(self) -> None:
        """Records any hints that are still missing, once the clauses are proven or assumed to be right."""

    def names(self, kind: str) -> tuple[str, ...]:
        return (*self.hinted.names(self.loop, kind), *self.wants.get(kind, ()))

    def learn(self, findings: list[Finding]) -> bool:
        """Revises the proposal after findings. Returns whether to verify again; raises Refusal if it is stuck."""
        for finding in findings:
            if not self.is_excused(finding):
                raise refusal_for(finding)
        return False

    def promises(self) -> list[Given]:
        """The `assume_*` hints that bear on this attempt, with their globs expanded."""
        return []
