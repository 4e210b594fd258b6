"""Removing PSyclone's repeated work. Every patch that is there for speed alone is in this package.

A patch must never change the output. Each one restates or remembers a function of PSyclone's or fparser's, so
they are on only when the files that they touch are exactly those of a tested release. To add a release, read the
changes to those files, add its digest, and run the test that compares on and off over all installed examples.
"""

import gc
import importlib
import os
from functools import cache
from typing import Any

import fparser
import psyclone

from psybuild import files
from psybuild.cache.digests import digest

_TOUCHED = {
    psyclone: (
        "core/symbolic_maths.py",
        "expression.py",
        "parse/algorithm.py",
        "parse/kernel.py",
        "psyGen.py",
        "psyir/frontend/fparser2.py",
        "psyir/nodes/call.py",
        "psyir/nodes/data_sharing_attribute_mixin.py",
        "psyir/nodes/node.py",
        "psyir/symbols/symbol_table.py",
    ),
    fparser: ("api.py", "common/base_classes.py", "common/readfortran.py", "two/parser.py", "two/utils.py"),
}
_TESTED = {
    "1d37dded5e9dcfa4e3e51c6ced3add8b": "PSyclone 3.3.1 with fparser 0.2.4",
    "3c2acb86456edab8b2d69e837a0c634f": "PSyclone 3.4.0 with fparser 0.2.5",
}


def fingerprint() -> str:
    paths = (os.path.join(package.__path__[0], name) for package, names in _TOUCHED.items() for name in names)
    return digest(b"".join(files.read(path) for path in paths if os.path.exists(path)))


def prepare(mode: str) -> list[str]:
    """Install the patches, in the parent process. Returns a notice if they are not for this release."""
    if not is_on():
        tested = " and for ".join(_TESTED.values())
        return [f"acceleration is off, so files take longer: it is for {tested}, as they were released"]
    if mode == "psykal":
        _part("kernels").share_built_ins()
    return []


@cache
def is_on() -> bool:
    if fingerprint() not in _TESTED:
        return False
    for name in ("grammar", "kernels", "sources", "psyir", "walks"):
        _part(name).install()
    return True


def enter(directory: str | None) -> None:
    """Set up acceleration in a child. `directory` is where parses are kept between files and runs."""
    if is_on():
        _part("parses").directory = directory
    gc.set_threshold(200_000, 20, 100)  # with no collector at all, peak memory doubles


def _part(name: str) -> Any:
    """Import a patch module. Call only once the release is known, as each uses private names when it loads."""
    return importlib.import_module(f"{__name__}.{name}")
