"""How many children may run: within -j, the cores that this process is allowed, and make's jobserver."""

import math
import os
import re
import stat
from contextlib import suppress

from psybuild import files
from psybuild.errors import UsageError


def allowed_cores() -> int:
    """The number of usable cores, within the affinity mask (Slurm, taskset) and the cgroup quota (containers)."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    groups = ["/"]
    with suppress(OSError):
        groups += re.findall(r"^0::(/.*)", os.fsdecode(files.read("/proc/self/cgroup")), re.MULTILINE)
    parts = groups[-1].split("/")
    quotas = [[f"/sys/fs/cgroup{'/'.join(parts[:depth])}/cpu.max"] for depth in range(1, len(parts) + 1)]
    for paths in [*quotas, [f"/sys/fs/cgroup/cpu/cpu.cfs_{part}_us" for part in ("quota", "period")]]:
        with suppress(OSError, ValueError):
            quota, period = map(int, b" ".join(map(files.read, paths)).split())
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


class Slots:
    """Job slots for children. The first uses this process's own; each further one needs a jobserver token, if any."""

    def __init__(self, jobs: int | None) -> None:
        makeflags = os.environ.get("MAKEFLAGS", "")
        self.tokens: int | None = _open_jobserver(makeflags)  # a descriptor that is readable when one is free
        self._held: list[bytes] = []
        jobs = jobs or _from_environment("PSYBUILD_JOBS")
        if not jobs and self.tokens is None:
            jobs = _from_make(makeflags) or _from_environment("CMAKE_BUILD_PARALLEL_LEVEL")
        self.limit = min(jobs or 1 << 20, allowed_cores())

    def take(self, running: int) -> bool:
        """Try to take a slot for one more child, and return whether it may start."""
        if running >= self.limit:
            return False
        if self.tokens is None or running <= len(self._held):
            return True
        with suppress(BlockingIOError):
            if token := os.read(self.tokens, 1):
                self._held.append(token)
                return True
        return False

    def release(self, running: int) -> None:
        while self.tokens is not None and len(self._held) > max(running - 1, 0):
            os.write(self.tokens, self._held.pop())


def _from_environment(name: str) -> int | None:
    value = os.environ.get(name)
    if value and not (value.isascii() and value.isdigit()):
        raise UsageError(f"${name} must be a number, not '{value}'")
    return int(value) if value else None


def _from_make(makeflags: str) -> int | None:
    """The job limit under a make with no usable jobserver: its -j, or 1 if it was given none."""
    if "MAKELEVEL" not in os.environ:
        return None
    given = re.search(r"(?:^|\s)-j(\d*)", makeflags.partition(" -- ")[0])
    return (int(given[1]) if given[1] else None) if given else 1


def _open_jobserver(makeflags: str) -> int | None:
    """Open make's jobserver, if usable. Make may advertise descriptors that it has closed and that are now reused."""
    advertised = re.findall(r"--jobserver-(?:auth|fds)=(?:fifo:(\S+)|(\d+),(\d+))", makeflags)
    if not advertised:
        return None
    path, reader, writer = advertised[-1]
    try:
        ends = [os.stat(path)] if path else [os.fstat(int(reader)), os.fstat(int(writer))]
        if not all(stat.S_ISFIFO(end.st_mode) and os.path.samestat(end, ends[0]) for end in ends):
            return None
        # Reopened, so that O_NONBLOCK does not affect make's own descriptor.
        return os.open(path or f"/proc/self/fd/{reader}", os.O_RDWR | os.O_NONBLOCK)
    except (OSError, OverflowError):
        return None
