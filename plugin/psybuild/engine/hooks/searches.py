"""Observing PSyclone's own searches for kernels and modules, where psybuild does not supply them."""

import os
import sys
from collections.abc import Callable
from typing import Any

from psybuild import files
from psybuild.cache import searches
from psybuild.cache.places import Places
from psybuild.engine.hooks import features
from psybuild.engine.hooks.probing import find, patch
from psybuild.engine.inputs import Inputs


def stop_idle_searches() -> None:
    """Disable fparser's search for each module that a kernel uses, which reads every file in the working directory.

    PSyclone never looks at what it finds, and every algorithm would depend on a directory that builds write to.
    """
    if features.IDLE_READS.fits():
        patch(features.FIND_USED, lambda *_: None)


def hide_config_search(inputs: Inputs) -> None:
    """Keep PSyclone's search for its configuration out of the facts: the file that it finds is already in the key."""
    if features.IDLE_READS.fits():
        patch(features.FIND_CONFIG, inputs.paused()(find(features.FIND_CONFIG)))


def patch_kernel_search(search: Callable[..., Any]) -> None:
    """Replace `get_kernel_filepath` in every PSyclone module that has imported it."""
    original = find(features.FIND_KERNEL)
    name = "get_kernel_filepath"
    for module in [module for known, module in sys.modules.items() if known.startswith("psyclone.")]:
        if vars(module).get(name) is original:
            setattr(module, name, search)


def watch_searches(inputs: Inputs, places: Places) -> None:
    """Record each kernel or module search as a fact. An unhooked search is still seen, as its listings and reads."""
    searched: list[tuple[str, bool]] = []

    def portable(directory: Any) -> str:
        inputs.path("exists", directory)
        return places.portable(files.absolute(os.fspath(directory)))

    @inputs.paused()
    def get_kernel_filepath(name: str, paths: list[str], algorithm: str) -> Any:
        where = [(portable(path), True) for path in paths] or [(portable(os.path.dirname(algorithm) or "."), False)]
        inputs.note("search", searches.subject("kernel", name, where))
        return find_kernel(name, paths, algorithm)

    @inputs.paused()
    def add_search_path(manager: Any, directories: Any, recursive: bool = True) -> None:
        add_path(manager, directories, recursive)
        given = directories if isinstance(directories, list) else [directories]
        searched.extend((portable(directory), recursive) for directory in given)

    @inputs.paused()
    def get_module_info(manager: Any, module_name: str, *more: Any, **options: Any) -> Any:
        inputs.note("search", searches.subject("module", module_name, searched))
        found = find_module(manager, module_name, *more, **options)
        if found:
            inputs.path("file", found.filename)
        return found

    if features.KERNELS.fits():
        find_kernel = find(features.FIND_KERNEL)
        patch_kernel_search(get_kernel_filepath)
    if features.MODULES.fits():
        add_path = find(features.ADD_PATH)
        find_module = find(features.FIND_MODULE)
        patch(features.ADD_PATH, add_search_path)
        patch(features.FIND_MODULE, get_module_info)
