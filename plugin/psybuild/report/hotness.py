"""Reading the samples on each source line from `perf record`."""

import re
import shutil
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass

from psybuild.errors import PsybuildError, UsageError
from psybuild.report.resolve import Resolver
from psybuild.report.units import CompiledFile, View

PERF_REPORT = ("report", "--stdio", "-n", "--no-children", "-g", "none", "--sort", "srcline", "--full-source-path")
_ROW = re.compile(r"^\s*[\d.,]+%\s+(\d+)\s+(?:(\S.*?):(\d+)(?: \(.*\))?\s*$)?", re.MULTILINE)


@dataclass(frozen=True)
class Samples:
    total: int  # samples in the whole program, so that a loop's share is of the total run time
    lines: dict[CompiledFile, Counter[tuple[View, int]]]


def read_samples(path: str, resolver: Resolver) -> Samples:
    """Read samples from a perf.data, or from what `perf` prints for PERF_REPORT where the program ran."""
    rows = _ROW.findall(_perf_text(path))
    if not rows:
        raise UsageError(f"holds no samples; give a perf.data, or the output of 'perf {' '.join(PERF_REPORT)}'", path)
    names = {name for _, name, _ in rows if name}
    views = {name: resolver.resolve(name) for name in names}
    lines: dict[CompiledFile, Counter[tuple[View, int]]] = defaultdict(Counter)
    for count, name, line in rows:
        if len(found := views.get(name, [])) == 1:
            lines[found[0].listing][found[0], int(line)] += int(count)
    if not lines:
        raise UsageError("has no sample on a line of this build; compile it with -g, and record that program", path)
    return Samples(sum(int(count) for count, _, _ in rows), dict(lines))


def _perf_text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            start = file.read(8)
            if start not in (b"PERFILE2", b"2ELIFREP"):
                return (start + file.read()).decode("utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise UsageError(f"cannot read the samples: {error.strerror}", path) from None
    if not shutil.which("perf"):
        raise UsageError(f"perf is needed to read this; or give the output of 'perf {' '.join(PERF_REPORT)}'", path)
    command = ["perf", *PERF_REPORT, f"--input={path}"]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="surrogateescape"
    )
    if done.returncode:
        raise PsybuildError(f"perf cannot read it: {done.stderr.strip()[:400]}", path)
    return done.stdout
