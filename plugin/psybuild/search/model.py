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
    told: BuildResults
    failed: bool
    log: str

    @cached_property
    def catalogues(self) -> list[Catalogue]:
        return [each for name in self.told.files for each in catalogues_in(self.told.fortran(name))]

    @cached_property
    def loops(self) -> dict[str, Probed]:
        return {loop.loop: loop for each in self.catalogues for loop in each.loops}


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
        self._asked = Counter[str]()
        self._built: dict[str, Built] = {}
        self._is_disturbed = bool(runner.trials)

    @property
    def timers(self) -> Probes:
        return Probes(self._counts)

    def build(self, variant: Variant) -> Built:
        key = digest_of(codec.dumps(variant).decode())
        if key not in self._built:
            trial = self._earlier(key) or self._build(variant, key)
            told = self.runner.told(trial)
            self._built[key] = Built(told, bool(trial.status) or told.has_failure, self.runner.log(trial.number))
        return self._built[key]

    def must_build(self, variant: Variant, what: str) -> Built:
        built = self.build(variant)
        if built.failed:
            raise PsybuildError(f"the build failed {what}; here is its output", built.log)
        if not built.told.files:
            message = "the build command did not run psybuild; it must keep the environment; here is its output"
            raise UsageError(message, built.log)
        return built

    def run(self, variant: Variant, threads: int, what: str, limit: float | None = None) -> Run:
        """Runs the variant afresh at each call. A resumed search gets the recorded results back, in the same order."""
        key = digest_of(codec.dumps(variant).decode())
        built = self.build(variant)
        self._asked[f"{key} {threads}"] += 1
        purpose = f"{key} {threads} {self._asked[f'{key} {threads}']}"
        earlier = self._earlier(purpose)
        self.runs = self.runs + 1
        if not earlier and self._present != key and self._build(variant, key).status:
            raise PsybuildError("a build that had worked failed", self.runner.log(len(self.runner.trials)))
        trial = earlier or self._run(variant, threads, purpose, built, self.commands.time_limit or limit)
        place = self.runner.place(trial.number)
        failure = _FAILURES.get(trial.status, f"it exited with {trial.status}")
        answers = text_of(files.read(f"{place}/answers"))
        counts = codec.loads(Counts, files.read(f"{place}/counts"))
        print(
            f"[{self.runs}] {what}: {failure or f'{trial.seconds:.3g} s'}{', from before' * bool(earlier)}", flush=True
        )
        return Run(failure, trial.seconds, answers, counts, self.runner.log(trial.number))

    @contextmanager
    def restoring(self) -> Iterator[None]:
        """On any exit, reruns the user's build command without steering, if a variant has altered the build."""
        try:
            yield
        finally:
            if self._is_disturbed:
                print("psybuild: restoring the build", flush=True)
                log = f"{self.runner.directory}/restoring.log"
                files.write_atomically(log, b"")
                if call([self.commands.build], {}, log, None)[0]:
                    print(f"{log}: warning: the build could not be restored; build it again", file=sys.stderr)

    def _earlier(self, purpose: str) -> Trial | None:
        return next((each for each in self.runner.trials if each.purpose == purpose), None)

    def _steer(self, variant: Variant) -> tuple[int, dict[str, str]]:
        return self.runner.prepare(variant.switches, Steering(self.site * bool(variant.site), variant.probes))

    def _build(self, variant: Variant, key: str) -> Trial:
        shutil.rmtree(self.site, ignore_errors=True)
        for name, text in variant.site.items():
            files.write_atomically(f"{self.site}/{name}", text.encode())
        number, variables = self._steer(variant)
        self._present = None
        self._is_disturbed = True
        status, seconds = self._timely(
            lambda limit: call([self.commands.build], variables, self.runner.log(number), limit)
        )
        self._present = key
        self._is_disturbed = variant != Variant()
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
        status, seconds = self._timely(lambda left: call([commands.run], variables, log, left, printed), limit)
        files.write_atomically(f"{place}/counts", codec.dumps(read_counts(self._counts, built.catalogues)))
        shutil.rmtree(self._counts)
        if commands.answers:
            said = self._timely(
                lambda left: call([commands.answers], variables, log, left, f"{place}/answers", printed)
            )
            status = status or _NO_ANSWERS * bool(said[0])
        return self.runner.keep(Trial(number, purpose, status, seconds))

    def _timely(
        self, work: Callable[[float | None], tuple[int, float]], limit: float | None = None
    ) -> tuple[int, float]:
        """Calls `work` with the nearer of `limit` and the search's deadline. Raises OutOfTimeError at the deadline."""
        left = None if self.deadline is None else self.deadline - time.monotonic()
        is_nearer = left is not None and (limit is None or left < limit)
        status, seconds = work(left if is_nearer else limit) if left is None or left > 0 else (HUNG, 0)
        if status == HUNG and is_nearer:
            raise OutOfTimeError
        return status, seconds
