"""Importing PSyclone once, in the parent, for every child to share. None of its state is touched."""

import gc
import importlib
import os
import pkgutil
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from psybuild.errors import PsybuildError, UsageError

_NOT_NEEDED = (".tests", "treesitter", ".psyad", "kernel_tools")


def is_accelerated() -> bool:
    return not os.environ.get("PSYBUILD_NO_ACCELERATE")


@cache
def prepare(mode: str, accelerate: bool, forking: bool = True) -> tuple[str, ...]:
    """Import PSyclone, and return a notice if it will run unaccelerated. Records list any other lost feature."""
    gc.disable()  # nothing that is imported becomes garbage
    try:
        _import_psyclone(forking)
        if mode == "psyad":
            importlib.import_module("psyclone.psyad.main")
        if not accelerate:
            return ("acceleration is off, as --no-accelerate or $PSYBUILD_NO_ACCELERATE asks",) if forking else ()
        return tuple(importlib.import_module("psybuild.engine.accelerate").prepare(mode if forking else ""))
    finally:
        gc.freeze()
        gc.enable()


def plan_runner() -> Callable[..., None]:
    """The function that applies hints to the PSyIR. Hints must not be dropped, so an unfit PSyclone is an error."""
    from psybuild.engine.hooks.features import HINTS

    if HINTS.fits():
        with HINTS.guarded():
            from psybuild.engine.lowering.plan import run_plan

            return run_plan
    raise PsybuildError(f"{HINTS.notice()}; upgrade psybuild, or install an earlier PSyclone")


@cache
def _import_psyclone(whole: bool) -> None:
    import psyclone
    from psyclone.version import __VERSION__

    if tuple(map(int, re.findall(r"\d+", __VERSION__)[:2])) < (3, 3):
        raise UsageError(f"PSyclone {__VERSION__} is installed, and psybuild needs 3.3 or later")
    try:
        importlib.import_module("psybuild.engine.command")
    except ImportError as error:  # its command, or a class as basic as `Loop`, is missing
        raise UsageError(f"PSyclone {__VERSION__} cannot be loaded: {error.msg}") from None
    for module in pkgutil.walk_packages(psyclone.__path__, "psyclone.", lambda name: None) if whole else ():
        if not any(part in module.name for part in _NOT_NEEDED):
            with suppress(Exception):  # a run that needs it will say why
                importlib.import_module(module.name)
    importlib.import_module("psybuild.engine.hooks.features").probe()
    importlib.import_module("psybuild.engine.hooks.transformations").watch_transformations()
    importlib.import_module("psybuild.engine.hooks.searches").stop_idle_searches()
