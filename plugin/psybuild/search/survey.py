"""The first step of `measure` and `tune`: finds the loops worth timing, and the serial answers."""

from dataclasses import dataclass, replace

from psybuild.errors import PsybuildError, UsageError
from psybuild.records.probes import ALL
from psybuild.search import answers
from psybuild.search.model import Built, Model, Run, Variant

# A timer costs about 0.1 microseconds, and a threaded loop has three.
_SHORTEST = 10e-6  # the least mean seconds per execution for a loop to be timed
_MOSTLY_INSIDE = 0.7


@dataclass(frozen=True)
class Survey:
    built: Built
    run: Run  # under the site, with every loop timed
    timed: tuple[str, ...]
    serial: Variant

    @property
    def is_timed_inside(self) -> bool:
        """Whether to use the probes' times, as the run command spends much time outside the model, as in a queue."""
        return 0 < self.run.counts.seconds < _MOSTLY_INSIDE * self.run.seconds

    def seconds(self, run: Run) -> float:
        return run.counts.seconds if self.is_timed_inside and run.counts.seconds else run.seconds


def survey(model: Model, threads: int) -> Survey:
    variant = Variant(probes=replace(model.timers, timed=(ALL,), in_detail=True))
    built = model.build(variant)
    if built.failed:
        model.must_build(Variant(), "as it stands")
    built = model.must_build(variant, "with psybuild's timers")
    run = model.run(variant, threads, f"every loop timed, {on_threads(threads)}")
    counts = run.counts.loops.items()
    timed = sorted(name for name, each in counts if not each.is_partial and each.seconds >= _SHORTEST * each.calls)
    # Annotated files get "plain", which changes no loop but still keeps large arrays off the stack.
    switches = {}
    for name in built.results.files:
        record = built.results.record(name)
        switches[name] = "plain" if record and record.annotated else "untouched"
    return Survey(built, run, tuple(timed), Variant(switches))


def on_threads(threads: int) -> str:
    return "on 1 thread" if threads == 1 else f"on {threads} threads"


def serial_run(model: Model, variant: Variant, earlier: Run | None = None) -> Run:
    """Builds and runs the serial model. Raises if it fails, gives no answers, or differs from the `earlier` run."""
    model.must_build(variant, "with the site's changes switched off")
    run = model.run(variant, 1, "serial")
    if run.failure:
        raise PsybuildError(f"the serial model fails: {run.failure}; here is its output", run.log)
    advice = "give --answers with a command that prints only the results"
    if not run.answers.strip():
        raise UsageError(f"the run gives no answers to compare; {advice}")
    if earlier and (difference := answers.first_difference(earlier.answers, run.answers, model.commands.tolerance)):
        raise UsageError(f"two serial runs differ; {advice}{answers.shown(difference, ('first', 'second'))}")
    return run


def fault_in(run: Run, serial: Run, model: Model) -> str:
    """Describes how a run failed or differed from the serial answers. Empty if it gave the same answers."""
    if run.failure:
        return f"{run.failure}; its output is in {run.log}"
    difference = answers.first_difference(serial.answers, run.answers, model.commands.tolerance)
    return f"the answers differ{answers.shown(difference, ('serial', 'now'))}" if difference else ""
