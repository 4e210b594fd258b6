"""Room for deep recursion. Analyses recurse down a chain of `else if`, a long sum or a chain of modules."""

import resource
import sys
from contextlib import suppress

FRAMES = 6000  # what the usual stack of 8 MB has room for
SHALLOW = 30  # levels of anything for which no more room is needed
_STACK_BYTES = 120 << 20  # Linux keeps 128 MB free below the stack, whatever its limit was at the start
_BYTES_A_FRAME = 1000


def allow_deep_recursion() -> int:
    """Let the stack grow, and return how many frames Python may now use.

    Call this only for something deep, as child processes inherit the stack's limit.
    """
    if sys.getrecursionlimit() >= _STACK_BYTES // _BYTES_A_FRAME:
        return sys.getrecursionlimit()
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    if soft != resource.RLIM_INFINITY and soft < _STACK_BYTES:
        with suppress(ValueError, OSError):
            wanted = _STACK_BYTES if hard == resource.RLIM_INFINITY else min(hard, _STACK_BYTES)
            resource.setrlimit(resource.RLIMIT_STACK, (wanted, hard))
            soft = wanted
    room = _STACK_BYTES if soft == resource.RLIM_INFINITY else min(soft, _STACK_BYTES)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), room // _BYTES_A_FRAME))
    return sys.getrecursionlimit()
