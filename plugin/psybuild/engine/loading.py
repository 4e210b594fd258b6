"""Importing PSyclone once, in the parent, for every child to share. None of its state is touched."""

import gc
import importlib
import os
import pkgutil
from contextlib import suppress
from functools import cache

from psybuild.errors import UsageError

_NOT_NEEDED = (".tests", "treesitter", ".psyad", "kernel_tools")


def is_accelerated() -> bool:
    return not os.environ.get("PSYBUILD_NO_ACCELERATE")


@cache
def prepare(mode: str, accelerate: bool, forking: bool = True) -> None:
    gc.disable()  # nothing that is imported becomes garbage
    try:
        _import_psyclone(forking)
        if mode == "psyad":
            importlib.import_module("psyclone.psyad.main")
        if accelerate:
            importlib.import_module("psybuild.engine.accelerate").prepare(mode if forking else "")
    finally:
        gc.freeze()
        gc.enable()


@cache
def _import_psyclone(whole: bool) -> None:
    import psyclone
    from psyclone.version import __VERSION__

    if tuple(int(part) for part in __VERSION__.split(".")[:2]) < (3, 3):
        raise UsageError(f"PSyclone {__VERSION__} is installed, and psybuild needs 3.3 or later")
    importlib.import_module("psybuild.engine.run")
    for module in pkgutil.walk_packages(psyclone.__path__, "psyclone.") if whole else ():
        if not any(part in module.name for part in _NOT_NEEDED):
            with suppress(ImportError):
                importlib.import_module(module.name)
    importlib.import_module("psybuild.engine.transformations").watch_transformations()
    importlib.import_module("psybuild.engine.searches").stop_idle_searches()
