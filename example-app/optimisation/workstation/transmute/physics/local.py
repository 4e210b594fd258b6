"""For physics/: the work follows the cloud, so hand it out as threads come free."""

from threading_tools import thread_outermost


def trans(psyir):
    thread_outermost(psyir, ("j", "k"), schedule="dynamic")
