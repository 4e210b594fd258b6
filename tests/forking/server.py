"""Does the imports once, and runs each command that `sitecustomize` hands over in a forked child.

It calls nothing that it imports, so each command finds PSyclone unpatched. It ends when its standard input does.
"""

import atexit
import fcntl
import gc
import importlib
import marshal
import os
import pkgutil
import runpy
import select
import signal
import socket
import sys
import traceback
from contextlib import suppress

from sitecustomize import address

import psybuild


def preload():
    """What needs PSyclone is left for the command to import. So is what is broken, for the command to fail on."""
    gc.disable()
    sys.modules["psyclone"] = None
    for module in pkgutil.walk_packages(psybuild.__path__, "psybuild.", onerror=lambda _: None):
        if not module.name.endswith("__main__"):
            with suppress(Exception):
                importlib.import_module(module.name)
    del sys.modules["psyclone"]
    if not sys.flags.hash_randomization:  # a build fixes the seed before it imports PSyclone
        importlib.import_module("psyclone.generator")
    gc.freeze()
    gc.enable()


def serve(listener):
    links = {}  # to the process that waits for each child
    woken, wake = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while sys.stdin not in (ready := select.select([sys.stdin, listener, woken], [], [])[0]):
        if woken in ready:
            os.read(woken, 4096)
            reap(links)
        if listener in ready:
            link = listener.accept()[0]
            if pid := os.fork():
                links[pid] = link
            else:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                take_the_place_of(link)
                os._exit(run_command())


def reap(links):
    for pid in list(links):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            with links.pop(pid) as link, suppress(BrokenPipeError):
                link.send(b"%d" % os.waitstatus_to_exitcode(status))


def take_the_place_of(link):
    request, received, _, _ = socket.recv_fds(link, 1 << 20, 250)
    sys.orig_argv, environment, directory, mask, numbers = marshal.loads(request)
    above = [fcntl.fcntl(each, fcntl.F_DUPFD, max(numbers) + 1) for each in received]
    os.closerange(0, max(numbers) + 1)
    for descriptor, number in zip(above, numbers, strict=True):
        os.dup2(descriptor, number)
    os.closerange(max(numbers) + 1, os.sysconf("SC_OPEN_MAX"))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(directory)
    os.umask(mask)
    sys.argv = sys.orig_argv[1:]
    sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))


def run_command():
    """As the interpreter would, but without taking every module apart at the end."""
    status = 0
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        status = stop.code or 0
    except BaseException:
        status = traceback.format_exc()
    if not isinstance(status, int):
        print(status, file=sys.stderr)
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return status


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listening:
        listening.bind(address())
        listening.listen()
        print("listening", flush=True)
        preload()
        serve(listening)
    os.killpg(0, signal.SIGKILL)  # with any command that a test has given up on; the group is this server's own
