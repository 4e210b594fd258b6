"""For every listed file with no script nearer to it: thread the outer loops."""

from threading_tools import thread_outermost


def trans(psyir):
    thread_outermost(psyir, ("j", "k"))
