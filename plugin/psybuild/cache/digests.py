"""Content digests, remembered for as long as a file's status proves it untouched.

The status includes the change time, which no edit can keep, so an edit that keeps size and modification
time is still noticed. A file changed within the clock's last tick is never remembered.
"""

import os
import stat
import time
from hashlib import sha256

ABSENT = "absent"


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def digest_of(value: object) -> str:
    return digest(ascii(value).encode())


def signature(path: str) -> str:
    try:
        return _signature(os.stat(path))
    except (OSError, ValueError):
        return ABSENT


def _signature(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


class Digests:
    def __init__(self, remembered: dict[str, str] | None = None) -> None:
        self._remembered = remembered or {}
        self.seen: dict[str, str] = {}  # what is worth remembering for the next run: path -> signature and digest

    def file(self, path: str) -> str:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return ABSENT
        if not stat.S_ISREG(status.st_mode):
            return "not a file"
        current = _signature(status)
        known = self.seen.get(path) or self._remembered.get(path, "")
        if known[:-33] == current:
            self.seen[path] = known
            return known[-32:]
        started = time.time_ns()
        content = sha256()
        try:
            with open(path, "rb", buffering=0) as file:
                while block := file.read(1 << 20):
                    content.update(block)
        except OSError:
            return "unreadable"
        value = content.hexdigest()[:32]
        tick = 50_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_000_000_000
        if status.st_ctime_ns < started - tick:
            self.seen[path] = f"{current} {value}"
        return value
