"""For every listed file with no script of its own: thread the outer loop of each nest, where PSyclone can.

A file's own script is transmute/<its directory>/<its stem>.py, and a directory's is local.py there.
"""

from psyclone.psyir.nodes import Directive, Loop, Routine
from psyclone.psyir.transformations import OMPLoopTrans, TransformationError


def trans(psyir):
    parallel_do = OMPLoopTrans(omp_directive="paralleldo", omp_schedule="static")
    for routine in psyir.walk(Routine):
        if routine.symbol.is_pure or routine.symbol.is_elemental:
            continue  # these may hold no parallel region
        for loop in routine.walk(Loop):
            # A lone loop seldom repays the start of its threads.
            if loop.loop_body.walk(Loop) and not loop.ancestor(Directive):
                try:
                    parallel_do.apply(loop)
                except TransformationError:
                    continue  # psybuild report shows the refusal and its reason
