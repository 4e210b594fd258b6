"""What this site's transmute scripts share."""

from psyclone.psyir.nodes import Directive, Loop
from psyclone.psyir.transformations import OMPLoopTrans, TransformationError


def thread_outermost(psyir, variables, schedule="static", collapse=False):
    """In each nest, thread the outermost loop over one of `variables` that PSyclone accepts."""
    parallel_do = OMPLoopTrans(omp_directive="paralleldo", omp_schedule=schedule)
    for loop in psyir.walk(Loop):
        if loop.variable.name in variables and not loop.ancestor(Directive):
            try:
                parallel_do.apply(loop, collapse=collapse)
            except TransformationError:
                continue  # psybuild records the refusal and its reason
