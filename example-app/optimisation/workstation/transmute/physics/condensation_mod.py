"""For physics/condensation_mod.F90 alone: every point costs the same."""

import os

from threading_tools import thread_outermost


def trans(psyir):
    # psybuild asks the compiler what it is, so this is right behind mpif90 and ftn too.
    if os.environ.get("COMPILER") == "gnu":
        thread_outermost(psyir, ("k",), collapse=2)
    else:
        thread_outermost(psyir, ("k",))
