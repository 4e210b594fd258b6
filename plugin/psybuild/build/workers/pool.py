"""Forked children, one for each task.

PSyclone and scripts keep process-wide state, so no child is used twice. Each leads its own process group, which
is killed when the task ends, runs out of time, or loses its parent.
"""

import fcntl
import gc
import os
import pickle
import resource
import select
import shutil
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from psybuild.build.planning.plan import Plan
from psybuild.build.workers.slots import Slots
from psybuild.errors import PsybuildError


@dataclass(frozen=True)
class Task:
    run: Callable[[str], Any]  # called in the child, with an empty directory of its own
    foreground: bool = False  # keeps the terminal, and has no time limit


@dataclass(frozen=True)
class Limits:
    """The time and memory limits of one task."""

    seconds: float
    megabytes: int

    @staticmethod
    def of(plan: Plan) -> "Limits":
        settings = plan.site.settings
        return Limits(plan.request.time_limit or settings.time_limit or 1800, settings.memory_limit or 8192)


# A generator that yields tasks to run in children, and is sent each result or thrown its `PsybuildError`.
Flow = Generator[Task, Any, None]


def together(flows: list[Flow]) -> Flow:
    """Combine flows so that their ready tasks share one child. The tasks must leave no state that affects another."""
    waiting: dict[Flow, Any] = dict.fromkeys(flows)
    while waiting:
        tasks = {}
        for flow, result in waiting.items():
            with suppress(StopIteration):
                tasks[flow] = _resume(flow, result)
        try:
            results = (yield Task(partial(_attempt_all, list(tasks.values())))) if len(tasks) > 1 else None
        except PsybuildError:  # rerun each task alone, to find which one failed
            results = None
        if results is None:
            results = []
            for task in tasks.values():
                try:
                    results.append((yield task))
                except PsybuildError as error:
                    results.append(error)
        waiting = dict(zip(tasks, results, strict=True))


def _resume(flow: Flow, result: Any) -> Task:
    return flow.throw(result) if isinstance(result, PsybuildError) else flow.send(result)


def _attempt_all(tasks: list[Task], stage: str) -> list[Any]:
    return [_attempt(task, stage) for task in tasks]


@dataclass
class _Child:
    flow: Flow
    pid: int
    stage: str
    link: socket.socket
    deadline: float
    received: bytearray


class Pool:
    def __init__(self, slots: Slots, scratch: str, limits: Limits) -> None:
        self._slots = slots
        self._scratch = scratch
        self._limits = limits
        self._children: dict[socket.socket, _Child] = {}
        self._count = 0

    def run(self, flows: Iterable[Flow]) -> None:
        """Run the flows. Each starts only when a slot is free, so memory does not grow with their number."""
        waiting = iter(flows)
        flow = next(waiting, None)
        try:
            while flow or self._children:
                if flow and self._slots.take(len(self._children)):
                    self._advance(flow, None)
                    flow = next(waiting, None)
                else:
                    self._slots.release(len(self._children))
                    self._wait(hungry=flow is not None and len(self._children) < self._slots.limit)
        finally:
            for child in list(self._children.values()):
                self._reap(child)
            self._slots.release(0)

    def _advance(self, flow: Flow, result: Any) -> None:
        with suppress(StopIteration):
            self._start(flow, _resume(flow, result))

    def _start(self, flow: Flow, task: Task) -> None:
        self._count += 1
        stage = f"{self._scratch}/{self._count}"
        os.makedirs(stage)
        ours, theirs = socket.socketpair()
        sys.stdout.flush()
        sys.stderr.flush()
        gc.freeze()  # the collector would otherwise copy every page of the parent, to look at it
        stops = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            pid = os.fork()
            if pid == 0:
                for link in (ours, *self._children):
                    link.close()
                _be_child(task, stage, theirs, self._limits, stops)
            theirs.close()
            deadline = float("inf") if task.foreground else time.monotonic() + self._limits.seconds
            self._children[ours] = _Child(flow, pid, stage, ours, deadline, bytearray())
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, stops)

    def _wait(self, hungry: bool) -> None:
        poll = select.poll()
        tokens = [self._slots.tokens] if hungry and self._slots.tokens is not None else []
        for descriptor in [link.fileno() for link in self._children] + tokens:
            poll.register(descriptor, select.POLLIN)
        soonest = min(child.deadline for child in self._children.values()) - time.monotonic()
        ready = dict(poll.poll(1000 * min(max(soonest, 0), 3600)))
        for child in list(self._children.values()):
            if child.link.fileno() in ready:
                block = child.link.recv(1 << 20)
                child.received += block
                if not block or _is_whole(child.received):
                    self._advance(child.flow, _result(child.received, self._reap(child)))
            elif time.monotonic() > child.deadline:
                self._reap(child)
                message = f"the run was stopped at the time limit of {self._limits.seconds:g} s; see --time-limit"
                self._advance(child.flow, PsybuildError(message))

    def _reap(self, child: _Child) -> int:
        del self._children[child.link]
        for kill in (os.killpg, os.kill):
            with suppress(OSError):
                kill(child.pid, signal.SIGKILL)
        status = os.waitpid(child.pid, 0)[1]
        child.link.close()
        shutil.rmtree(child.stage, ignore_errors=True)
        return os.waitstatus_to_exitcode(status)


def _is_whole(received: bytearray) -> bool:
    return len(received) >= 8 and len(received) == 8 + int.from_bytes(received[:8], "big")


def _result(received: bytearray, status: int) -> Any:
    if _is_whole(received):
        return pickle.loads(received[8:])  # from our own child, over a private socket
    if status >= 0:
        return PsybuildError(f"the run ended with status {status} before it had a result")
    name = signal.Signals(-status).name if -status in signal.valid_signals() and -status < 32 else f"signal {-status}"
    hint = ", as happens when the machine or the job runs out of memory" if name == "SIGKILL" else ""
    return PsybuildError(f"the run died of {name}{hint}")


def _be_child(task: Task, stage: str, link: socket.socket, limits: Limits, mask: Any) -> NoReturn:
    try:
        pid = os.getpid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if not task.foreground:
            os.setpgid(0, 0)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        _die_with_parent(link, pid if task.foreground else -pid)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        with suppress(ValueError, OSError):  # the user's own limit is lower
            soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            if soft == resource.RLIM_INFINITY or limits.megabytes << 20 < soft:
                resource.setrlimit(resource.RLIMIT_DATA, (limits.megabytes << 20, hard))
        result = _attempt(task, stage)
        if os.getpid() == pid:  # not a process that the script forked
            data = pickle.dumps(result)
            sys.stdout.flush()
            fcntl.fcntl(link, fcntl.F_SETFL, 0)
            link.sendall(len(data).to_bytes(8, "big") + data)
    finally:
        os._exit(1)


def _attempt(task: Task, stage: str) -> Any:
    try:
        return task.run(stage)
    except PsybuildError as error:
        return error
    except OSError as error:
        return PsybuildError(error.strerror or str(error), None if stage in str(error.filename) else error.filename)
    except MemoryError:
        return PsybuildError("ran out of memory; the site's memory_limit sets how much a file may use")
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        return PsybuildError(f"a fault in psybuild, at {os.path.basename(where.filename)}:{where.lineno}: {error!r}")


def _die_with_parent(link: socket.socket, owner: int) -> None:
    """Have the OS kill `owner`, a process or a group, when the parent's end of `link` closes.

    This works even if the parent died of SIGKILL, and whatever the child is doing.
    """
    if hasattr(fcntl, "F_SETSIG"):
        fcntl.fcntl(link, fcntl.F_SETOWN, owner)
        fcntl.fcntl(link, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(link, fcntl.F_SETFL, os.O_ASYNC)
    if select.select([link], [], [], 0)[0]:
        os._exit(1)
