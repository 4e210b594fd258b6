"""Builds and runs the user's model in several variants. A resumed search reuses the trials that it has done."""

import os
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from psybuild import files
from psybuild.build.output.steering import BuildResults, Steering
from psybuild.cache.digests import digest_of
from psybuild.errors import PsybuildError, UsageError
from psybuild.records import codec
from psybuild.records.probes import Catalogue, Probed, Probes, catalogues_in
from psybuild.records.record import Transformation
from psybuild.search.answers import text_of
from psybuild.search.counts import Counts, read_counts
from psybuild.search.runner import HUNG, Runner, Trial, call

_NO_ANSWERS = -1000  # in place of an exit status
_FAILURES = {
    0: "",
    HUNG: "it did not end in time",
    _NO_ANSWERS: "--answers failed on its standard output, as grep does if nothing matches",
}


class OutOfTimeError(Exception):
    pass


@dataclass(frozen=True)
class Commands:
    build: str
    run: str
    answers: str = ""
    tolerance: float = 0
    time_limit: int | None = None  # of one run


@dataclass(frozen=True)
class Variant:
    """One way to build the model: per-file switches, probes and a replacement site."""

    switches: dict[str, str] = field(default_factory=dict)
    probes: Probes | None = None
    site: dict[str, str] = field(default_factory=dict)  # the files, by name, of a site that replaces the build's own


@dataclass
class Built:
    results: BuildResults
    failed: bool
    log: str

    @cached_property
    def catalogues(self) -> list[Catalogue]:
        return [each for name in self.results.files for each in catalogues_in(self.results.fortran(name))]

    @cached_property
    def loops(self) -> dict[str, Probed]:
        return {loop.loop: loop for each in self.catalogues for loop in each.loops}

    def applied(self, source: str, name: str) -> list[Transformation]:
        """Where a hint or a transformation was applied in a file."""
        record = self.results.record(source)
        steps = record.transformations if record else ()
        return [step for step in steps if step.name == name and step.outcome == "applied"]


@dataclass(frozen=True)
class Run:
    failure: str  # as in "it crashed"; empty if there was none
    seconds: float
    answers: str
    counts: Counts
    log: str


class Model:
    def __init__(self, commands: Commands, runner: Runner, site_name: str = "site") -> None:
        self.commands = commands
        self.runner = runner
        self.site = f"{runner.directory}/sites/{site_name}"
        self.deadline: float | None = None  # by time.monotonic
        self.runs = 0
        self._counts = f"{runner.directory}/counts"
        self._present: str | None = None  # the variant that the user's build holds, if that is known
        self._asked = Counter[tuple[str, int]]()
        self._built: dict[str, Built] = {}
        self._needs_restoring = bool(runner.trials)

    @property
    def timers(self) -> Probes:
        return Probes(self._counts)

    def build(self, variant: Variant) -> Built:
        key = digest_of(codec.dumps(variant).decode())
        if key not in self._built:
            trial = self._earlier(key) or self._build(variant, key)
            results = self.runner.results(trial)
            self._built[key] = Built(results, bool(trial.status) or results.has_failure, self.runner.log(trial.number))
        return self._built[key]

    def must_build(self, variant: Variant, what: str) -> Built:
        built = self.build(variant)
        if built.failed:
            raise PsybuildError(f"the build failed {what}; here is its output", built.log)
        if not built.results.files:
            message = "the build command did not run psybuild; it must keep the environment; here is its output"
            raise UsageError(message, built.log)
        return built

    def run(self, variant: Variant, threads: int, what: str, limit: float | None = None) -> Run:
        """Runs the variant afresh at each call. A resumed search gets the recorded results back, in the same order."""
        key = digest_of(codec.dumps(variant).decode())
        built = self.build(variant)
        self._asked[key, threads] += 1
        purpose = f"{key} {threads} {self._asked[key, threads]}"
        earlier = self._earlier(purpose)
        self.runs += 1
        if not earlier and self._present != key and self._build(variant, key).status:
            raise PsybuildError("a build that had worked failed", self.runner.log(len(self.runner.trials)))
        trial = earlier or self._run(variant, threads, purpose, built, self.commands.time_limit or limit)
        place = self.runner.place(trial.number)
        failure = _FAILURES.get(trial.status, f"it exited with {trial.status}")
        answers = text_of(files.read(f"{place}/answers"))
        counts = codec.loads(Counts, files.read(f"{place}/counts"))
        outcome = failure or f"{trial.seconds:.3g} s"
        if earlier:
            outcome += ", from before"
        print(f"[{self.runs}] {what}: {outcome}", flush=True)
        return Run(failure, trial.seconds, answers, counts, self.runner.log(trial.number))

    @contextmanager
    def restoring(self) -> Iterator[None]:
        """On any exit, reruns the user's build command without steering, if a variant has altered the build."""
        try:
            yield
        finally:
            if self._needs_restoring:
                print("psybuild: restoring the build", flush=True)
                log = f"{self.runner.directory}/restoring.log"
                files.write_atomically(log, b"")
                if call([self.commands.build], {}, log, None)[0]:
                    print(f"{log}: warning: the build could not be restored; build it again", file=sys.stderr)

    def _earlier(self, purpose: str) -> Trial | None:
        return next((each for each in self.runner.trials if each.purpose == purpose), None)

    def _steer(self, variant: Variant) -> tuple[int, dict[str, str]]:
        site = self.site if variant.site else ""
        return self.runner.prepare(variant.switches, Steering(site, variant.probes))

    def _build(self, variant: Variant, key: str) -> Trial:
        shutil.rmtree(self.site, ignore_errors=True)
        for name, text in variant.site.items():
            files.write_atomically(f"{self.site}/{name}", text.encode())
        number, variables = self._steer(variant)
        self._present = None
        self._needs_restoring = True
        status, seconds = self._within_deadline(
            lambda limit: call([self.commands.build], variables, self.runner.log(number), limit)
        )
        self._present = key
        self._needs_restoring = variant != Variant()
        return self.runner.keep(Trial(number, key, status, seconds), BuildResults(self.runner.place(number)).inputs)

    def _run(self, variant: Variant, threads: int, purpose: str, built: Built, limit: float | None) -> Trial:
        number, variables = self._steer(variant)  # in case the command builds too
        place = self.runner.place(number)
        log = self.runner.log(number)
        commands = self.commands
        variables["OMP_NUM_THREADS"] = str(threads)
        shutil.rmtree(self._counts, ignore_errors=True)
        os.makedirs(self._counts)
        printed = f"{place}/{'printed' if commands.answers else 'answers'}"
        status, seconds = self._within_deadline(lambda left: call([commands.run], variables, log, left, printed), limit)
        files.write_atomically(f"{place}/counts", codec.dumps(read_counts(self._counts, built.catalogues)))
        shutil.rmtree(self._counts)
        if commands.answers:
            answers_status, _ = self._within_deadline(
                lambda left: call([commands.answers], variables, log, left, f"{place}/answers", printed)
            )
            if answers_status and not status:
                status = _NO_ANSWERS
        return self.runner.keep(Trial(number, purpose, status, seconds))

    def _within_deadline(
        self, work: Callable[[float | None], tuple[int, float]], limit: float | None = None
    ) -> tuple[int, float]:
        """Calls `work` with the nearer of `limit` and the search's deadline. Raises OutOfTimeError at the deadline."""
        left = None if self.deadline is None else self.deadline - time.monotonic()
        if left is None or (limit is not None and limit <= left):
            return work(limit)
        status, seconds = work(left) if left > 0 else (HUNG, 0)
        if status == HUNG:
            raise OutOfTimeError
        return status, seconds
