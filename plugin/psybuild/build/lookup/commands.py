"""The `psyclone` or `psyad` command line equivalent to a job, and the job's cache key."""

import os
from functools import cache

from psybuild import files
from psybuild.build.planning.adjoints import is_lfric, patches_of
from psybuild.build.planning.job import Job
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.texts import Text
from psybuild.cache.digests import digest_of
from psybuild.cache.facts import Fact
from psybuild.cache.installation import default_config
from psybuild.engine.invocation import hint_script

SOURCE = "the preprocessed source"
LINES = "the source's line numbers"
RULES = "the rules that can match it"


class Commands:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._plan = workspace.plan
        self._shared_key = cache(self._make_shared_key)

    def options(self, mode: str) -> list[str]:
        """The `psyclone` options that do not name a file."""
        if mode == "psyad":
            return []
        api = ["-api", self._plan.site.settings.api or "lfric"] if mode == "psykal" else []
        return [*api, "-l", "all", *(word for given in self._plan.arguments(mode) for word in given.words)]

    def shows_modules(self, mode: str) -> bool:
        """Whether PSyclone is given the build's other modules from the start of a run."""
        return mode != "transmute" or any(given.search or given.trees for given in self._plan.arguments(mode))

    def config(self, mode: str) -> str | None:
        named = [path for given in self._plan.arguments("psykal" if mode == "psyad" else mode) for path in given.config]
        return (None if mode == "transmute" else self._plan.site.settings.config) or next(reversed(named), None)

    def python_path(self, mode: str) -> tuple[str, ...]:
        return (*(f"{directory}/{mode}" for directory in self._plan.site.directories), *self._workspace.python_path)

    def stage(self, job: Job, directory: str) -> list[str]:
        """Lay out a directory for one run, with `out` and `modules` in it, and give the command's arguments."""
        outputs = f"{directory}/out"
        modules = f"{directory}/modules"
        script = job.choice.path
        stem = f"{outputs}/{os.path.basename(job.base)}"
        fixed = self._workspace.texts.text(job.source).fixed
        os.makedirs(f"{stem}_kernels")
        os.makedirs(modules)
        if script and script.endswith(".yaml"):
            files.write_atomically(f"{directory}/psybuild_hints.py", hint_script(script))
            script = f"{directory}/psybuild_hints.py"
        config = ["--config", path] if (path := self.config(job.mode)) else []
        if job.mode == "psyad":
            test = ["-otest", f"{outputs}/{os.path.basename(job.test).replace('.psyad', '')}"] if job.test else []
            return [*self._adjoint_options(job), *config, "-oad", f"{stem}.f90", *test, "--", self.input(job)]
        words = [*self.options(job.mode), *config, *(["-s", script] if script else []), "-I", modules]
        if job.mode == "psykal":
            words += ["-d", modules, "-okern", f"{stem}_kernels", "-oalg", f"{stem}.f90", "-opsy", f"{stem}_psy.f90"]
        else:
            words += [*(["--fixed-form"] if fixed else []), "-o", f"{stem}.f90"]
        return [*words, self.input(job)]

    def input(self, job: Job) -> str:
        return f"{self._plan.out}/{job.input}"

    def key(self, job: Job, text: Text) -> list[Fact]:
        """The job's cache key: every input known before it runs. Subjects are worded to fit "<subject> changed"."""
        key = [
            *self._shared_key(job.mode, job.choice.path, job.choice.reason, job.rules is not None),
            ("key", SOURCE, text.digest),
            ("key", LINES, text.lines),
            ("key", "the source's name or form", f"{job.name} {text.fixed}"),
            ("key", "its switch", job.switch),
            ("key", "its hand-written PSy layer", str(bool(job.psy_override))),
        ]
        if job.rules is not None:
            program = self._workspace.program
            key += [("key", RULES, program.memo.digest(f"rules {program.name_of(job.source)}"))]
            key += [("key", "its output's name", job.fortran[0])]
        return key + self._adjoint_key(job) if job.mode == "psyad" else key

    def hint_files(self, job: Job) -> str:
        """A digest of the files that the job's rules are written in, whose line numbers go into its record."""
        world = self._workspace.world
        return digest_of([(world.places.portable(path), world.value("file", path)) for path in job.hint_files])

    def _make_shared_key(self, mode: str, script: str | None, reason: str, is_rules: bool) -> list[Fact]:
        workspace = self._workspace
        portable = self._workspace.world.places.portable
        config = self.config(mode) or default_config(workspace.environment) or ""
        fields = {
            "the site": self._plan.site.name,
            "the compiler": f"{self._plan.compiler} {self._plan.compiler.program}".strip(),
            "the choice of script": f"{portable(script)} ({reason})" if script else f"none ({reason})",
            "the target of the script's link": portable(os.path.realpath(script)) if script else "",
            "PSyclone's options": " ".join([mode, *self.options(mode), *(["-I"] if self.shows_modules(mode) else [])]),
            "the Python path": digest_of([portable(path) for path in self.python_path(mode)]) if script else "",
            **{f"the installed {name}": value for name, value in workspace.tools.items()},
        }
        contents = {"the script": None if is_rules else script, "PSyclone's configuration": config}
        fields |= {what: workspace.world.value("file", path) if path else "" for what, path in contents.items()}
        return [("key", subject, value) for subject, value in fields.items()]

    def _adjoint_options(self, job: Job) -> list[str]:
        adjoint = job.adjoint
        assert adjoint
        words = ["-a", *adjoint.active, *(["-api", "lfric"] if is_lfric(adjoint, job.source) else [])]
        for option, value in (("-coord-arg", adjoint.coord_arg), ("-panel-id-arg", adjoint.panel_id_arg)):
            if value:
                words += [option, str(value)]
        return words

    def _adjoint_key(self, job: Job) -> list[Fact]:
        value = self._workspace.world.value
        patches = patches_of(self._plan.site, job)
        fields = {"PSyAD's options": " ".join([*self._adjoint_options(job), str(job.test)])}
        for what in ("kernel", "adjoint", "harness"):
            fields[f"the {what}'s patch"] = value("file", patches[what]) if what in patches else ""
        if "kernel" in patches:  # this patch is applied before preprocessing
            flags = self._workspace.world.places.shorten(" ".join(self._plan.flags_for(job.source).words))
            fields |= {"the source": value("file", job.path), "the flags": flags}
        return [("key", subject, value) for subject, value in fields.items()]
