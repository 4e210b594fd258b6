"""A build: find what is stale, and bring only that up to date."""

import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from psybuild.build.lookup.commands import Commands
from psybuild.build.lookup.staleness import why_stale
from psybuild.build.output import copies, summary
from psybuild.build.output.progress import Progress
from psybuild.build.output.stack_flags import stack_flags
from psybuild.build.planning.job import Job
from psybuild.build.planning.plan import Plan, plan
from psybuild.build.planning.request import Request
from psybuild.build.planning.sources import Source
from psybuild.build.planning.switches import STEERING_DIRECTORY
from psybuild.build.steps.verification import identity, waivers_for
from psybuild.build.workers.slots import Slots
from psybuild.build.workspace.directory import Workspace, locked
from psybuild.build.workspace.ownership import refuse_foreign
from psybuild.cache.digests import digest_of
from psybuild.cache.facts import Fact
from psybuild.engine.invocation import Fortran
from psybuild.errors import PsybuildError, UsageError, did_you_mean
from psybuild.files import absolute
from psybuild.sites.entries import Entries, Entry

if TYPE_CHECKING:
    from psybuild.build.workers.pool import Flow
    from psybuild.records.probes import Probes

_BATCHES_A_SLOT = 2
_BATCH_BYTES = 16_000_000


@dataclass(frozen=True)
class Front:
    """The callbacks by which a build system's front takes part in a build."""

    check: Callable[[Plan], None]  # before anything is written
    finish: Callable[[Workspace], None]  # after a success, while the directory is still locked
    reads_all: bool  # `finish` needs the preprocessed text of every listed file


def build(request: Request, front: Front | None = None, before_work: Callable[[], None] = lambda: None) -> int:
    """Run a build, printing its progress and errors, and return the exit status.

    `before_work` is called before anything is changed. The process must have PYTHONHASHSEED=0 once it returns.
    """
    # first, or an opened file could reuse the number of a jobserver descriptor that make has closed
    slots = Slots(request.jobs)
    probes = None
    if STEERING_DIRECTORY in os.environ:
        from psybuild.build.output.steering import steering

        asked = steering()
        request = replace(request, site=asked.site or request.site)
        probes = asked.probes
    planned = plan(request)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if front:
        front.check(planned)
    with locked(planned.out):
        workspace = Workspace(planned)
        status = _Build(workspace, slots, before_work, probes).run(bool(front and front.reads_all), bool(front))
        if front and status == 0:
            front.finish(workspace)
        return status


def preprocessed(request: Request, paths: Iterable[str]) -> dict[str, Fortran]:
    """The preprocessed text of some of a request's files, remembered between runs."""
    planned = plan(request)
    sources = {source.path: source for source in planned.sources}
    with locked(planned.out):
        workspace = Workspace(planned)
        texts = {path: workspace.texts.fortran(sources[absolute(path)]) for path in paths}
        workspace.save(final=True)
    return texts


def jobs_named(planned: Plan, name: str) -> list[Job]:
    """The jobs that `name` refers to: by stem, by path from the root or the working directory, or by an output."""
    entries = Entries([Entry(name)])
    path = absolute(name)
    jobs = [
        job for job in planned.jobs if path in (job.path, *(f"{planned.out}/{f}" for f in (*job.fortran, job.input)))
    ]
    return jobs or [job for job in planned.jobs if entries.matching(job.name, job.path) or name in job.fortran]


class _Build:
    def __init__(
        self, workspace: Workspace, slots: Slots, before_work: Callable[[], None], probes: "Probes | None"
    ) -> None:
        self._probes = probes
        self._workspace = workspace
        self._slots = slots
        self._before_work = before_work
        self._plan = workspace.plan
        self._request = workspace.plan.request
        self._commands = Commands(workspace)
        self._progress = Progress(self._request.verbose, bar=self._request.foreground is None)

    def run(self, also_preprocess: bool = False, has_front: bool = False) -> int:
        workspace = self._workspace
        progress = self._progress
        jobs = self._chosen()
        started = time.time_ns()
        bases = {job.base for job in self._plan.jobs}
        if kept := copies.candidates(workspace):
            bases.add(copies.BASE)
        if workspace.state.built.keys() - bases:
            self._before_work()
        removed = workspace.drop_others(bases)
        summary.write_request(workspace)
        try:
            # Adjoints come first, because the other jobs may use them as kernels.
            self._bring_up_to_date([job for job in jobs if job.mode == "psyad"])
            workspace.see_new_sources()
            rest = [job for job in jobs if job.mode != "psyad"]
            if any(job.device_model for job in self._plan.jobs):  # the plan for a device reads the PSy layers
                self._bring_up_to_date([job for job in rest if job.mode == "psykal"])
                workspace.see_new_layers()
                rest = [job for job in rest if job.mode != "psykal"]
            self._bring_up_to_date(rest)
            if also_preprocess:  # an error is raised again for whoever asks for that text
                self._preprocess([s for s in self._plan.sources if s.listed and not workspace.texts.remembered(s)])
            self._preprocess([source for source in kept if not workspace.texts.remembered(source)])
            workspace.copies = copies.write_copies(workspace) if kept else {}
            workspace.stack_flags = () if progress.exit_status else stack_flags(workspace)
        except BaseException:
            with suppress(OSError):
                workspace.save(final=True)
            raise
        finally:
            progress.close()
        workspace.save(final=True)
        summary.write_summary(workspace, jobs, progress.statuses, has_front)
        if STEERING_DIRECTORY in os.environ:
            summary.tell_the_search(workspace, jobs, progress.statuses)
        if self._request.depfile:
            from psybuild.build.output.depfile import write_depfile

            write_depfile(workspace, self._commands, self._request.depfile, 0 if progress.exit_status else started)
        summary.show_closing_lines(workspace, jobs, progress, removed, has_front)
        return progress.exit_status

    def _chosen(self) -> list[Job]:
        jobs = list(self._plan.jobs)
        name = self._request.foreground
        if name is not None:
            named = jobs_named(self._plan, name)
            if len(named) != 1:
                advice = did_you_mean(name, (job.source.stem for job in jobs)) if not named else ""
                raise UsageError(f"--foreground needs one transformed file, and '{name}' names {len(named)}{advice}")
            return named
        if self._request.shard:
            index, count = self._request.shard
            dealt = sorted(jobs, key=lambda job: (-_size(job.path) if not job.is_harness else 0, job.base))
            mine = {job.base for job in dealt[index - 1 :: count]}
            if any(job.device_model for job in jobs if job.base in mine):
                mine |= {job.base for job in jobs if job.mode == "psykal"}
            needs_adjoints = any(job.mode == "psykal" for job in jobs if job.base in mine)
            return [job for job in jobs if job.base in mine or (job.mode == "psyad" and needs_adjoints)]
        return jobs

    def _bring_up_to_date(self, jobs: list[Job]) -> None:
        workspace = self._workspace
        sources = {job.path: job.source for job in jobs}
        if any(job.rules for job in jobs):  # the call graph needs them all
            sources = {source.path: source for source in workspace.library.compiled} | sources
        errors = self._preprocess([source for source in sources.values() if not workspace.texts.remembered(source)])
        if any(job.rules for job in jobs) and not workspace.program.memo.is_as_loaded:
            self._before_work()  # it may restart Python, which would waste what is worked out below
        stale: list[tuple[Job, str | None]] = []
        for job in jobs:
            why = "it cannot be preprocessed" if job.path in errors else self._why(job)
            if why is None and self._is_finished(job):
                self._progress.statuses[job.base] = "up-to-date"
                self._move_rule_lines(job)
            elif why is None and any(
                finish[0][2] for finish in (self._finish(job), workspace.state.built[job.base].finish)
            ):
                stale.append(
                    (job, "its line markers, probes or verification changed")
                )  # files with markers or probes cannot be verified again
            else:
                stale.append((job, why))
        if stale:
            self._before_work()
            self._run(stale, errors)

    def _move_rule_lines(self, job: Job) -> None:
        built = self._workspace.state.built[job.base]
        if job.rules is not None and built.hint_files != (now := self._commands.hint_files(job)):
            from psybuild.build.workspace.rule_lines import move_lines

            self._before_work()
            move_lines(self._workspace, job)
            built.hint_files = now

    def _why(self, job: Job) -> str | None:
        if self._request.foreground is not None:
            return "it was run in the foreground"
        return why_stale(self._workspace, job, self._commands.key(job, self._workspace.texts.text(job.source)))

    def _finish(self, job: Job) -> list[Fact]:
        """The settings that apply after transformation, as facts: line markers, probes, verify mode and waivers."""
        waivers = [identity(waiver) for waiver in waivers_for(self._workspace, job)]
        markers = job.source.root if self._request.line_markers else ""
        markers += digest_of(repr(probes)) if (probes := self._probes_for(job)) else ""
        return [
            ("key", "markers", markers),
            ("key", "verify", self._plan.verify + (digest_of(waivers) if waivers else "")),
        ]

    def _probes_for(self, job: Job) -> "Probes | None":
        return (
            self._probes.for_source(job.name) if self._probes and job.mode != "psyad" and not job.is_harness else None
        )

    def _is_finished(self, job: Job) -> bool:
        finish = self._workspace.state.built[job.base].finish
        settings = self._finish(job)
        return finish[: len(settings)] == settings and not self._workspace.world.first_broken(finish[len(settings) :])

    def _preprocess(self, sources: list[Source]) -> dict[str, PsybuildError]:
        if not sources:
            return {}
        from concurrent.futures import ThreadPoolExecutor

        self._before_work()
        errors = {}

        def attempt(source: Source) -> None:
            try:
                self._workspace.texts.text(source)
            except PsybuildError as error:
                orphan = source.root == self._plan.out and not os.path.exists(source.path)
                errors[source.path] = PsybuildError("a harness needs its adjoint, which failed") if orphan else error

        width = 1
        while width < len(sources) and self._slots.take(width):
            width += 1
        threads = ThreadPoolExecutor(width)
        try:
            list(threads.map(attempt, sources))
        finally:
            threads.shutdown(cancel_futures=True)
            self._slots.release(0)
        return errors

    def _run(self, stale: list[tuple[Job, str | None]], errors: dict[str, PsybuildError]) -> None:
        from psybuild.build.checks.preflight import Preflight
        from psybuild.build.flow import Runner
        from psybuild.build.workers.pool import Limits, Pool
        from psybuild.cache.store import Store

        workspace = self._workspace
        outputs = {job: [job.input, job.record, *job.fortran, *([job.test] if job.test else [])] for job, _ in stale}
        owned = {name for built in workspace.state.built.values() for name in built.outputs}
        for job, names in outputs.items():
            refuse_foreign((f"{self._plan.out}/{x}" for x in names if x not in owned), f"{self._plan.out}/{job.record}")
        for job, names in outputs.items():
            workspace.claim(job.base, names)
        workspace.save(final=False)
        with suppress(FileNotFoundError):
            os.unlink(f"{self._plan.out}/{summary.SUMMARY}")
        self._progress.expect(len(stale))
        store = Store() if self._request.cache else None
        runner = Runner(workspace, self._commands, store, self._progress, Preflight(workspace, self._commands))
        for job, why in stale:
            if job.path in errors:
                runner.fail(job, why or "", errors[job.path])
        runnable = [(job, why) for job, why in stale if job.path not in errors]
        runnable.sort(key=lambda each: -workspace.texts.text(each[0].source).size)
        flows = [(job, runner.flow(job, why, self._finish(job), self._probes_for(job))) for job, why in runnable]
        pool = Pool(self._slots, workspace.scratch, Limits.of(self._plan))
        if any(job.device_model for job, _ in runnable):
            from psybuild.build.steps.summarising import summarising

            pool.run(summarising(workspace, self._slots.limit))
        pool.run(self._batched(flows))
        if store:
            store.settle()
            if store.fault:
                self._progress.warn(f"psybuild: note: the cache in {store.directory} took nothing: {store.fault}")

    def _batched(self, flows: "list[tuple[Job, Flow]]") -> "Iterator[Flow]":
        """Batch small annotate jobs to share a child process, since a fork costs as much as annotating a small file."""
        from psybuild.build.workers.pool import together

        small = [(self._workspace.texts.text(job.source).size, flow) for job, flow in flows if job.rules is not None]
        yield from (flow for job, flow in flows if job.rules is None)
        most = min(sum(size for size, _ in small) / (_BATCHES_A_SLOT * self._slots.limit), _BATCH_BYTES)
        batch = []
        total = 0
        for size, flow in small:
            batch.append(flow)
            total += size
            if total >= most or flow is small[-1][1]:
                yield together(batch)
                batch = []
                total = 0


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0
