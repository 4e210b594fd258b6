"""The link between a build and the whole-program analysis in `program/`.

The analysis's answers are kept between builds, as facts that results depend on. Nothing that reads Fortran is imported
until an answer must be recomputed.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from psybuild import files
from psybuild.build.planning.compilations import compilation_of
from psybuild.build.planning.job import Job
from psybuild.build.planning.plan import Plan
from psybuild.build.planning.sources import Source
from psybuild.build.planning.switches import first_count
from psybuild.build.workspace.library import Library
from psybuild.build.workspace.relevant_rules import essence, relevant_positions, routines_in
from psybuild.build.workspace.state import State
from psybuild.build.workspace.texts import Text, Texts
from psybuild.cache.digests import ABSENT, Digests, digest_of
from psybuild.cache.facts import World
from psybuild.errors import PsybuildError
from psybuild.fortran.lexing.encoding import decode
from psybuild.program.memo import Entry, Memo
from psybuild.records.origins import Origins
from psybuild.sites.facts import facts_about

if TYPE_CHECKING:
    from psybuild.device.queries import Devices
    from psybuild.hints.rules import Rule
    from psybuild.policy.request import Request
    from psybuild.program.linked.build import Build
    from psybuild.program.linked.calls import Calls

KIND = "program"  # the kind of the facts that record these answers


class _Workspace(Protocol):
    """What is needed of the workspace that owns the program."""

    plan: Plan
    private: str
    scratch: str
    digests: Digests
    library: Library
    state: State
    texts: Texts
    world: World

    @property
    def tools(self) -> dict[str, str]: ...


class Learnt(NamedTuple):
    """What a child preprocessed, worked out and parsed on its way."""

    texts: dict[str, Text]
    answers: dict[str, Entry]
    parsed: list[str]


class WholeProgram:
    def __init__(self, workspace: _Workspace) -> None:
        self._workspace = workspace
        self._plan = workspace.plan
        self._path = f"{workspace.private}/program"
        self._version = digest_of([workspace.tools["psybuild"]]).encode()
        self.memo = Memo(self._given, self._work_out)
        self._texts: dict[str, tuple[str, bool] | None] = {}
        self._shared: list[str] = []
        self.module_paths: set[str] = set()  # where module files have been looked for
        with suppress(OSError):
            kept = files.read(self._path)
            if kept.startswith(self._version):
                self.memo.load(kept.removeprefix(self._version))

    def save(self) -> None:
        if self.memo.is_changed:
            files.write_atomically(self._path, self._version + self.memo.dumps(), self._workspace.scratch)

    @contextmanager
    def learning(self, own_file: str = "") -> Iterator[Learnt]:
        """In a child process, collect what the parent should keep of the work inside the block."""
        texts = self._workspace.texts
        parsed = self.build.parsed_files
        texts.made = {}
        self.memo.made = {}
        learnt = Learnt(texts.made, self.memo.made, [])
        yield learnt
        learnt.parsed.extend(sorted(self.build.parsed_files - parsed - {own_file}))

    def adopt(self, learnt: Learnt) -> None:
        self._workspace.texts.adopt(learnt.texts)
        self.memo.adopt(learnt.answers)
        self._shared += learnt.parsed

    def prepare_to_fork(self) -> None:
        """Parse here the files that a child needed besides its own, as later children are likely to need them too."""
        self._workspace.library.index()
        while self._shared:
            self.build.tree(self._shared.pop())

    def name_of(self, source: Source) -> str:
        """The source's portable name, which is the same in every checkout."""
        return self._workspace.world.places.portable(source.path)

    @cached_property
    def sources(self) -> dict[str, Source]:
        return {self.name_of(source): source for source in self._workspace.library.sources}

    @cached_property
    def _jobs(self) -> dict[str, Job]:
        return {self.name_of(job.source): job for job in self._plan.jobs if job.mode == "transmute"}

    @cached_property
    def build(self) -> "Build":
        from psybuild.program.linked.build import Build

        return Build(self, self.memo)

    @cached_property
    def calls(self) -> "Calls":
        from psybuild.program.linked.calls import Calls
        from psybuild.program.linked.stack_plan import StackPlans

        calls = Calls(self.build, self._threaded_callees, self._inlines)
        StackPlans(self.build, calls)
        return calls

    @cached_property
    def devices(self) -> "Devices":
        from psybuild.device.queries import Devices, Treatment

        def treatment(file: str) -> Treatment:
            job = self._jobs.get(file)
            is_rewritten = any(x.source is self.sources.get(file) for x in self._plan.jobs if x.mode != "transmute")
            is_rewritten |= self._is_another_targets(file)
            return Treatment(self.request_for(file), is_rewritten or bool(job and job.script and job.rules is None))

        def generated(file: str) -> str:
            return "".join(decode(files.read(f"{self._plan.out}/{x}")) for x in self._generated_for(file))

        return Devices(self.build, self.calls, treatment, generated)

    @cached_property
    def _algorithms(self) -> dict[str, Job]:
        return {self.name_of(job.source): job for job in self._plan.jobs if job.mode == "psykal" and not job.is_harness}

    def _generated_for(self, file: str) -> dict[str, str]:
        """The Fortran files that have been written for an algorithm, the PSy layer first, each with its digest."""
        job = self._algorithms.get(file)
        built = self._workspace.state.built.get(job.base) if job else None
        return {x: built.outputs[x] for x in job.fortran[::-1] if x in built.outputs} if job and built else {}

    def request_for(self, file: str) -> "Request":
        from psybuild.policy.request import Request

        job = self._jobs.get(file)
        source = self.sources.get(file)
        origins = Origins()
        with suppress(PsybuildError):
            origins = self._workspace.texts.fortran(source).origins if source else origins
        if job is None or job.switch == "untouched":
            return Request(file, source.name if source else file, origins, ())
        # With no change allowed, large arrays are still kept off the stack.
        first = 0 if job.switch == "plain" else first_count(job.switch)
        rules, _ = self.rules_of(job)
        script = job.script or ""
        in_python = script.endswith(".py")
        return Request(
            file, job.name, origins, rules, job.shares_rules, in_python, first, script, job.threads, job.device_model
        )

    def rules_of(self, job: Job) -> "tuple[list[Rule], list[Rule]]":
        """The job's rules that can match its file, and the others. The job's key covers the first."""
        if job.rules is None or job.switch == "untouched":
            return [], []
        with self.memo.listening():
            positions = self.memo.value(f"rules {self.name_of(job.source)}")
        return [job.rules[at] for at in positions], [rule for at, rule in enumerate(job.rules) if at not in positions]

    def read(self, file: str) -> tuple[str, bool] | None:
        """A file's text and whether it is fixed form, or None if unreadable."""
        if file not in self._texts:
            self._texts[file] = None
            with suppress(PsybuildError, KeyError):
                source = self.sources[file]
                texts = self._workspace.texts
                data = texts.fortran(source).text
                fixed_form = texts.text(source).fixed
                if fixed_form and (job := self._jobs.get(file)) and job.rules is not None and job.suffix == ".f90":
                    from psybuild.fortran.lexing.free_form import to_free_form

                    data = to_free_form(data)
                    fixed_form = False
                self._texts[file] = decode(data), fixed_form
        return self._texts[file]

    @cached_property
    def _directives(self) -> set[tuple[str, ...]]:
        return {self._plan.flags_for(each).directives for each in self._plan.sources if self._is_written(each)}

    def _is_written(self, source: Source) -> bool:
        return source.listed and self._plan.has_site_flags(source)

    def module_file(self, module: str, file: str) -> bytes:
        with suppress(OSError):
            return files.read(self._module_path(module, file))
        return b""

    def _module_path(self, module: str, file: str) -> str:
        for directory in self._plan.flags_for(self.sources.get(file) or Source("", "", "")).includes:
            self.module_paths.add(path := f"{directory}/{module}.mod")
            if os.path.isfile(path):
                return path
        return ""

    def _is_another_targets(self, file: str) -> bool:
        return file in self.sources and not self.sources[file].listed

    def _gets_saves(self, file: str) -> bool:
        job = self._jobs.get(file)
        if job is None or job.switch == "untouched":
            return False
        return job.threads or bool(job.device_model)

    def _are_threads_known(self) -> bool:
        """Whether every call that is made on a thread is one that psybuild has followed."""
        return self._plan.site_flags.keeps_asleep and not any(job.threads_unproven for job in self._plan.jobs)

    def _given(self, question: str) -> str | None:
        kind, _, subject = question.partition(" ")
        job = self._jobs.get(subject) if kind in ("text", "script") else None
        library = self._workspace.library
        if kind == "text":
            with suppress(PsybuildError, KeyError):
                text = self._workspace.texts.text(self.sources[subject])
                suffix = job and job.rules is not None and job.suffix
                return f"{text.digest} {text.fixed} {suffix}"
            return ABSENT
        if kind == "script" and self._is_another_targets(subject):
            return "another target's"
        if kind == "script":
            return digest_of([essence(job, job.rules or ()), job.rules is None]) if job else ABSENT
        if kind == "openacc":
            return "on" if all("acc" in each for each in self._directives) else ""
        if kind == "generated":
            return " ".join(self._generated_for(subject).values())
        if kind == "compiler":
            return self._plan.compiler.family
        if kind == "compilation":
            return compilation_of(self._plan, self.sources.get(subject) or Source("", "", "")).dumps()
        if kind == "module-file":
            path = self._module_path(*subject.split(" ", 1))
            return self._workspace.digests.file(path) if path else ""
        if kind == "editable":
            return "yes" if self._gets_saves(subject) else ""
        if kind == "threads-known":
            return "yes" if self._are_threads_known() else ""
        if kind == "listed":
            return "\n".join(sorted(self.name_of(each) for each in self._plan.sources if self._is_written(each)))
        if kind == "facts":
            about = self.sources.get(subject)
            facts = facts_about(self._plan.site.settings.facts, *((about.name, about.path) if about else (subject, "")))
            return json.dumps([astuple(each) for each in facts])
        if kind == "defining":
            with suppress(PsybuildError):
                source = library.find_definition(subject)
                return self.name_of(source) if source else ""
            return ""
        return "\n".join(sorted(map(self.name_of, library.compiled))) if kind == "files" else None

    def _work_out(self, question: str) -> tuple[Any, object]:
        if question.startswith("rules "):
            return self._relevant_rules(question.removeprefix("rules "))
        if question.startswith("routines "):
            return routines_in(question.removeprefix("routines "), self._prepared_build())
        _ = self.devices if question.startswith("device-") else self.calls
        return self.build.work_out(question)

    def _prepared_build(self) -> "Build":
        _ = self.calls
        return self.build

    def _relevant_rules(self, file: str) -> tuple[list[int], object]:
        script = self.memo.depend_on(f"script {file}")
        job = self._jobs.get(file)
        if job is None or job.rules is None:
            return [], script
        positions = relevant_positions(file, job, self.memo, self._prepared_build)
        return positions, essence(job, [job.rules[at] for at in positions])

    def _inlines(self, file: str) -> bool:
        self.memo.depend_on(f"script {file}")
        job = self._jobs.get(file)
        return job is not None and any(hint.kind == "inline" for rule in job.rules or () for hint in rule.hints)

    def _threaded_callees(self, file: str) -> list[tuple[str, str]]:
        self.memo.depend_on(f"rules {file}")
        job = self._jobs.get(file)
        if job is None or not job.script:
            return []
        if job.rules is None:  # what a script will thread cannot be known beforehand
            return self.calls.called_in_loops(file)
        from psybuild.annotate.file import threaded_callees
        from psybuild.policy.request import Request

        rules, _ = self.rules_of(job)
        request = Request(file, file, Origins(), rules, threads=job.threads, device_model=job.device_model)
        try:
            return threaded_callees(request, self.build, self.calls)
        except Exception:  # the file's own job hits the same error, and reports it
            return []

    def consulted(self) -> list[Source]:
        return [source for file, source in self.sources.items() if self.memo.has_asked(f"text {file}")]

    def file_behind(self, question: str) -> Source | None:
        """The source that most likely caused the answer to `question` to change."""
        kind, _, subject = question.partition(" ")
        if kind == "uses":
            kind = "unit"
            subject = f"module {subject}"
        file = self.memo.fact(f"defining {subject}") if kind == "unit" else subject.rpartition("#")[0] or subject
        return self.sources.get(file or "") if kind in ("unit", "summary", "text") else None


def describe(question: str) -> str:
    """Describe a question for a rebuild reason, worded to fit "<description> changed"."""
    kind, _, subject = question.partition(" ")
    name = subject.partition("\n")[0].rpartition("#")[2].rpartition(".")[2]
    nouns = {
        "unit": f"the interface of the Fortran {re.sub('^(external|separate)', 'procedure', subject)}",
        "uses": f"the interface of the Fortran module {subject}, or of one that it uses,",
        "summary": f"what '{name}' reads, writes or costs",
        "callers": f"the way in which '{name}' is called",
        "overlaps": f"which arguments of '{name}' its callers overlap",
        "threads": f"whether '{name}' runs under a parallel loop",
        "size": f"what is known of the value of '{subject.rpartition(':')[2]}'" if subject[1:2] != "[" else "a size",
        "sizes": f"what is known of the sizes of the arrays and loops in '{name}'",
        "device-analysis": "which of its loops can be kernels",
        "device-part": "its part of the plan for the device",
        "device-resident": f"what '{name}' may find on the device",
        "device-callees": f"whether '{name}' can run on a device",
        "compiler": "the compiler's family",
        "compilation": "the compiler, or a flag that bears on what the text means,",
        "static-names": f"which local variables are static in {os.path.basename(subject)}",
        "exports": f"the module file of '{subject.partition(' ')[0]}'",
        "stack": "what must be kept off the stack",
        "openacc": "whether OpenACC is on",
        "facts": "the site's facts",
        "rules": f"the rules that can match {os.path.basename(subject)}",
        "text": f"the text of {os.path.basename(subject)}",
    }
    return nouns.get(kind, "the build's call graph")
