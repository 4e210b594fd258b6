"""Giving PSyclone the kernels and modules that it asks for, preprocessed, and only those.

Each is written to a directory of the run's own when it is first wanted, so nothing is searched or preprocessed
for nothing, and each request is an exact dependency.

A transmute run is shown modules only if it asks for one outright, by `RESOLVE_IMPORTS` or by inlining.
PSyclone's dependence analysis also looks for every callee, on the off chance, and what it finds changes clauses:
a script written for `psyclone` with no -I must keep giving the same Fortran.
"""

import os
import traceback
from typing import Any

from psyclone import generator
from psyclone.parse import ModuleManager, kernel

from psybuild import files
from psybuild.engine.inputs import Inputs
from psybuild.engine.invocation import Fortran, Invocation, Modules
from psybuild.errors import PsybuildError
from psybuild.fortran.lenient import used_module
from psybuild.fortran.skim import statements_in
from psybuild.records.record import Message


class StartOver(BaseException):
    """The run wants modules after it was told that there are none, so it must see them from its start."""


class Staging:
    def __init__(self, modules: Modules, run: Invocation, inputs: Inputs) -> None:
        self._modules, self._algorithm, self._inputs = modules, run.fortran, inputs
        self._directory = directory = f"{run.stage}/modules"
        self.shown = run.show_modules
        self.must_start_over = False
        self._denied = False
        self._asked: dict[str, Fortran | None] = {}
        self.staged: dict[str, Fortran] = {}  # by path
        self.notes: list[Message] = []
        search = ModuleManager.get_module_info

        def get_module_info(manager: Any, module_name: str) -> Any:
            name = module_name.lower()
            wanted = name not in self._asked and name not in manager.ignores()
            if wanted and self._may_see() and (found := self._module(name)):
                self._stage(name, found)
                manager.add_search_path(directory, recursive=False)
            return search(manager, module_name)

        ModuleManager.get_module_info = get_module_info
        kernel.get_kernel_filepath = generator.get_kernel_filepath = lambda name, *_: self._kernel(name.lower())

    def seen(self) -> tuple[str, ...]:
        return tuple(sorted(os.path.basename(path)[:-4] for path in self.staged))

    def missing(self) -> set[str]:
        return {name for name, found in self._asked.items() if found is None}

    def text(self, name: str) -> str | None:
        """For `psybuild.script.module_text`, which must not change what PSyclone can see."""
        with self._inputs.paused():
            self._inputs.note("module", name)
            try:
                found = self._modules.module(name)
            except PsybuildError:
                return None
        return found.text.decode(errors="replace") if found else None

    def _may_see(self) -> bool:
        if not self.shown:
            callers = {frame.f_code.co_name for frame, _ in traceback.walk_stack(None)}
            if callers & {"reference_accesses", "_visit"}:
                self._denied = True
                return False
            self.shown, self.must_start_over = True, self._denied
        if self.must_start_over:
            raise StartOver
        return True

    def _module(self, name: str) -> Fortran | None:
        with self._inputs.paused():
            self._inputs.note("module", name)
            try:
                self._asked[name] = self._modules.module(name)
            except PsybuildError as error:
                self._asked[name] = None
                self.notes.append(Message("warning", f"PSyclone cannot read the module {name}: {error.message}"))
        return self._asked[name]

    def _kernel(self, name: str) -> str:
        with self._inputs.paused():
            self._inputs.note("kernel", name)
            try:
                return self._stage(name, self._modules.kernel(name))
            except PsybuildError as error:
                if error.file:
                    raise
                uses = (line for line, text in statements_in(self._algorithm.text) if used_module(text) == name)
                raise self._algorithm.error(error.message, next(uses, None)) from None

    def _stage(self, name: str, fortran: Fortran) -> str:
        path = os.path.join(self._directory, f"{name}.f90")
        if path not in self.staged:
            with self._inputs.paused():
                files.write_atomically(path, fortran.text)
            self.staged[path] = fortran
        return path
