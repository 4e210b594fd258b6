"""Takes the source's own OpenMP off loops, so that they can be kernels as any others can."""

from collections.abc import Container, Mapping

from psybuild.device.kernels import KernelAttempt
from psybuild.device.unfolding.stage import Stage, free_statements
from psybuild.fortran import statements as s
from psybuild.fortran.text import words
from psybuild.threads.analysis.sharing import SHARED
from psybuild.transform.source import Loop, Routine

_CLAUSES = words(
    "default shared private firstprivate reduction schedule collapse if num_threads proc_bind nowait order "
    "simdlen safelen aligned"
)


def take_threads_off(routine: Routine, stage: Stage, spared: Container[int]) -> dict[int, frozenset[str]]:
    """Removes the directives of each parallel region that only shares out loops, unless its line is `spared`.

    Returns the names that were private, by the line of each region.
    """
    source, private = stage.source, {}
    for x, _, lines, _ in free_statements(routine):
        if not (isinstance(x, s.Construct) and x.directive.leaves[0] == "parallel" and x.line not in spared):
            continue
        directives = [each.directive for each in s.walk((x,)) if isinstance(each, s.Construct)]
        is_plain = all(each.api == "omp" and {y.name for y in each.clauses} <= _CLAUSES for each in directives)
        code = [line for line in lines if not line.directive]
        shares = _only_shares(x.body) if x.directive.name == "omp parallel" else _is_shared_loop(x)
        if is_plain and shares and code and not any(line.conditional for line in code):
            gone = {n for line in lines if line.directive for n in range(line.source.first, line.source.last + 1)}
            kept = range(source.top_of_line(code[0], routine), code[-1].source.last + 1)
            stage.replaced[x.line, lines[-1].source.last] = [source.rows[n - 1] for n in kept if n not in gone]
            private[x.line] = frozenset(y for each in directives for y in each.items("private", "firstprivate"))
    return private


def _is_shared_loop(x: s.Construct) -> bool:
    inner = (each.directive.name for each in s.walk(x.body) if isinstance(each, s.Construct))
    return {*x.directive.leaves} - {"parallel", "simd"} == {"do"} and {*inner} <= {"omp simd"}


def _only_shares(body: s.Body) -> bool:
    """Whether all the work is in shared loops, so that no statement but a test is run by every thread."""

    def shares(x: s.Statement) -> bool:
        if isinstance(x, s.Construct):
            return x.directive.name == "omp barrier" or _is_shared_loop(x)
        return isinstance(x, s.If) and not x.where and _only_shares(s.nested(x))

    return all(map(shares, body))


def left_out(loops: list[Loop], private: frozenset[str], attempts: Mapping[Loop, KernelAttempt]) -> list[Loop]:
    """The outermost of a region's loops that cannot be kernels with the region's private variables."""

    def is_kernel(loop: Loop) -> bool:
        kernels = [attempts[each].threaded for each in (loop, *loop.enclosing) if each in attempts]
        return any(private.isdisjoint(each.named(SHARED)) for each in kernels)

    return [each for each in loops if each.outer not in loops and not is_kernel(each)]
