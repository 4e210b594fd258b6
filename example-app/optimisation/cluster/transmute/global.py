"""Thread every loop over rows."""

from psyclone.psyir.nodes import Loop
from psyclone.psyir.transformations import OMPLoopTrans


def trans(psyir):
    for loop in psyir.walk(Loop):
        if loop.variable.name == "j":
            OMPLoopTrans(omp_directive="paralleldo", omp_schedule="static").apply(loop)
