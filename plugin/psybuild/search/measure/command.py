"""Runs a measurement: the sequence of builds and runs, and the result."""

import shlex
import sys
from dataclasses import replace

from psybuild import files
from psybuild.records import codec
from psybuild.records.measurement import FILE, Measurement, Timing
from psybuild.records.probes import ALL, Probes, claim_name
from psybuild.search import samples
from psybuild.search.measure import loops, promises, words
from psybuild.search.model import Built, Model, Run, Variant
from psybuild.search.survey import Survey, fault_in, on, serial_run, survey


def measure(model: Model, threads: list[int], repeats: int, top: int) -> int:
    with model.restoring():
        found, built = _Measuring(model, threads).run(repeats)
    for tree in built.told.trees:
        files.write_atomically(f"{tree.out}/{FILE}", codec.dumps(found))
    print("", *words.lines(found, built.told, top), sep="\n")
    model.runner.forget()
    return int(bool(found.fault) or any(each.outcome == promises.BROKEN for each in found.promises))


class _Measuring:
    def __init__(self, model: Model, threads: list[int]) -> None:
        self._model = model
        self._threads = threads
        self._survey: Survey = survey(model, threads[-1])
        self._timers = replace(model.timers, timed=self._survey.timed, in_detail=True)
        self._serial_build = replace(self._survey.serial, probes=self._timers)
        self._serial = [serial_run(model, self._serial_build)]
        self._faults: list[tuple[int, str]] = []  # with the number of threads

    def run(self, repeats: int) -> tuple[Measurement, Built]:
        """Does all the runs. Serial ones come before and after the rest, so that machine drift shows as noise."""
        model = self._model
        timed = Variant(probes=self._timers)
        self._run_serial(max(repeats // 2, 1))
        built = model.must_build(timed, "with psybuild's timers")
        runs = {count: list[Run]() for count in self._threads}
        for count in (each for _ in range(repeats) for each in self._threads if not self._faults):
            runs[count].append(self._checked(timed, count, f"under the site, {on(count)}"))
        self._run_serial(0 if self._faults else repeats - len(self._serial))
        claims = promises.claims_in(built.told)
        checking = replace(self._survey.serial, probes=replace(model.timers, claims=tuple(claims)))
        checks = model.must_build(checking, "with psybuild's checks") if claims else None
        held = model.run(checking, 1, "serial, with the promises checked").counts.claims if checks else {}
        worst, backwards = self._worst_order()
        plain = model.must_build(Variant(), "as it stands")
        for count in self._threads:
            self._checked(Variant(), count, f"with no timers, {on(count)}")
        is_same = set() if self._faults else set(backwards)
        found = Measurement(
            fault=worst or self._fault(),
            answers=words.tested(self._threads, len(backwards), model.commands.tolerance),
            promises=tuple(promises.outcomes(checks, {x: held.get(claim_name(x)) for x in claims}, is_same)),
            records={f"{name.rpartition('.')[0]}.opt.json": each.record for name, each in plain.told.files.items()},
        )
        return (found if found.fault else self._with_times(found, built, runs)), plain

    def _run_serial(self, count: int) -> None:
        self._serial += [serial_run(self._model, self._serial_build, self._serial[0]) for _ in range(count)]

    def _checked(self, variant: Variant, threads: int, what: str) -> Run:
        run = self._model.run(variant, threads, what)
        if fault := fault_in(run, self._serial[0], self._model):
            self._faults.append((threads, f"{what}, {fault}"))
        return run

    def _with_times(self, found: Measurement, built: Built, runs: dict[int, list[Run]]) -> Measurement:
        seconds = {count: tuple(map(self._survey.seconds, some)) for count, some in {0: self._serial, **runs}.items()}
        timings = tuple(
            Timing(x, own, samples.ratio(seconds[0], own) if x else (1, 1, 1)) for x, own in seconds.items()
        )
        times = loops.Times(built, self._serial, runs[self._threads[-1]], self._survey.seconds)
        return replace(
            found,
            answers=found.answers + " Times are taken inside the model." * self._survey.is_timed_inside,
            timings=timings,
            parallel_share=times.parallel_share(),
            transfer_seconds=times.transfer_seconds(),
            loops=tuple(times.dearest_first()),
        )

    def _worst_order(self) -> tuple[str, list[str]]:
        """Runs the parallel loops backwards. Returns the fault, if one loop is to blame, and the loops reversed."""
        model = self._model
        threads = self._threads[-1]
        variant = Variant(probes=Probes("", backwards=(ALL,)))
        built = model.must_build(variant, "with its parallel loops backwards")
        backwards = suspects = [name for each in built.catalogues for name in dict.fromkeys(each.backwards)]
        if backwards:
            self._checked(variant, threads, f"with the parallel loops backwards, {on(threads)}")

        def fault_with(some: list[str]) -> str:
            """The fault, if any, with these loops reversed. It runs on one thread, to be deterministic."""
            variant = Variant(probes=Probes("", backwards=tuple(some)))
            model.must_build(variant, "with some loops backwards")
            return fault_in(model.run(variant, 1, f"with {len(some)} of the loops backwards"), self._serial[0], model)

        if not (self._faults and backwards and fault_with(suspects)) or fault_with([]):
            return "", backwards
        while suspects[1:]:
            half = suspects[: len(suspects) // 2]
            suspects = half if fault_with(half) else suspects[len(half) :]
        fault = fault_with(suspects)
        return fault and words.blamed(suspects[0], built.told, fault), backwards

    def _fault(self) -> str:
        if not self._faults:
            return ""
        (threads, fault) = self._faults[0]
        commands = self._model.commands
        expected = f"{self._model.runner.directory}/serial-answers"
        files.write_atomically(expected, self._serial[0].answers.encode())
        same = [sys.executable, "-m", "psybuild.search.answers", expected, str(commands.tolerance)]
        pipeline = (f"({each})" for each in (commands.run, commands.answers) if each)
        # The answers may be in a file, which is complete only once the run has ended.
        printed = shlex.quote(f"{expected}.printed")
        test = f"{next(pipeline)} > {printed} && {next(pipeline, 'cat')} < {printed} | {shlex.join(same)}"
        command = f"({commands.build}) || exit 125; export OMP_NUM_THREADS={threads}; {test}"
        advice = (
            "If that line is no result, give --answers. If only the last digits differ, give --tolerance. Otherwise:"
        )
        return f"psybuild: error: {fault}\n{advice}\n  psybuild bisect {shlex.quote(command)}"
