"""What the verifier found. Text never holds a line number, so that the build can map every line to the source."""

from dataclasses import dataclass

SAFE = "safe"
VIOLATION = "violation"
NOT_PROVEN = "not-proven"
NOTE = "note"

# Sites name these in their waivers, so an id never changes its meaning.
CHECKS: dict[str, str] = {
    "carried-dependence": "one iteration of a shared-out loop uses an element that another writes",
    "shared-variable": "every iteration of a shared-out loop writes one shared scalar or scratch array",
    "same-value-write": "threads store the same value in one shared variable with no synchronisation",
    "split-update": "an update reads under one atomic or lock, and writes under another",
    "shared-update": "every thread of a region writes shared data outside any work-sharing",
    "pointer-alias": "two names that may share storage are used by different threads",
    "callee-state": "a procedure called in parallel writes module, common or saved data",
    "missing-reduction": "a shared-out loop accumulates into a variable with no reduction clause",
    "wrong-reduction": "a reduction variable is used in a way that its operator does not allow",
    "uninitialised-private": "a private copy is read before it is set",
    "carried-private": "a value passes from one iteration to another through a private copy",
    "lost-value": "a value set in a private copy is needed after the construct",
    "missing-colouring": "an LFRic loop increments a continuous field in parallel without colouring",
    "missing-barrier": "threads use data that others may still be working on, with no barrier between",
    "missing-wait": "data is used while a task, device queue, MPI request or halo exchange is in flight",
    "stale-on-host": "the host uses an array, or copies it to a device, while the device has newer values",
    "stale-on-device": "a device uses an array, or copies it to the host, while the host has newer values",
    "not-present": "a directive needs an array on a device, where nothing has put it",
    "lost-result": "what a device writes is needed, and never copied back",
    "partial-copy": "an array that a device only partly writes is copied out, and was not copied in",
    "host-address": "a device follows a pointer or an allocatable component that holds an address of the host's",
    "dirty-halo": "an LFRic loop reads a halo that may be out of date",
    "unseen-callee": "a procedure called in parallel cannot be seen, so its effects are unknown",
    "unmodelled": "a directive, clause or statement is outside what the verifier models",
    "stated-fact": "a proof rests on a fact that the site states",
    "dropped-statement": "a statement or routine of the original is missing",
    "dropped-directive": "a directive of the original is missing",
    "changed-directive": "a directive copies other data than the original's, or a compiler's own directive is new",
    "changed-declaration": "a declaration, or what a name means, differs from the original",
    "changed-storage": "a variable that is expanded, contracted or computed in closed form may hold other values",
    "changed-statement": "a statement computes something other than the original did",
    "changed-iterations": "a statement runs for other iterations, or under another condition, than in the original",
    "reversed-dependence": "two accesses to one location happen in the opposite order to the original",
    "changed-order": "a loop that was serial does input or output, or draws random numbers, in parallel",
    "repeated-evaluation": "a function with side effects is called more or less often than in the original",
}


@dataclass(frozen=True)
class Related:
    """Another line that explains a finding: the other access, the live queue, the place for the fix."""

    line: int
    text: str
    in_original: bool = False


@dataclass(frozen=True)
class Finding:
    check: str
    verdict: str  # VIOLATION, NOT_PROVEN or NOTE
    routine: str
    line: int
    variable: str
    message: str
    fix: str
    loop_line: int | None = None  # the `do` of the loop concerned, or the directive of a construct with no loop
    related: tuple[Related, ...] = ()
    in_original: bool = False  # whether `line` counts lines of the original; `loop_line` never does
    # The only doubt is what pointers or pure callees reach; hints accept that, unless `proven` is set.
    tolerable: bool = False


@dataclass(frozen=True)
class Checked:
    """One thing that got a verdict: a construct, an asynchronous operation, or a routine's changes."""

    routine: str
    line: int  # equals the `loop_line` of its findings
    kind: str  # such as "omp parallel do", "mpi_irecv" or "changes"
    verdict: str  # SAFE, VIOLATION or NOT_PROVEN


@dataclass(frozen=True)
class Wait:
    """A wait for asynchronous work, with the operations that it completes."""

    routine: str
    line: int
    kind: str
    drained: tuple[Related, ...]  # empty for a wait that drains nothing


@dataclass(frozen=True)
class Verification:
    findings: tuple[Finding, ...] = ()
    checked: tuple[Checked, ...] = ()
    waits: tuple[Wait, ...] = ()

    def count(self, verdict: str) -> int:
        """How many of the checked things got this verdict."""
        return sum(item.verdict == verdict for item in self.checked)

    @property
    def verdict(self) -> str:
        found = {item.verdict for item in self.checked} | {finding.verdict for finding in self.findings}
        return worst(found)


DEVICE_DATA = ("lost-result", "stale-on-host", "stale-on-device", "host-address", "not-present", "partial-copy")
# Checks in order of how often "not proven" is a real fault, likeliest first. Those left out come last.
_SUSPECT = (
    *("lost-value", "missing-reduction", "wrong-reduction", "carried-private", "shared-variable"),
    *("uninitialised-private", "callee-state", "missing-wait", "missing-colouring", "dirty-halo"),
    *DEVICE_DATA,
    *("dropped-statement", "dropped-directive", "changed-declaration", "changed-order", "shared-update"),
    *("missing-barrier", "same-value-write", "reversed-dependence", "changed-iterations", "changed-statement"),
    *("repeated-evaluation", "carried-dependence", "pointer-alias", "unseen-callee"),
)


def likeliest_first(verdict: str, check: str) -> tuple[int, int]:
    """A key for sorting findings: violations, doubts by how likely they are to be faults, and then notes."""
    rank = _SUSPECT.index(check) if check in _SUSPECT else len(_SUSPECT)
    return (VIOLATION, NOT_PROVEN, NOTE).index(verdict), rank if verdict == NOT_PROVEN else 0


def worst(verdicts: set[str]) -> str:
    return VIOLATION if VIOLATION in verdicts else NOT_PROVEN if NOT_PROVEN in verdicts else SAFE
