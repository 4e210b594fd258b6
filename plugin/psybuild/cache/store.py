"""The shared cache: results by the digest of their key, each with the facts that its run relied on.

An entry is one file, `1/<ab>/<key>/<facts>`: a checksum, then compressed JSON. It is written, then renamed, and
never changed, so builds need no lock. Others may write here: nothing read is unpickled or executed, and any
fault, in an entry or in the file system, counts as a miss.
"""

import json
import os
import re
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from psybuild import files
from psybuild.cache.digests import digest, digest_of
from psybuild.cache.facts import Fact
from psybuild.errors import UsageError

DEFAULT_LIMIT = 2_000_000_000
_VARIANTS = 24  # results kept for one key, such as one for each version of a helper module
_MAX_ENTRY = 256_000_000
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}

Files = dict[str, bytes]


def parse_size(text: str) -> int:
    size = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmgt]?)b?", text.strip().lower())
    if not size:
        raise UsageError(f"cannot read the cache size '{text}'; write it like 500M or 2G")
    return int(float(size[1]) * _UNITS[size[2]])


class Store:
    def __init__(self) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.directory = os.path.abspath(os.environ.get("PSYBUILD_CACHE_DIR") or os.path.join(home, "psybuild"))
        self._top = os.path.join(self.directory, "1")
        self._ledger = os.path.join(self._top, "ledger")
        self._added = 0
        self.limit = DEFAULT_LIMIT
        self.fault: str | None = None  # why something could not be stored
        with suppress(OSError, ValueError):
            self.limit = int(_read(os.path.join(self.directory, "limit")))
        if size := os.environ.get("PSYBUILD_CACHE_SIZE"):
            self.limit = parse_size(size)

    def get(self, key: Sequence[Fact], holds: Callable[[list[Fact]], bool]) -> tuple[list[Fact], Files] | None:
        name = digest_of(list(key))
        for _, _, path in sorted(_entries_in(self._place(name)), reverse=True):
            try:
                facts, content = _decode(_read(path), name)
            except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError, zlib.error):
                continue
            if holds(facts):
                with suppress(OSError):
                    os.utime(path)
                return facts, content
        return None

    def put(self, key: Sequence[Fact], facts: Sequence[Fact], content: Files) -> None:
        name = digest_of(list(key))
        texts = {file: data.decode("latin-1") for file, data in content.items()}
        body = zlib.compress(json.dumps({"key": name, "facts": facts, "files": texts}).encode(), 3)
        try:
            files.write_atomically(os.path.join(self._place(name), digest_of(facts)), digest(body).encode() + body)
            self._added += len(body) + 32
            _remove(path for _, _, path in sorted(_entries_in(self._place(name)), reverse=True)[_VARIANTS:])
        except OSError as error:
            self.fault = error.strerror

    def settle(self) -> None:
        """Trim the cache if it may exceed its limit. A ledger of additions saves walking it after every build."""
        if not self._added:
            return
        with suppress(OSError):
            with open(self._ledger, "ab") as ledger:
                ledger.write(b"%d\n" % self._added)
            amounts = _read(self._ledger).split()
            if 1 < len(amounts) < 1000 and all(map(bytes.isdigit, amounts)) and sum(map(int, amounts)) <= self.limit:
                return
        self.trim(self.limit)

    def trim(self, limit: int) -> None:
        """Evict the least recently used entries, to a little under the limit."""
        entries = sorted(self.entries())
        total = sum(size for _, size, _ in entries)
        goal = limit * 0.9 if total > limit else total
        for _, size, path in entries:
            if total <= goal:
                break
            _remove([path])
            total -= size
        with suppress(OSError):
            files.write_atomically(self._ledger, b"%d\n" % total)

    def set_limit(self, limit: int) -> None:
        files.write_atomically(os.path.join(self.directory, "limit"), b"%d\n" % limit)
        self.limit = limit
        self.trim(limit)

    def entries(self) -> list[tuple[float, int, str]]:
        """The time of last use, the size and the path of each entry."""
        places = (path for path, _, _ in os.walk(self._top) if re.fullmatch(r"[0-9a-f]{32}", os.path.basename(path)))
        return [entry for place in places for entry in _entries_in(place)]

    def _place(self, name: str) -> str:
        return os.path.join(self._top, name[:2], name)


def _entries_in(directory: str) -> list[tuple[float, int, str]]:
    found = []
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            with suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                if not entry.name.endswith(".tmp"):
                    found.append((status.st_mtime, status.st_size, entry.path))
                elif status.st_mtime < time.time() - 3600:  # left by a build that was killed
                    os.unlink(entry.path)
    return found


def _remove(paths: "Iterator[str] | list[str]") -> None:
    for path in paths:
        with suppress(OSError):
            os.unlink(path)
            os.rmdir(os.path.dirname(path))


def _read(path: str) -> bytes:
    if not os.path.isfile(path) or os.path.getsize(path) > _MAX_ENTRY:
        raise OSError(path)
    return files.read(path)


def _decode(data: bytes, name: str) -> tuple[list[Fact], Files]:
    if data[:32] != digest(data[32:]).encode():
        raise ValueError("corrupt")
    entry = json.loads(zlib.decompressobj().decompress(data[32:], _MAX_ENTRY))
    content = {file: text.encode("latin-1") for file, text in entry["files"].items()}
    if entry["key"] != name or any(part in ("", ".", "..") for file in content for part in file.split("/")):
        raise ValueError("misplaced")
    return [(str(kind), str(subject), str(value)) for kind, subject, value in entry["facts"]], content
