"""Giving PSyclone the kernels and modules that it asks for, preprocessed, and only those.

Each is written to a directory of the run's own when it is first wanted, so nothing is searched or preprocessed
for nothing, and each request is an exact dependency.

A transmute run is shown modules only if it asks for one outright, by `RESOLVE_IMPORTS` or by inlining.
PSyclone's dependence analysis also looks for every callee, on the off chance, and what it finds changes clauses:
a script written for `psyclone` with no -I must keep giving the same Fortran.
"""

import os
import re
import traceback
from contextlib import suppress
from functools import cache
from types import CodeType
from typing import Any

from psyclone.psyir.nodes import Node

from psybuild import files
from psybuild.engine.hooks import features
from psybuild.engine.hooks.probing import find, patch
from psybuild.engine.hooks.searches import patch_kernel_search
from psybuild.engine.inputs import Inputs
from psybuild.engine.invocation import Fortran, Invocation, Modules
from psybuild.errors import PsybuildError
from psybuild.fortran.lexing.encoding import decode, readable
from psybuild.fortran.lexing.skim import statements_in
from psybuild.fortran.parsing.lenient import used_module
from psybuild.records.record import Message


class StartOver(BaseException):
    """The run wants modules after it was told that there are none, so it must see them from its start."""


@cache
def _speculative_lookups() -> frozenset[CodeType]:
    """The PSyclone functions that look for modules unasked: its access analysis and its writers."""
    classes = [Node]
    for each in classes:
        classes += each.__subclasses__()
    analyses = (vars(each).get("reference_accesses") for each in classes)
    return frozenset(each.__code__ for each in (*analyses, find(features.VISIT)) if hasattr(each, "__code__"))


def _may_ask(run: Invocation) -> bool:
    """Whether the script may ask for modules, judging by its text and that of the helpers that it imports."""
    texts = [files.read(run.script)] if run.script else []
    seen: set[bytes] = set()
    for text in texts:
        for name in set(re.findall(rb"(?m)^\s*(?:from|import) +([\w.]+)", text)) - seen:
            seen.add(name)
            for directory in (os.path.dirname(run.script or ""), *run.python_path):
                with suppress(OSError):
                    texts.append(files.read(f"{directory}/{name.decode().replace('.', '/')}.py"))
    return any(re.search(rb"RESOLVE_IMPORTS|Inline\w*Trans|\binline\b", text) for text in texts)


class Staging:
    def __init__(self, modules: Modules, run: Invocation, inputs: Inputs) -> None:
        self._modules = modules
        self._algorithm = run.fortran
        self._inputs = inputs
        self._directory = f"{run.stage}/modules"
        self.shown = run.show_modules
        self.must_start_over = False
        self._denied = False
        self._asked: dict[str, Fortran | None] = {}
        self.staged: dict[str, Fortran] = {}  # by path
        self.notes: list[Message] = []
        if features.KERNELS.fits():
            patch_kernel_search(lambda name, *_, **__: self._kernel(name.lower()))
        elif run.record.mode == "psykal":
            self._stage_used(run.fortran, deep=False)
        if features.MODULES.fits():
            self._stage_on_request()
        elif self.shown or _may_ask(run):
            self._stage_used(run.fortran, deep=True)

    def _stage_on_request(self) -> None:
        search = find(features.FIND_MODULE)

        def get_module_info(manager: Any, module_name: str, *more: Any, **options: Any) -> Any:
            name = module_name.lower()
            wanted = name not in self._asked and name not in manager.ignores()
            if wanted and self._may_see() and (found := self._module(name)):
                self._stage(name, found)
                manager.add_search_path(self._directory, False)
            return search(manager, module_name, *more, **options)

        patch(features.FIND_MODULE, get_module_info)

    def _stage_used(self, fortran: Fortran, deep: bool) -> None:
        """Stage every used module in advance, for PSyclone's own search to find. This is the fallback with no hook."""
        pending = [fortran]
        while pending:
            for name in filter(None, (used_module(text) for _, text in statements_in(pending.pop().text))):
                if name not in self._asked and (found := self._module(name)):
                    self._stage(name, found)
                    if deep:
                        pending.append(found)

    def seen(self) -> tuple[str, ...]:
        return tuple(sorted(os.path.basename(path)[:-4] for path in self.staged))

    def missing(self) -> set[str]:
        return {name for name, found in self._asked.items() if found is None}

    def text(self, name: str) -> str | None:
        """A module's text, for `psybuild.script.module_text`. It is not staged, so what PSyclone sees is unchanged."""
        with self._inputs.paused():
            self._inputs.note("module", name)
            try:
                found = self._modules.module(name)
            except PsybuildError:
                return None
        return readable(decode(found.text)) if found else None

    def _may_see(self) -> bool:
        if not self.shown:
            if not _speculative_lookups().isdisjoint(frame.f_code for frame, _ in traceback.walk_stack(None)):
                self._denied = True
                return False
            self.shown = True
            self.must_start_over = self._denied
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
