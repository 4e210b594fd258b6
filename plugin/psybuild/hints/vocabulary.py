"""The function that makes each kind of hint. Each takes at most one value."""

from collections.abc import Sequence

from psybuild.hints.kinds import Hint
from psybuild.hints.places import checked, mistake
from psybuild.hints.values import Names, choice_of, flag_of, names_of, number_of, pragma_of, schedule_of, several

MAX_NEST = 15
MAX_QUEUES = 16


@checked
def parallel(schedule: str = "static") -> Hint:
    """Share the iterations among OpenMP threads. A schedule may have a chunk size, as in "dynamic,4"."""
    return Hint("parallel", schedule_of(schedule))


@checked
def serial() -> Hint:
    """Keep the scope off threads and devices, along with the loops inside it that no rule names."""
    return Hint("serial")


@checked
def schedule(kind: str) -> Hint:
    """Use this schedule if the loop is threaded."""
    return Hint("schedule", schedule_of(kind))


@checked
def threshold(n: int) -> Hint:
    """Use threads only when the loop has at least `n` iterations."""
    return Hint("threshold", number_of(n, "threshold", 2))


@checked
def simd() -> Hint:
    """Vectorise the loop with `!$omp simd`. For routines, this applies to the innermost loops."""
    return Hint("simd")


@checked
def directive(lines: str | Sequence[str]) -> Hint:
    """Put a compiler's own directive, such as "!dir$ unroll 4", before the loop. It is not verified."""
    return Hint("directive", tuple(map(pragma_of, several(lines) or [""])))


@checked
def vector_length(n: int) -> Hint:
    """Give each gang or team of a kernel `n` vector lanes."""
    return Hint("vector_length", number_of(n, "vector_length", 1, 1024))


@checked
def offload(model: str) -> Hint:
    """Run on a device through "acc" or "omp". Beside `parallel`, a loop that cannot go there gets threads."""
    return Hint("offload", choice_of(model, "offload's model", ("acc", "omp")))


@checked
def region() -> Hint:
    """Let adjacent parallel loops, and sequential loops that hold nothing else, share one parallel region."""
    return Hint("region")


@checked
def collapse(n: int | None = None) -> Hint:
    """Collapse `n` nested loops into one iteration space, or as many as possible."""
    return Hint("collapse", None if n is None else number_of(n, "collapse", 1, MAX_NEST))


@checked
def reductions(reproducible: bool = False) -> Hint:
    """Allow reductions, such as sums, to be reordered. In PSyKAl mode `reproducible` fixes the order."""
    return Hint("reductions", flag_of(reproducible, "reproducible"))


@checked
def private(names: Names) -> Hint:
    """Give each thread its own copy of these variables."""
    return Hint("private", names_of(names, "private"))


@checked
def initialise(names: Names) -> Hint:
    """Set these locals to zero before the loop, for compilers that object to copying an undefined value."""
    return Hint("initialise", names_of(names, "initialise"))


@checked
def asynchronous(queues: int = 2) -> Hint:
    """Wait only where a dependence needs it: at barriers, on a ring of device queues, and for halo exchanges."""
    return Hint("asynchronous", number_of(queues, "queues", 1, MAX_QUEUES))


@checked
def proven() -> Hint:
    """Refuse what the verifier cannot prove right, and not only what it shows to be wrong."""
    return Hint("proven")


@checked
def tile(sizes: int | Sequence[int]) -> Hint:
    """Tile a nest, with a number of iterations for each loop from the outermost in."""
    found = tuple(number_of(size, "each size of tile") for size in several(sizes))
    if not 0 < len(found) <= MAX_NEST:
        raise mistake(f"tile needs from 1 to {MAX_NEST} sizes")
    return Hint("tile", found)


@checked
def split(size: int) -> Hint:
    """Run the loop in blocks of `size` iterations."""
    return Hint("split", number_of(size, "the size of split"))


@checked
def interchange() -> Hint:
    """Swap the loop with the one inside it."""
    return Hint("interchange")


@checked
def fuse() -> Hint:
    """Join the adjacent loops of the scope."""
    return Hint("fuse")


@checked
def inline(names: Names = "*") -> Hint:
    """Inline the scope's calls to these routines. In PSyKAl mode, copy the kernels into the PSy layer's module."""
    return Hint("inline", names_of(names, "inline"))


@checked
def profile() -> Hint:
    """Time the scope through PSyclone's PSyData profiling interface."""
    return Hint("profile")


@checked
def expand() -> Hint:
    """Write assignments to array sections as loops, which other hints can then take."""
    return Hint("expand")


@checked
def preserve() -> Hint:
    """Keep a routine as it was written if PSyclone would drop its directives or change its meaning."""
    return Hint("preserve")


@checked
def resolve_imports() -> Hint:
    """Read the modules whose names loops use, so that PSyclone can tell arrays from functions."""
    return Hint("resolve_imports")


@checked
def colour() -> Hint:
    """Colour the loops over cells that write to a continuous function space."""
    return Hint("colour")


@checked
def redundant(depth: int | None = None) -> Hint:
    """Compute into the halo, to this depth or to its full depth, to save exchanges."""
    return Hint("redundant", None if depth is None else number_of(depth, "the depth of redundant"))


@checked
def assume_independent(names: Names) -> Hint:
    """Promise that no iteration uses an element of these arrays that another iteration writes."""
    return Hint("assume_independent", names_of(names, "assume_independent"))


@checked
def assume_pure(names: Names) -> Hint:
    """Promise that these procedures change nothing but their arguments."""
    return Hint("assume_pure", names_of(names, "assume_pure"))


@checked
def assume_safe_codeblocks() -> Hint:
    """Promise that the loop's pointer assignments and CodeBlocks (code PSyclone only copies) may run in parallel."""
    return Hint("assume_safe_codeblocks")


@checked
def on_host(names: Names) -> Hint:
    """Keep these arrays, and the loops that use them, off the device."""
    return Hint("on_host", names_of(names, "on_host"))


@checked
def on_device(names: Names) -> Hint:
    """Run the loops that use these arrays on the device, whatever that seems to cost."""
    return Hint("on_device", names_of(names, "on_device"))


@checked
def assume_on_device(names: Names) -> Hint:
    """Promise that the callers keep these arrays on the device, where they are current before and after a call."""
    return Hint("assume_on_device", names_of(names, "assume_on_device"))
