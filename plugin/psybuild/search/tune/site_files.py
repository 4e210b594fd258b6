"""Generates and writes a tuned site's files, never overwriting one that someone else wrote or edited."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from psybuild import files
from psybuild.build.output.steering import BuildResults
from psybuild.cache.digests import digest
from psybuild.errors import UsageError
from psybuild.search.tune.candidates import Hint
from psybuild.sites.trees import walk

_HEADER = "# Written by psybuild tune, which leaves this file alone once it is edited ({})\n"


@dataclass(frozen=True)
class Group:
    """The hints for one nest."""

    hints: tuple[Hint, ...]
    comment: str = ""


def site_files(groups: Iterable[Group], results: BuildResults, directory: str, note: str = "") -> dict[str, str]:
    """The text of each file of a tuned site in `directory`, which extends the site that the build used."""
    base = results.trees[0].site
    made = {"site.yaml": f"{note}extends: {_named(base, directory)}\n"}
    written: set[tuple[str, str, str]] = set()
    for group in groups:
        fresh = [hint for hint in group.hints if hint.key not in written]
        written.update(hint.key for hint in fresh)
        for source, scopes in _by_source_and_scope(fresh).items():
            file = results.files[source]
            name = f"{file.mode}/{source.rpartition('.')[0]}.yaml"
            if name not in made:
                included = _named(file.script or "", os.path.dirname(f"{directory}/{name}"))
                made[name] = f"- include: {included}\n"
            made[name] += "\n"
            if group.comment:
                made[name] += f"# {group.comment}\n"
            made[name] += "".join(_rules(scopes))
    return made


def _by_source_and_scope(hints: list[Hint]) -> dict[str, dict[str, dict[str, str]]]:
    """The value of each kind of hint."""
    grouped: dict[str, dict[str, dict[str, str]]] = {}
    for hint in hints:
        scopes = grouped.setdefault(hint.source, {})
        scopes.setdefault(hint.scope, {})[hint.kind] = hint.value
    return grouped


def _rules(scopes: dict[str, dict[str, str]]) -> Iterator[str]:
    for scope, hints in scopes.items():
        listed = ", ".join(f"{{{kind}: {value}}}" if value else kind for kind, value in hints.items())
        yield f"- {{at: {scope}, hints: [{listed}], optional: true}}\n"


def _named(path: str, directory: str) -> str:
    """How a site's file refers to `path`: by name for a ready-made site or its script, else relative to `directory`."""
    shipped = files.shipped("site-configs")
    if files.is_within(path, shipped) and not path.endswith(".py"):
        return os.path.relpath(path, shipped).removesuffix("/global.yaml").removesuffix("/transmute")
    relative = os.path.relpath(path, directory)
    return json.dumps(relative if "/" in relative else f"./{relative}", ensure_ascii=False)


def _signed(text: str) -> bytes:
    return (_HEADER.format(digest(os.fsencode(text))[:8]) + text).encode(errors="surrogateescape")


def _is_ours(path: str) -> bool:
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    data = files.read(path).replace(b"\r\n", b"\n")
    return data == _signed(data.partition(b"\n")[2].decode(errors="surrogateescape"))


def check_is_free(into: str) -> list[str]:
    """Returns the files of an earlier tuning in `into`. Raises if it holds any other .yaml or .py file."""
    if os.path.lexists(into) and not os.path.isdir(into):
        raise UsageError("--into names this, which is not a directory", into)
    found = [f"{into}/{prefix}{name}" for prefix, names in walk(into) for name in names] if os.path.isdir(into) else []
    parts = [path for path in found if path.endswith((".yaml", ".py"))]
    for path in parts:
        if not _is_ours(path):
            message = "psybuild did not write this, or it has been edited since; give --into another directory"
            raise UsageError(message, files.shown(path))
    return parts


def write_site(made: dict[str, str], into: str) -> None:
    earlier = check_is_free(into)
    for name, text in made.items():
        files.write_atomically(f"{into}/{name}", _signed(text))
    for path in set(earlier) - {f"{into}/{name}" for name in made}:
        os.unlink(path)
