"""The report's speed and size, on real records of gfortran's."""

import gzip
import json
import shutil
import tempfile
import time
from pathlib import Path

import corpus
from peers import cost

from psybuild.report.flags import remark_flags
from psybuild.report.remarks import memo
from support import BIN, psybuild, run, write

_FILES = 1000
_ROUTINE = """\
subroutine step@(n, a, b, c, t)
  integer :: n, i, j
  real(8) :: a(:, :), b(n, n), c(n, n), t
  do j = 1, n
    do i = 1, n
      a(i, j) = a(i, j) + @ * b(i, j) / (1 + c(i, j))
    end do
  end do
  do j = 1, n
    do i = 2, n
      b(i, j) = b(i - 1, j) * c(i, j) + @
    end do
  end do
  do i = 1, n
    if (c(i, 1) > t) c(i, 1) = t / b(i, 1)
  end do
  c(:, :) = c(:, :) * b(:, :)
end subroutine
"""


def measure():
    with tempfile.TemporaryDirectory(prefix="psybuild-bench-") as name:
        scratch = Path(name)
        parts = (_many_files, _long_page, _large_record)  # a child's peak memory starts at that of this process
        return ["The report", *(row for part in parts for row in part(scratch / part.__name__))]


def _build(directory, routines, level="-O3"):
    """One file that is nearly all loops, transformed and compiled in out/."""
    text = "".join(_ROUTINE.replace("@", str(number + 2)) for number in range(routines))
    write(directory, {"src/part0.F90": f"module a\ncontains\n{text}end module\n"})
    write(directory, {"site/transmute/global.py": corpus.PHYSICS_SCRIPT})
    words = ("build", "--source", "src", "--site", "site", "--out", "out", "--fc", "gfortran", "--verify", "off")
    psybuild(*words, cwd=directory, env={"PSYBUILD_CACHE_DIR": str(directory / "cache")})
    run("gfortran", level, "-fopenmp", *remark_flags("gnu"), "-c", "part0.f90", cwd=directory / "out")
    return directory / "out", text.count("\n")


def _cpu(action, before=lambda: None):
    spent = []
    for _ in range(5):
        before()
        started = time.process_time()
        action()
        spent.append(time.process_time() - started)
    return min(spent)


def _large_record(directory):
    out, _ = _build(directory, 8)
    (record,) = memo.records_in(str(out), [path.name for path in out.iterdir()])
    unpacked = directory / "record.json"
    unpacked.write_bytes(gzip.decompress(Path(record.path).read_bytes()))

    def load():
        with unpacked.open() as file:
            json.load(file)

    def condense():
        memo.condensed(record, str(directory))

    bare = _cpu(load)
    first, again = _cpu(condense, lambda: shutil.rmtree(directory / ".psybuild", ignore_errors=True)), _cpu(condense)
    return [
        f"  a record of {unpacked.stat().st_size / 1e6:.0f} MB: {first:.2f} CPU s, {first / bare:.2f}x a bare json.load"
        f" (limit: 2x); {again:.3f} s once remembered",
    ]


def _long_page(directory):
    out, lines = _build(directory, 56)
    spent = cost(
        [BIN / "psybuild", "report", out, "--format", "html"], {"PSYBUILD_CACHE_DIR": str(directory / "cache")}
    )
    page = next(out.glob("psybuild-report/files/*.html")).stat().st_size
    size = len(gzip.decompress(next(out.glob("*.gz")).read_bytes()))
    return [
        f"  the page of a file of {lines} lines, a third of them loops: {page / 1e6:.2f} MB (limit: 1 MB)",
        f"    with its record of {size / 1e6:.0f} MB, that took {spent.megabytes:.0f} MB of memory",
    ]


def _many_files(directory):
    """One built file is copied under many names: compiling them all would take far longer than the report."""
    out, _ = _build(directory, 2, "-O2")
    summary = json.loads((out / "psybuild.json").read_text())
    built = {path: path.read_bytes() for top in (directory / "src", out) for path in top.glob("part0*")}
    for number in range(1, _FILES):
        name = f"part{number}"
        for path, data in sorted(built.items(), key=lambda each: each[0].suffix == ".gz"):  # a record comes last
            data = (gzip.decompress(data) if path.suffix == ".gz" else data).replace(b"part0", name.encode())
            copy = path.with_name(path.name.replace("part0", name))
            copy.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
        summary["files"].append(json.loads(json.dumps(summary["files"][0]).replace("part0", name)))
    (out / "psybuild.json").write_text(json.dumps(summary))
    shutil.rmtree(out / ".psybuild")  # no pass without the script, which is a build and no part of this
    stored = directory / "report.json"
    cases = {
        "JSON, the first time": ("report", out, "--format", "json", "-o", stored),
        "HTML": ("report", out, "--format", "html"),
        "the gate": ("diff", stored, out),
    }
    spent = {name: cost([BIN / "psybuild", *words]) for name, words in cases.items()}
    report = json.loads(stored.read_text())
    if any(each.status for each in spent.values()) or sum(file["remarks"] for file in report["files"]) != _FILES:
        raise SystemExit(f"the report failed or left files out: {report['notices'][:3]}")
    return [
        f"  {_FILES} files with {sum(len(file['loops']) for file in report['files'])} loops (limit: 1000 MB)",
        *(f"    {name:24}{each.cpu:8.1f} CPU s{each.megabytes:8.0f} MB" for name, each in spent.items()),
    ]
