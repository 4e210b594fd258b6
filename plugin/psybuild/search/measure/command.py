"""Runs a measurement: the sequence of builds and runs, and the result."""

import shlex
import sys
from dataclasses import replace

from psybuild import files
from psybuild.records import codec
from psybuild.records.measurement import FILE, Measurement, Timing
from psybuild.records.probes import ALL, Claim, Probes, claim_name
from psybuild.search import samples
from psybuild.search.measure import formatting, loops, promises
from psybuild.search.model import Built, Model, Run, Variant
from psybuild.search.survey import Survey, fault_in, on_threads, serial_run, survey


def measure(model: Model, threads: list[int], repeats: int, top: int) -> int:
    with model.restoring():
        found, built = _Measuring(model, threads).run(repeats)
    for tree in built.results.trees:
        files.write_atomically(f"{tree.out}/{FILE}", codec.dumps(found))
    print("", *formatting.lines(found, built.results, top), sep="\n")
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
        runs = self._run_threaded(timed, repeats)
        if not self._faults:
            self._run_serial(repeats - len(self._serial))
        checks, held = self._check_claims(promises.claims_in(built.results))
        worst, backwards = self._worst_order()
        plain = model.must_build(Variant(), "as it stands")
        for count in self._threads:
            self._checked(Variant(), count, f"with no timers, {on_threads(count)}")
        is_same = set() if self._faults else set(backwards)
        found = Measurement(
            fault=worst or self._fault(),
            answers=formatting.tested(self._threads, len(backwards), model.commands.tolerance),
            promises=tuple(promises.outcomes(checks, held, is_same)),
            records={f"{name.rpartition('.')[0]}.opt.json": each.record for name, each in plain.results.files.items()},
        )
        return (found if found.fault else self._with_times(found, built, runs)), plain

    def _run_serial(self, count: int) -> None:
        self._serial += [serial_run(self._model, self._serial_build, self._serial[0]) for _ in range(count)]

    def _run_threaded(self, variant: Variant, repeats: int) -> dict[int, list[Run]]:
        """The runs at each number of threads, which take turns. The first fault ends them."""
        runs: dict[int, list[Run]] = {count: [] for count in self._threads}
        for _ in range(repeats):
            for count in self._threads:
                if self._faults:
                    return runs
                runs[count].append(self._checked(variant, count, f"under the site, {on_threads(count)}"))
        return runs

    def _check_claims(self, claims: list[Claim]) -> tuple[Built | None, dict[Claim, bool | None]]:
        """The build that checks the claims, and whether each held. That is None for one that was not reached."""
        if not claims:
            return None, {}
        model = self._model
        checking = replace(self._survey.serial, probes=replace(model.timers, claims=tuple(claims)))
        built = model.must_build(checking, "with psybuild's checks")
        held = model.run(checking, 1, "serial, with the promises checked").counts.claims
        return built, {claim: held.get(claim_name(claim)) for claim in claims}

    def _checked(self, variant: Variant, threads: int, what: str) -> Run:
        run = self._model.run(variant, threads, what)
        if fault := fault_in(run, self._serial[0], self._model):
            self._faults.append((threads, f"{what}, {fault}"))
        return run

    def _with_times(self, found: Measurement, built: Built, runs: dict[int, list[Run]]) -> Measurement:
        serial = tuple(map(self._survey.seconds, self._serial))
        timings = [Timing(0, serial, (1, 1, 1))]
        for threads, some in runs.items():
            seconds = tuple(map(self._survey.seconds, some))
            timings.append(Timing(threads, seconds, samples.ratio(serial, seconds)))
        if self._survey.is_timed_inside:
            found = replace(found, answers=f"{found.answers} Times are taken inside the model.")
        times = loops.Times(built, self._serial, runs[self._threads[-1]], self._survey.seconds)
        return replace(
            found,
            timings=tuple(timings),
            parallel_share=times.parallel_share(),
            transfer_seconds=times.transfer_seconds(),
            loops=tuple(times.slowest_first()),
        )

    def _worst_order(self) -> tuple[str, list[str]]:
        """Runs the parallel loops backwards. Returns the fault, if one loop is to blame, and the loops reversed."""
        model = self._model
        threads = self._threads[-1]
        variant = Variant(probes=Probes("", backwards=(ALL,)))
        built = model.must_build(variant, "with its parallel loops backwards")
        backwards = suspects = [name for each in built.catalogues for name in dict.fromkeys(each.backwards)]
        if backwards:
            self._checked(variant, threads, f"with the parallel loops backwards, {on_threads(threads)}")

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
        return fault and formatting.blamed(suspects[0], built.results, fault), backwards

    def _fault(self) -> str:
        if not self._faults:
            return ""
        threads, fault = self._faults[0]
        commands = self._model.commands
        expected = f"{self._model.runner.directory}/serial-answers"
        files.write_atomically(expected, self._serial[0].answers.encode())
        same = [sys.executable, "-m", "psybuild.search.answers", expected, str(commands.tolerance)]
        answers = f"({commands.answers})" if commands.answers else "cat"
        # The answers may be in a file, which is complete only once the run has ended.
        printed = shlex.quote(f"{expected}.printed")
        test = f"({commands.run}) > {printed} && {answers} < {printed} | {shlex.join(same)}"
        command = f"({commands.build}) || exit 125; export OMP_NUM_THREADS={threads}; {test}"
        advice = (
            "If that line is no result, give --answers. If only the last digits differ, give --tolerance. Otherwise:"
        )
        return f"psybuild: error: {fault}\n{advice}\n  psybuild bisect {shlex.quote(command)}"
