"""Writing the pages: a front page, and one for each file with something to show."""

import base64
import gzip
import hashlib
import os
import re
from contextlib import suppress

import jinja2
from markupsafe import Markup

from psybuild import files
from psybuild.errors import UsageError, counted
from psybuild.report import kinds, traffic, wording
from psybuild.report.formats.html import badges, front
from psybuild.report.formats.html.changes import Comparer, NoScriptPass
from psybuild.report.formats.html.links import Links
from psybuild.report.formats.html.page import page
from psybuild.report.model import Report
from psybuild.report.sources import Sources

# Up to so many loops, each page stands alone. Beyond, pages share their style and script and compress their tables.
MOST_UNPACKED = 1000
_SIGNATURES = (b"<!doctype html>\n<meta charset=utf-8>\n<meta name=generator content=psybuild>", b"/* psybuild */")
_SHARED = {"report.css": ("report.css",), "file.js": ("unpack.js", "colour.js", "file.js")}


def write(
    report: Report,
    sources: Sources,
    path: str,
    no_script_pass: NoScriptPass,
    compare_all: bool = False,
) -> str:
    """Write the HTML report and return the front page's path. `path` is a directory, or the front page's name."""
    index, folder = _destination(path)
    directory = os.path.join(os.path.dirname(index), folder)
    links = Links(report)
    is_packed = sum(len(file.loops) for file in report.files) > MOST_UNPACKED
    environment = _environment(is_packed)
    environment.globals.update(report=report, links=links, folder=folder)
    shared = _write_shared(environment, directory) if is_packed else {}
    comparer = Comparer(links.files, sources, no_script_pass, compare_all)
    for file in links.files:
        text = environment.get_template("file.html").render(
            file=file,
            page=page(file, sources, comparer),
            routines=traffic.of_routines(Report(0, "", files=(file,))),
            index=f"../{os.path.basename(index)}",
            shared=shared,
        )
        files.write_if_changed(os.path.join(directory, links.to(file)), text.encode(errors="replace"))
    _remove_stale_pages(directory, {*map(links.to, links.files), *shared.values()})
    rendered = [
        Markup(environment.get_template(f"sections/{each.template}").render(each.values))
        for each in front.sections(report, sources)
    ]
    lists = front.lists(report, sources, links)
    text = environment.get_template("index.html").render(lists, sections=rendered, shared={})
    files.write_if_changed(index, text.encode(errors="replace"))
    return index


def _destination(path: str) -> tuple[str, str]:
    """The front page, and the name of the folder beside it that has the other pages."""
    if path.lower().endswith((".html", ".htm")) and not os.path.isdir(path):
        return os.path.abspath(path), f"{os.path.splitext(os.path.basename(path))[0]}_files"
    if os.path.isfile(path):
        raise UsageError("this is a file; for html, give a directory or a name that ends in .html", path)
    index = os.path.abspath(os.path.join(path, "index.html"))
    if os.path.isfile(index) and not files.read(index).startswith(_SIGNATURES):
        raise UsageError("psybuild did not write this page, and would replace it; give another directory", index)
    return index, "files"


def _environment(is_packed: bool) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("psybuild.report.formats.html"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
        auto_reload=False,
    )
    environment.globals.update(wording=wording, kinds=kinds, badges=badges, plural=counted, describe=traffic.describe)
    environment.policies["json.dumps_kwargs"] = {}  # keeps the order of keys
    environment.filters["packed"] = _packed if is_packed else Markup
    return environment


def _packed(markup: str) -> Markup:
    """Gzip and base64-encode markup, for unpack.js to expand in the browser."""
    data = gzip.compress(markup.encode(errors="replace"), compresslevel=5, mtime=0)
    return Markup(f"<template class=packed>{base64.b64encode(data).decode()}</template>")


def _write_shared(environment: jinja2.Environment, directory: str) -> dict[str, str]:
    """Write the shared style sheet and script, and return their file names.

    Each name has a digest of the content, so that no other file is overwritten and no browser uses a stale copy.
    """
    names = {}
    for name, parts in _SHARED.items():
        data = b"\n".join([_SIGNATURES[1], *(environment.get_template(part).render().encode() for part in parts)])
        names[name] = name.replace(".", f"-{hashlib.sha256(data).hexdigest()[:6]}.")
        files.write_if_changed(os.path.join(directory, names[name]), data)
    return names


def _remove_stale_pages(directory: str, kept: set[str]) -> None:
    """Delete the files that an earlier report wrote and that are not in `kept`."""
    with suppress(OSError):
        for name in set(os.listdir(directory)) - kept:
            path = f"{directory}/{name}"
            if re.search(r"-[0-9a-f]{6}\.(html|css|js)$", name) and files.read(path).startswith(_SIGNATURES):
                os.unlink(path)
