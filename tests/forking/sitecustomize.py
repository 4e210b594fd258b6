"""Hands a command that is starting to a server that has done its imports, and ends as the server's child ends.

A server takes only processes that started as it did itself. Any other, such as one with a terminal, a limit or its own
PYTHON* variable, carries on as the real thing. Every Python under the tests imports this, so it imports little.
"""

import _socket
import marshal
import os
import sys
import zlib

PROGRAMS = ("psybuild", "psybuild-psyclone", "psyclone", "psyad")
READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_")  # empty, as CMake leaves some, is the same as unset


def address():
    """Named after what a process cannot be given once it has started."""
    variables = sorted((name, value) for name, value in os.environ.items() if value and name.startswith(READ_AT_START))
    with open("/proc/self/limits") as limits:
        start = sys.prefix, tuple(sys.flags), variables, os.sched_getaffinity(0), limits.read()
    return f"{os.environ['FORK_SERVERS']}/{zlib.crc32(ascii(start).encode())}"


def hand_over():
    listed = map(int, os.listdir("/proc/self/fd"))
    descriptors = [each for each in listed if os.path.exists(f"/proc/self/fd/{each}")]  # less the listing's own
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    if any(map(os.isatty, descriptors)) or link.connect_ex(address()):
        return link.close()
    request = marshal.dumps((sys.orig_argv, dict(os.environ), os.getcwd(), os.umask(0), descriptors))
    rights = b"".join(each.to_bytes(4, sys.byteorder) for each in descriptors)
    link.sendmsg([request], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
    status = int(link.recv(16))
    if status < 0:
        os.kill(os.getpid(), -status)
    os._exit(status & 255)


# Bisection is sent signals, which would reach only this process.
if (
    os.environ.get("FORK_SERVERS")
    and os.path.basename(sys.argv[0]) in PROGRAMS
    and not {"bisect", "measure", "tune"} & {*sys.argv[1:2]}
):
    hand_over()
