"""A static site: an index, and a page for each file with something to show."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache

import jinja2

from psybuild import files
from psybuild.errors import UsageError, counted
from psybuild.report import traffic, wording
from psybuild.report.formats.page import page
from psybuild.report.model import File, Loop, Report
from psybuild.report.remarks.causes import explain
from psybuild.report.selection import kinds_of, tally
from psybuild.report.sources import Sources

_OURS = b"<!doctype html>\n<meta charset=utf-8>\n<meta name=generator content=psybuild>"
# The classes of the charts and badges, in the order drawn: label and colour.
THREADING = {
    "threaded": ("threaded", "good"),
    "offloaded": ("offloaded", "device"),
    "orphaned": ("threaded by a caller", "other"),
    "inside": ("inside a parallel loop", "pale"),
    "ignored": ("directive ignored", "bad"),
    "refused": ("refused", "warn"),
    "serial": ("serial", "plain"),
}
VECTORISATION = {
    "vectorised": ("vectorised", "good"),
    "library-call": ("library call", "other"),
    "unrolled": ("unrolled", "pale"),
    "missed": ("not vectorised", "warn"),
    "off": ("vectoriser off", "bad"),
    "outer": ("outer loop", "plain"),
    "silent": ("no remark", "faint"),
    "unknown": ("unknown", "faint"),
}


def threading_class(loop: Loop) -> str:
    if loop.parallel.state != "serial":
        return loop.parallel.state
    return "refused" if loop.script == "refused" else "inside" if loop.parallel.inside else "serial"


def write(report: Report, sources: Sources, path: str, plain_pass: Callable[[str], str]) -> str:
    """`path` is a directory, or the name of the index. Gives the index."""
    is_index = path.lower().endswith((".html", ".htm")) and not os.path.isdir(path)
    if not is_index and os.path.isfile(path):
        raise UsageError("this is a file; for html, give a directory or a name that ends in .html", path)
    index = os.path.abspath(path if is_index else os.path.join(path, "index.html"))
    if not is_index and os.path.isfile(index) and not files.read(index).startswith(_OURS):
        raise UsageError("psybuild did not write this page, and would replace it; give another directory", index)
    folder = f"{os.path.splitext(os.path.basename(index))[0]}_files" if is_index else "files"
    directory = os.path.join(os.path.dirname(index), folder)
    shown = [file for file in report.files if file.loops or file.findings or file.mode in ("transmute", "psykal")]
    pages = {id(file): _page_name(file) for file in shown}
    environment = _environment()
    by_source = {file.source: pages[id(file)] for file in shown}
    plain_of = cache(plain_pass)
    for file in shown:
        out = sources.unit(file).out
        content = page(file, sources, plain_of(out) if file.script and out and file.readable else None)
        text = environment.get_template("file.html").render(
            file=file,
            page=content,
            routines=traffic.of_routines(Report(0, "", files=(file,))),
            index=f"../{os.path.basename(index)}",
            pages=by_source,
            complete=report.complete,
        )
        files.write_if_changed(os.path.join(directory, pages[id(file)]), text.encode(errors="replace"))
    _remove_others(directory, set(pages.values()))
    loops = report.hottest_first()
    numbers = {id(loop): number for file in shown for number, loop in enumerate(file.loops)}
    causes = Counter(loop.vector.cause for _, loop in loops if loop.vector.state == "missed")
    text = environment.get_template("index.html").render(
        report=report,
        rows=[(file, loop, f"{pages[id(file)]}#loop{numbers[id(loop)]}") for file, loop in loops],
        shown=[(file, pages[id(file)], tally(Report(0, "", files=(file,)))) for file in shown],
        folder=folder,
        passes=traffic.of_passes(report),
        pages=by_source,
        counts=tally(report),
        threading=Counter(threading_class(loop) for _, loop in loops),
        vectorisation=Counter(loop.vector.state for _, loop in loops),
        causes=[(cause, explain(cause, "", "another reason"), count) for cause, count in causes.most_common(5)],
        heat=next((loop.hotness.basis for _, loop in loops if loop.hotness), ""),
    )
    files.write_if_changed(index, text.encode(errors="replace"))
    return index


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("psybuild.report.formats"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(
        wording=wording,
        plural=counted,
        describe=traffic.describe,
        kinds_of=kinds_of,
        threading_class=threading_class,
        THREADING=THREADING,
        VECTORISATION=VECTORISATION,
    )
    return environment


def _page_name(file: File) -> str:
    unique = hashlib.sha256(repr((file.target, file.source, file.mode)).encode()).hexdigest()[:6]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', os.path.basename(file.source))[:100]}-{unique}.html"


def _remove_others(directory: str, kept: set[str]) -> None:
    """Only pages that an earlier report wrote."""
    with suppress(OSError):
        for name in set(os.listdir(directory)) - kept:
            if re.search(r"-[0-9a-f]{6}\.html$", name) and files.read(f"{directory}/{name}").startswith(_OURS):
                os.unlink(f"{directory}/{name}")
