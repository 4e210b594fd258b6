"""Each compiler record is condensed once, and the result is kept in the build directory."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass

from psybuild import __version__, files
from psybuild.records import codec
from psybuild.report.remarks import cray, intel, nvidia
from psybuild.report.remarks.remark import Condensed, UnreadableRecord

GCC_SUFFIX = ".opt-record.json.gz"
_LLVM_NAME = re.compile(r"\.opt\.(?:ld\.)?yaml(?:\.thin\.\d+\.yaml)?$")
_DUMP_NAME = re.compile(r"(.*)\.\d+t\.vect")
_MEMOS = ".psybuild/remarks"
_FORMAT = 1


@dataclass(frozen=True)
class RecordFile:
    path: str
    dump: str | None = None  # GCC's vectoriser dump


@dataclass(frozen=True)
class _Memo:
    stamp: str
    condensed: Condensed


def records_in(directory: str, names: list[str]) -> list[RecordFile]:
    dumps: dict[str, list[str]] = {}
    for dump in filter(None, map(_DUMP_NAME.fullmatch, names)):
        dumps.setdefault(dump[1] + GCC_SUFFIX, []).append(os.path.join(directory, dump[0]))
    # ifx may write the same remarks in two forms.
    repeats = {name.removesuffix(intel.SUFFIX) + ".opt.yaml" for name in names if name.endswith(intel.SUFFIX)}
    return [
        RecordFile(os.path.join(directory, name), max(dumps.get(name, ()), key=modified, default=None))
        for name in sorted(names)
        if name.endswith((GCC_SUFFIX, intel.SUFFIX, nvidia.SUFFIX))
        or (_LLVM_NAME.search(name) and name not in repeats)
        or (name.endswith(cray.SUFFIX) and cray.is_listing(os.path.join(directory, name)))
    ]


def modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def condensed(record: RecordFile, build: str, by_intel: bool = False) -> Condensed:
    """Condense a compiler record, or load the cached result.

    `by_intel` says that a YAML record is from ifx, which its content does not show.
    """
    try:
        states = [os.stat(path) for path in (record.path, record.dump) if path]
        stamp = repr(
            [
                _FORMAT,
                __version__,
                by_intel,
                *((state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states),
            ]
        )
        name = hashlib.sha256(os.fsencode(os.path.relpath(record.path, build))).hexdigest()[:24]
        path = f"{build}/{_MEMOS}/{name}.json"
        with suppress(OSError, ValueError):
            if (memo := codec.loads(_Memo, files.read(path))).stamp == stamp:
                return memo.condensed
        result = _read(record, by_intel)
    except OSError as error:
        raise UnreadableRecord(f"cannot be read: {error.strerror}") from None
    with suppress(OSError):  # someone else's build may be read-only
        files.write_atomically(path, codec.dumps(_Memo(stamp, result)))
    return result


def _read(record: RecordFile, by_intel: bool) -> Condensed:
    if record.path.endswith(GCC_SUFFIX):
        from psybuild.report.remarks import gcc

        return gcc.condense(files.read(record.path), files.read(record.dump) if record.dump else None)
    for vendor in (intel, cray, nvidia):
        if record.path.endswith(vendor.SUFFIX):
            found: Condensed = vendor.condense(files.read(record.path))
            return found
    from psybuild.report.remarks import intel_yaml, llvm

    return (intel_yaml.condense if by_intel else llvm.condense)(files.read(record.path))
