"""The build's Fortran by module name, for PSyclone and the verifier to read."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from psybuild import files
from psybuild.build.planning.plan import Plan
from psybuild.build.planning.sources import Source, is_fortran, under
from psybuild.build.workspace.encoding import decodable
from psybuild.build.workspace.state import State
from psybuild.build.workspace.texts import Texts
from psybuild.cache.digests import ABSENT, Digests, digest_of
from psybuild.engine.invocation import Fortran
from psybuild.errors import PsybuildError, did_you_mean
from psybuild.fortran.lexing.encoding import decode
from psybuild.toolchain.flags import ALGORITHM_SUFFIX


class Library:
    def __init__(self, plan: Plan, state: State, digests: Digests, texts: Texts) -> None:
        self._plan = plan
        self._state = state
        self._digests = digests
        self._texts = texts
        self._search = plan.flags_for(Source("", "", "")).search
        self.scanned: dict[
            str, list[str]
        ] = {}  # a file's digest and form -> what it defines, as `module name` and the like

    @cached_property
    def sources(self) -> list[Source]:
        """Every source that can be searched: the build's own, its adjoints, then those in the -d and -I directories."""
        plan = self._plan
        found = list(plan.sources)
        found += [Source(f"{plan.out}/{j.base}.f90", plan.out, f"{j.base}.f90") for j in plan.jobs if j.mode == "psyad"]
        for tree in (tree for given in plan.arguments() for tree in given.trees):
            found += under(tree, plan.out, listed=False)
        for directory in self._search:
            if os.path.isdir(directory) and not files.is_within(directory, plan.out):
                # Meson searches its build directory, where the generated files lie under flat names.
                names = sorted(n for n in os.listdir(directory) if is_fortran(n) and not n.startswith("psybuild-"))
                found += [Source(f"{directory}/{name}", directory, name, (), False) for name in names]
        return list({source.path: source for source in reversed(found)}.values())[::-1]

    def kernel(self, name: str) -> Fortran:
        source = self.find_kernel(name)
        return decodable(self._texts.fortran(source), self._texts.text(source).fixed)

    def module(self, name: str) -> Fortran | None:
        source = self.find_module(name)
        if source is None:
            return None
        fortran = self._texts.fortran(source)
        with suppress(PsybuildError):  # PSyclone reads a module's declarations, whatever its strings hold
            return decodable(fortran, self._texts.text(source).fixed)
        return fortran

    def find_kernel(self, name: str) -> Source:
        named = [each for each in self._by_stem.get(name, ()) if not each.name.lower().endswith(ALGORITHM_SUFFIX)]
        source = self._best(name, named or self._defining.get(f"module {name}", []), lambda source: not source.listed)
        if source is None:
            advice = f"; add the directory that holds it as a source root{did_you_mean(name, self._by_stem, 0.8)}"
            raise PsybuildError(f"cannot find the kernel module '{name}'{advice}")
        return source

    def find_module(self, name: str) -> Source | None:
        def rank(source: Source) -> tuple[object, ...]:
            directory = os.path.dirname(source.path)
            roots = self._plan.roots
            searched = self._search.index(directory) if directory in self._search else len(self._search)
            return not source.listed, searched, roots.index(source.root) if source.root in roots else len(roots)

        named = [source for source in self._by_stem.get(name, ()) if f"module {name}" in self._defined_in(source)]
        return self._best(name, named or self._defining.get(f"module {name}", []), rank)

    def find_definition(self, what: str) -> Source | None:
        """The source that defines `what`, such as "module name".

        Only a compiled file can define an external procedure, since nothing but the linker resolves its name.
        In a library none does, as the program may bring its own, which the linker prefers.
        """
        kind, _, name = what.partition(" ")
        if kind == "module":
            source = self.find_module(name)
            is_idle_stub = name in ("mpi", "mpi_f08") and source is not None and not self._is_compiled(source)
            return None if is_idle_stub else source
        if kind == "external" and self._plan.request.is_library:
            return None
        candidates = [each for each in self._defining.get(what, []) if kind != "external" or self._is_compiled(each)]
        return self._best(name, candidates, lambda source: not source.listed, kind)

    @cached_property
    def compiled(self) -> list[Source]:
        """The sources compiled by this build or by the targets that it links."""
        return list(filter(self._is_compiled, self._plan.sources))

    def _is_compiled(self, source: Source) -> bool:
        return source.listed or source.path in (self._plan.request.compiled or ())

    def kernels_named_in(self, algorithm: Source) -> tuple[str, ...]:
        """The build's modules that an algorithm uses: a stand-in for its kernels when no run has recorded them."""
        from psybuild.fortran.parsing.global_names import global_names_of

        used = global_names_of(decode(self._texts.fortran(algorithm).text), False).uses
        return tuple(name for name in used if name in self._by_stem)

    def value(self, kind: str, name: str) -> str:
        """The current value of a kernel or module fact: a digest of its text or of the look-up error, or `ABSENT`."""
        try:
            source = self.find_kernel(name) if kind == "kernel" else self.find_module(name)
            return self._texts.text(source).digest if source else ABSENT
        except PsybuildError as error:
            return digest_of(error.message)

    def _best(
        self, name: str, candidates: list[Source], rank: Callable[[Source], object], kind: str = "module"
    ) -> Source | None:
        if len(candidates) > 1:
            first = min(map(rank, candidates))  # type: ignore[type-var]
            candidates = list(
                {os.path.realpath(each.path): each for each in candidates if rank(each) == first}.values()
            )
        if len(candidates) > 1:  # conditional compilation may leave only one
            candidates = [each for each in candidates if f"{kind} {name}" in self._really_defined_in(each)]
        if len(candidates) > 1:
            names = " and ".join(
                each.name if each.root == candidates[0].root else files.shown(each.path) for each in candidates
            )
            raise PsybuildError(f"more than one file defines the {kind} '{name}': {names}")
        return candidates[0] if candidates else None

    @cached_property
    def _by_stem(self) -> dict[str, list[Source]]:
        index = defaultdict(list)
        for source in self.sources:
            index[source.stem.lower()].append(source)
        return dict(index)

    @cached_property
    def _defining(self) -> dict[str, list[Source]]:
        index = defaultdict(list)
        for source in self.sources:
            for name in self._defined_in(source):
                index[name].append(source)
        return dict(index)

    def index(self) -> None:
        """Build the indexes now, before forking, so that each child does not repeat the work."""
        _ = self._by_stem, self._defining

    def forget(self) -> None:
        """Drop the index of definitions, so that newly written adjoints are seen."""
        vars(self).pop("_defining", None)

    def _defined_in(self, source: Source) -> list[str]:
        """What a source defines before preprocessing, so in any branch of an `#if`."""
        digest = self._digests.file(source.path)
        fixed_form = self._plan.flags_for(source).is_fixed(source.path)
        key = f"{digest} {fixed_form:d}"
        if key not in self.scanned:
            self.scanned[key] = self._state.modules.get(key, [])
            if key not in self._state.modules and len(digest) == 32:
                with suppress(OSError):
                    self.scanned[key] = _definitions(files.read(source.path), fixed_form)
        return self.scanned[key]

    def _really_defined_in(self, source: Source) -> list[str]:
        return _definitions(self._texts.fortran(source).text, self._texts.text(source).fixed)


def _definitions(text: bytes, fixed_form: bool) -> list[str]:
    from psybuild.fortran.parsing.global_names import global_names_of

    return global_names_of(decode(text), fixed_form).definitions
