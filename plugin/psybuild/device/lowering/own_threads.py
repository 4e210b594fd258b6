"""The source's own parallel regions, whose directives can come off so that their loops may be kernels."""

from collections.abc import Mapping

from psybuild.device.kernels.attempt import KernelAttempt
from psybuild.fortran import statements as s
from psybuild.fortran.lexing.directives import Directive
from psybuild.fortran.lexing.text import words
from psybuild.threads.analysis.sharing import SHARED
from psybuild.transform.placement import Placed
from psybuild.transform.routines import Loop

_CLAUSES = words(
    "default shared private firstprivate reduction schedule collapse if num_threads proc_bind nowait order "
    "simdlen safelen aligned"
)


def only_shares_loops(placed: Placed) -> bool:
    """Whether the statement is a parallel region that does nothing but share out loops, with plain clauses."""
    region = placed.statement
    if not (isinstance(region, s.Construct) and region.directive.leaves[0] == "parallel"):
        return False
    for directive in _directives(region):
        if directive.api != "omp" or not {clause.name for clause in directive.clauses} <= _CLAUSES:
            return False
    code = [line for line in placed.lines if not line.directive]
    shares = _only_shares(region.body) if region.directive.name == "omp parallel" else _is_shared_loop(region)
    return shares and bool(code) and not any(line.conditional for line in code)


def private_names(region: s.Statement) -> frozenset[str]:
    return frozenset(name for each in _directives(region) for name in each.items("private", "firstprivate"))


def _directives(region: s.Statement) -> list[Directive]:
    return [each.directive for each in s.walk((region,)) if isinstance(each, s.Construct)]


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
        kernels = [attempts[each].kernel for each in (loop, *loop.enclosing) if each in attempts]
        return any(private.isdisjoint(each.with_clause(SHARED)) for each in kernels)

    return [each for each in loops if each.outer not in loops and not is_kernel(each)]
