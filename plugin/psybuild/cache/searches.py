"""What PSyclone's own search of its -d and -I directories would find, as a fact.

Those are build directories, whose listings change with every object file. Only the files that could win count.
"""

import json
import os
import re
from difflib import SequenceMatcher
from functools import cache

from psybuild import files
from psybuild.cache.digests import ABSENT, digest_of
from psybuild.cache.facts import World

_SIMILAR = 0.7  # PSyclone opens only files whose names are more like the module's than this
_FORTRAN = re.compile(r"\.[fx](90|95|03)$", re.IGNORECASE)


def subject(what: str, name: str, directories: list[tuple[str, bool]]) -> str:
    """A search as a fact's subject. `what` is "kernel" or "module"; each portable directory has a recursion flag."""
    return json.dumps([what, name.lower(), directories])


def value(world: World, about: str) -> str:
    paths = found(world, about)
    return digest_of([(world.places.portable(path), world.look("file", path)) for path in paths]) if paths else ABSENT


def found(world: World, about: str) -> list[str]:
    what, name, directories = json.loads(about)
    paths = [path for directory, deep in directories for path in _files(world.places.actual(directory), deep)]
    if what == "kernel":
        return [path for path in paths if os.path.basename(path).lower() == f"{name}.f90"]
    matcher = SequenceMatcher(None, "", name)
    return [path for path in paths if _is_similar(path, matcher) and _defines(path, name)]


@cache
def _files(directory: str, deep: bool) -> list[str]:
    found = []
    for parent, inner, names in os.walk(os.path.abspath(directory)):
        found += [f"{parent}/{name}" for name in names if _FORTRAN.search(name)]
        inner[:] = inner * deep
    return found


def _is_similar(path: str, matcher: "SequenceMatcher[str]") -> bool:
    matcher.set_seq1(os.path.basename(path)[:-4].replace(".psycloned", ""))
    return matcher.real_quick_ratio() > _SIMILAR and matcher.quick_ratio() > _SIMILAR


def _defines(path: str, name: str) -> bool:
    definition = rb"(?im)^\s*module\s+%s\s*$" % re.escape(name.encode())
    return os.path.isfile(path) and re.search(definition, files.read(path)) is not None
