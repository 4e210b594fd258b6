"""Observing PSyclone's own searches for kernels and modules, where psybuild does not supply them."""

import os
from typing import Any

from fparser.common.readfortran import FortranReaderBase
from psyclone import generator
from psyclone.parse import ModuleManager, kernel

from psybuild.cache import searches
from psybuild.cache.places import Places
from psybuild.engine.inputs import Inputs


def stop_idle_searches() -> None:
    """For each `use` in a kernel, fparser reads every file in the working directory to find that module.

    PSyclone never looks at what it finds, and every algorithm would depend on a directory that builds write to.
    """
    FortranReaderBase.find_module_source_file = lambda *_: None


def watch_searches(inputs: Inputs, places: Places) -> None:
    find_kernel, find_module = kernel.get_kernel_filepath, ModuleManager.get_module_info
    add_path = ModuleManager.add_search_path
    searched: list[tuple[str, bool]] = []

    def portable(directory: Any) -> str:
        inputs.path("exists", directory)
        return places.portable(os.path.abspath(directory))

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
    def get_module_info(manager: Any, module_name: str) -> Any:
        inputs.note("search", searches.subject("module", module_name, searched))
        found = find_module(manager, module_name)
        if found:
            inputs.path("file", found.filename)
        return found

    kernel.get_kernel_filepath = generator.get_kernel_filepath = get_kernel_filepath
    ModuleManager.add_search_path, ModuleManager.get_module_info = add_search_path, get_module_info
