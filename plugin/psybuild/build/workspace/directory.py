"""An open output directory: its lock, its saved state, and the current values of the facts that results depend on."""

import errno
import fcntl
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial

from psybuild import files
from psybuild.build.planning.plan import Plan
from psybuild.build.workspace import state
from psybuild.build.workspace.library import Library
from psybuild.build.workspace.state import Built
from psybuild.build.workspace.texts import Texts
from psybuild.build.workspace.whole_program import KIND, WholeProgram, describe
from psybuild.cache.digests import Digests, digest, digest_of
from psybuild.cache.facts import World
from psybuild.cache.installation import installed
from psybuild.cache.places import Places
from psybuild.errors import UsageError

PRIVATE = ".psybuild"


class Workspace:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.private = f"{plan.out}/{PRIVATE}"
        self.scratch = f"{self.private}/scratch"
        self.state = state.load(f"{self.private}/state.json")
        self.digests = Digests(self.state.digests)
        self.texts = Texts(plan, self.state, self.digests, f"{self.private}/texts", self.scratch)
        self.library = Library(plan, self.state, self.digests, self.texts)
        compiler = plan.compiler
        settings = plan.site.settings
        self.environment = {**os.environ, "COMPILER": compiler.family, "COMPILER_VERSION": compiler.version}
        self.environment |= settings.env
        given = (*plan.request.python_path, *settings.python_path, *self.environment.get("PYTHONPATH", "").split(":"))
        self.python_path = tuple(dict.fromkeys(files.absolute(path) for path in given if path))
        groups = {"site": plan.site.directories, "python": self.python_path, "source": plan.roots}
        roots = {f"{name}{index or ''}": path for name, paths in groups.items() for index, path in enumerate(paths)}
        self.world = World(Places({**roots, "out": plan.out}), self.digests, self.environment)
        self.world.kinds |= {kind: partial(self.library.value, kind) for kind in ("kernel", "module")}
        self.world.kinds[KIND] = lambda question: self.program.memo.digest(question)
        self.world.nouns[KIND] = describe
        self.copies: dict[str, str] = {}  # an untransformed source's path -> the output to compile in its place
        self.stack_flags: tuple[str, ...] = ()  # known once every job has run
        self._changed = False

    @cached_property
    def program(self) -> WholeProgram:
        return WholeProgram(self)

    def see_new_sources(self) -> None:
        """Drop what is cached about the sources, so that newly written adjoints are seen."""
        self.library.forget()
        if "program" in vars(self):
            self.program.save()
            del self.program
            self.world.forget(KIND)

    def see_new_layers(self) -> None:
        """Make the plan for a device see the PSy layers that have just been written."""
        if "program" in vars(self):
            self.program.memo.ask_again("generated")
            self.world.forget(KIND)

    @cached_property
    def tools(self) -> dict[str, str]:
        return installed(self.digests)

    @cached_property
    def parses(self) -> str:
        """The directory of the engine's cached parse trees. Those of other versions of the tools are deleted."""
        place = f"{self.private}/parses/{digest_of(self.tools)}"
        if not os.path.isdir(place):
            shutil.rmtree(os.path.dirname(place), ignore_errors=True)
            os.makedirs(place, exist_ok=True)
        return place

    def first_damaged(self, built: Built) -> str | None:
        """An output that is not as it was written, if there is one."""
        out = self.plan.out
        return next(
            (name for name, value in built.outputs.items() if self.digests.file(f"{out}/{name}") != value), None
        )

    def claim(self, base: str, names: Iterable[str]) -> None:
        """Record files as a job's before they are written, so that the next build can remove them after a crash."""
        built = self.state.built.setdefault(base, Built())
        built.outputs = dict.fromkeys(names, "") | built.outputs

    def write(self, name: str, data: bytes) -> None:
        files.write_if_changed(f"{self.plan.out}/{name}", data, self.scratch)

    def publish(self, base: str, built: Built, content: dict[str, bytes]) -> None:
        """Write `content` as the job's outputs, and delete any others that it had."""
        old = self.state.built.get(base, Built())
        self._changed = True
        self.state.built[base] = Built({**old.outputs, **dict.fromkeys(content, "")}, why=built.why)
        for name, data in content.items():
            self.write(name, data)
        self._remove(old.outputs.keys() - content.keys())
        built.outputs = {name: digest(data) for name, data in content.items()}
        self.state.built[base] = built

    def revise(self, base: str, name: str, data: bytes) -> None:
        """Replace one of a job's outputs. If the build dies before the state is saved, it counts as damaged."""
        self._changed = True
        self.write(name, data)
        self.state.built[base].outputs[name] = digest(data)

    def drop_others(self, bases: set[str]) -> int:
        """Delete the outputs of jobs that are not in `bases`, and return the number of such jobs."""
        gone = self.state.built.keys() - bases
        for base in gone:
            self._remove(self.state.built.pop(base).outputs)
        self._changed = self._changed or bool(gone)
        return len(gone)

    def save(self, final: bool) -> None:
        if final:
            if "program" in vars(self):
                self.program.save()
            self._changed |= self.texts.settle()
            if self._changed:
                for built in self.state.built.values():
                    # digest the outputs now, while they are in memory, to save the next build the work
                    self.first_damaged(built)
            scanned = self.library.scanned
            if (
                not self._changed
                and self.digests.seen.items() <= self.state.digests.items()
                and scanned.keys() <= self.state.modules.keys()
            ):
                return
            self.state.digests, self.state.modules = self.digests.seen, scanned or self.state.modules
        state.save(self.state, f"{self.private}/state.json", self.scratch)

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError, NotADirectoryError):
                os.unlink(f"{self.plan.out}/{name}")
            with suppress(OSError):
                while name := os.path.dirname(name):
                    os.rmdir(f"{self.plan.out}/{name}")


@contextmanager
def locked(out: str) -> Iterator[None]:
    """Lock an output directory, waiting for any other build in it. The OS frees the lock if a build dies."""
    try:
        os.makedirs(f"{out}/{PRIVATE}", exist_ok=True)
        lock = os.open(f"{out}/{PRIVATE}/lock", os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise UsageError(f"cannot write to this output directory: {error.strerror}", out) from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"psybuild: waiting for another build in {files.shown(out)}", file=sys.stderr, flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):  # Lustre may have locking off
                raise
        scratch = f"{out}/{PRIVATE}/scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        os.makedirs(scratch, exist_ok=True)
        yield
    finally:
        os.close(lock)
