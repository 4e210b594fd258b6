"""For every algorithm: colour the loops whose cells share values, then thread them all."""

from psyclone.domain.lfric import LFRicConstants
from psyclone.psyir.nodes import Loop
from psyclone.transformations import LFRicColourTrans, LFRicOMPParallelLoopTrans


def trans(psyir):
    discontinuous = LFRicConstants().VALID_DISCONTINUOUS_NAMES
    for loop in psyir.walk(Loop):
        if loop.iteration_space.endswith("cell_column") and loop.field_space.orig_name not in discontinuous:
            LFRicColourTrans().apply(loop)
    for loop in psyir.walk(Loop):
        if loop.loop_type not in ("colours", "null"):
            LFRicOMPParallelLoopTrans().apply(loop)
