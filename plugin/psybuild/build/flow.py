"""One job from start to end: look it up, run it if it is a miss, verify it and publish it."""

import os
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import Any

from psybuild import files
from psybuild.build.checks.preflight import Preflight
from psybuild.build.lookup.commands import Commands
from psybuild.build.output.progress import Progress
from psybuild.build.planning.job import Job
from psybuild.build.steps import verification
from psybuild.build.steps.probing import add_probes, needs_probes
from psybuild.build.steps.transform import transform, untouched
from psybuild.build.steps.verification import Findings
from psybuild.build.workers.pool import Flow, Task
from psybuild.build.workspace.directory import Workspace
from psybuild.build.workspace.encoding import decodable
from psybuild.build.workspace.rule_lines import positions_in, with_lines
from psybuild.build.workspace.state import Built
from psybuild.cache.facts import Fact
from psybuild.cache.store import Files, Store
from psybuild.engine.invocation import Failure, Fortran, Outcome
from psybuild.engine.loading import plan_runner, prepare
from psybuild.errors import PsybuildError, UsageError
from psybuild.records import codec
from psybuild.records.probes import Probes
from psybuild.records.record import Record
from psybuild.sites.scripts import has_hints
from psybuild.source_maps.markers import with_markers

# The names of cache entries kept beside the generated files.
_RECORD = "record"
_FINDINGS = "findings"


class Runner:
    """Takes stale jobs through look-up, transformation, verification and publishing."""

    def __init__(
        self, workspace: Workspace, commands: Commands, store: Store | None, progress: Progress, preflight: Preflight
    ) -> None:
        self._workspace = workspace
        self._commands = commands
        self._store = store
        self._progress = progress
        self._preflight = preflight
        self._plan = workspace.plan

    def flow(self, job: Job, why: str | None, finish: list[Fact], probes: Probes | None) -> Flow:
        """Bring one job up to date, yielding the tasks that need a child process.

        `why` is the reason to rebuild, or None if only verification is out of date. `finish` holds the settings for
        verification and line markers.
        """
        workspace = self._workspace
        old = workspace.state.built[job.base]
        built = Built(why=why or old.why)
        try:
            fortran = workspace.texts.fortran(job.source)
            if job.rules is None and (job.switch, job.mode) != ("untouched", "transmute"):
                fortran = decodable(fortran, workspace.texts.text(job.source).fixed)
            built.key = self._commands.key(job, workspace.texts.text(job.source))
            if why is None and job.rules is None:
                status, (record, content), built.facts = "up-to-date", self._published(job), old.facts
            else:
                status, record, content = yield from self._produce(job, fortran, built)
            if job.rules is not None:
                built.rule_positions = positions_in(record)
                built.hint_files = self._commands.hint_files(job)
                record = with_lines(record, built.rule_positions, workspace, job)
            built.finish = list(finish)
            found = content.pop(_FINDINGS, None)
            if self._plan.verify != "off" and job.switch != "untouched":
                findings = (
                    codec.loads(Findings, found) if found else (yield from self._verify(job, record, content, built))
                )
                record = self._with_findings(job, record, findings, built)
            if probes and needs_probes(probes, content):
                workspace.library.index()
                content = yield Task(partial(add_probes, workspace, job, record, content, probes))
            elif self._plan.request.line_markers:
                record, content = with_markers(record, content, job.source.root)
            self._publish(job, status if why else "up-to-date", fortran, record, content, built)
        except PsybuildError as error:
            self.fail(job, built.why, error)

    def fail(self, job: Job, why: str, error: PsybuildError, kept: Files | None = None) -> None:
        """Report a failed job and delete its old outputs. Its preprocessed input is kept, for a rerun by hand."""
        if kept is None and os.path.isfile(self._commands.input(job)) and job.path in self._workspace.texts.current:
            kept = {job.input: self._workspace.texts.fortran(job.source).text}
        self._workspace.publish(job.base, Built(why=why), kept or {})
        self._progress.failed(job, error)

    def _produce(self, job: Job, fortran: Fortran, built: Built) -> Generator[Task, Any, tuple[str, Record, Files]]:
        workspace = self._workspace
        foreground = self._plan.request.foreground is not None
        if not foreground and (hit := self._look_up(built.key)):
            built.facts, content = hit
            try:
                record = codec.loads(Record, content.pop(_RECORD))
                if all(self._may_write(job, name) for name in content) and set(record.generated) <= set(content):
                    return "cached", record, content
            except (ValueError, KeyError):
                pass
        outcome: Outcome
        if job.switch == "untouched" and job.mode == "transmute":
            outcome = untouched(workspace, job, fortran, workspace.texts.text(job.source).fixed)
        elif job.rules is not None:
            yield from self._preflight.check()
            outcome = yield from self._annotate(job, fortran, foreground)
        else:
            yield from self._preflight.check()
            self._prepare_engine(job)
            workspace.write(job.input, fortran.text)
            for shown in (self._commands.shows_modules(job.mode), True):
                task = Task(partial(transform, workspace, self._commands, job, fortran, shown), foreground)
                outcome, texts = yield task
                workspace.texts.adopt(texts)
                if not outcome.start_over:
                    break
        if outcome.failure:
            raise self._error(job, outcome.failure)
        assert outcome.record
        built.facts = outcome.facts
        built.unrepeatable = outcome.unrepeatable or ("it last ran in the foreground" if foreground else "")
        if self._store and not built.unrepeatable:
            self._store.put(built.key, built.facts, {**outcome.files, _RECORD: codec.dumps(outcome.record)})
        return "transformed", outcome.record, outcome.files

    def _annotate(self, job: Job, fortran: Fortran, foreground: bool) -> Generator[Task, Any, Outcome]:
        from psybuild.build.steps.annotation import annotate_job

        workspace = self._workspace
        name = os.path.basename(job.fortran[0])
        workspace.program.prepare_to_fork()
        if job.threads:
            workspace.program.calls.prepare()
        if job.device_model:
            workspace.program.devices.prepare(job.device_model)
        result = yield Task(partial(annotate_job, workspace, job, fortran), foreground)
        workspace.program.adopt(result.learnt)
        content = {name: result.text, _FINDINGS: codec.dumps({name: result.findings})}
        return Outcome(content, result.record, facts=result.facts)

    def _prepare_engine(self, job: Job) -> None:
        for notice in prepare(job.mode, self._plan.accelerate):
            self._progress.notice(notice)
        if job.choice.path and has_hints(job.choice.path):  # once, before forking
            import psybuild.verify.api  # noqa: F401

            plan_runner()
        self._workspace.library.index()
        _ = self._workspace.parses

    def _error(self, job: Job, failure: Failure) -> PsybuildError:
        if failure.status == 1:
            return PsybuildError(failure.message, failure.file, failure.line)
        if failure.message.startswith("psyclone_args") and (given := self._plan.arguments(job.mode)):
            return UsageError(failure.message, given[-1].file, given[-1].line)
        return UsageError(failure.message, failure.file or self._commands.config(job.mode), failure.line)

    def _look_up(self, key: list[Fact]) -> tuple[list[Fact], Files] | None:
        return (
            self._store.get(key, lambda facts: not self._workspace.world.first_broken(facts)) if self._store else None
        )

    def _may_write(self, job: Job, name: str) -> bool:
        expected = {os.path.basename(each) for each in (*job.fortran, job.test) if each} | {_FINDINGS}
        return name in expected or name.startswith(f"{os.path.basename(job.base)}_kernels/")

    def _published(self, job: Job) -> tuple[Record, Files]:
        directory = job.base[: job.base.rfind("/") + 1]
        names = self._workspace.state.built[job.base].outputs.keys() - {job.input}
        content = {name[len(directory) :]: files.read(f"{self._plan.out}/{name}") for name in sorted(names)}
        record = codec.loads(Record, content.pop(os.path.basename(job.record)))
        return replace(record, verified=False, findings=()), content

    def _verify(self, job: Job, record: Record, content: Files, built: Built) -> Generator[Task, Any, Findings]:
        workspace = self._workspace
        generated = {name: content[name] for name in record.generated if name.endswith(".f90")}
        key = verification.key(workspace, job, workspace.texts.text(job.source), generated)
        findings: Findings | None = None
        if hit := self._look_up(key):
            try:
                facts, findings = hit[0], codec.loads(Findings, hit[1][_FINDINGS])
            except (ValueError, KeyError):
                findings = None
        if findings is None:
            import psybuild.verify.api  # noqa: F401  (once, before forking)

            workspace.program.prepare_to_fork()
            _ = workspace.program.calls
            try:
                findings, facts, learnt = yield Task(partial(verification.verify, workspace, job, generated))
            except PsybuildError as error:
                if self._plan.verify == "error":
                    raise PsybuildError(f"cannot be verified: {error.message}") from None
                self._progress.warn(f"{files.shown(job.path)}: warning: not verified: {error.message}")
                findings = {name: (verification.unverified(error),) for name in generated}
                facts = [("retry", "", "")]
            else:
                workspace.program.adopt(learnt)
                if self._store:
                    self._store.put(key, facts, {_FINDINGS: codec.dumps(findings)})
        built.finish += facts
        return findings

    def _with_findings(self, job: Job, record: Record, findings: Findings, built: Built) -> Record:
        waivers = verification.waivers_for(self._workspace, job)
        record, built.waivers = verification.with_findings(record, findings, waivers)
        built.violations = sum(each.verdict == "violation" and not each.waived for each in record.findings)
        return record

    def _publish(self, job: Job, status: str, fortran: Fortran, record: Record, content: Files, built: Built) -> None:
        directory = job.base[: job.base.rfind("/") + 1]
        beside = {job.input: fortran.text, job.record: codec.dumps(record)}
        if built.violations and self._plan.verify == "error":
            self._progress.violations(job, record, "error")
            rejected = {f"{directory}{name}.rejected": data for name, data in content.items()}
            advice = "fix the script, or waive the finding in site.yaml"
            error = PsybuildError(f"failed verification, so its Fortran is written as *.rejected; {advice}")
            self.fail(job, built.why, error, beside | rejected)
            return
        self._workspace.publish(job.base, built, {directory + name: data for name, data in content.items()} | beside)
        self._progress.finished(job, status, record, built.why)
        self._progress.violations(job, record, "warning")
