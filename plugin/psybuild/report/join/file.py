"""The report on one source file."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial

from psybuild.records.origins import Place
from psybuild.report import wording
from psybuild.report.code.loop import Loop as CodeLoop
from psybuild.report.hotness import Samples
from psybuild.report.join import advice, script, sharing, vector
from psybuild.report.join.findings import findings_by_loop
from psybuild.report.join.gather import Compiled
from psybuild.report.join.identity import of_latent_loops, without_literals
from psybuild.report.join.placing import CopyRemarks, place_calls, place_remarks
from psybuild.report.join.texts import CompiledText, written_forest
from psybuild.report.join.written import WrittenLoop, written_loops
from psybuild.report.model import SHARED, Call, File, Hotness, Loop, Parallel, Vector
from psybuild.report.sources import Sources
from psybuild.report.units import CompiledFile, Unit


@dataclass(frozen=True)
class Evidence:
    """The build-wide inputs to each file's report: sources, compiler remarks and profile samples."""

    sources: Sources
    compiled: dict[CompiledFile, Compiled]
    samples: Samples | None
    vectoriser_ran: bool
    has_directives: bool  # some object calls an OpenMP or OpenACC run-time library


class Joiner:
    """Builds one file's report, attaching the script's, verifier's, compiler's and profiler's results to its loops."""

    def __init__(self, unit: Unit, evidence: Evidence) -> None:
        self._unit = unit
        self._evidence = evidence
        self._forest = written_forest(unit)
        self._texts = [CompiledText(listing, self._forest) for listing in unit.listings]
        compiled = [evidence.compiled.get(listing, Compiled()) for listing in unit.listings]
        self._records = [record for each in compiled for record in each.records]
        self._placed: dict[CodeLoop, list[CopyRemarks]] = {}
        for text, each in zip(self._texts, compiled, strict=True):
            self._placed |= place_remarks(text, each.remarks)
            text.calls = place_calls(text, each.remarks)
        self._loops = written_loops(unit, self._forest, self._texts)
        self._owners: dict[CodeLoop, list[WrittenLoop]] = defaultdict(list)
        for written in self._loops:
            for _, loop in written.compiled:
                self._owners[loop].append(written)
        self._work = script.work_by_loop(unit.record, self._loops)
        self._calls = self._calls_by_loop()
        self._findings = findings_by_loop(
            unit.record.findings if unit.record else (), self._texts, self._loops, self._innermost
        )
        self._by_source = {each.loop: each for each in self._loops}
        self._enabled = sharing.enabled_apis(unit.flags, self._texts, self._records) if unit.flags else None
        self._samples = self._samples_by_loop()

    def file(self) -> File:
        unit = self._unit
        record = self._unit.record
        file = File(
            unit.name,
            unit.mode,
            unit.target,
            record.script if record else None,
            remarks=bool(self._records),
            notes=(*unit.notes, *(note.text for note in (record.notes if record else ()))),
            code_blocks=record.code_blocks if record else (),
            steps=tuple(self._work[None].steps),
            assumptions=tuple(self._work[None].assumptions),
            findings=tuple(self._findings[None]),
            calls=tuple(self._calls[None]),
            latent=of_latent_loops(self._forest, {each.loop.start for each in self._loops}),
            annotated=bool(record and record.annotated),
            transfers=record.transfers if record else (),
            passes=record.passes if record else (),
            verified=record.verified if record else None,
            enabled=self._enabled,
            dormant=self._unit.is_dormant,
            whole_directives=True,
        )
        return replace(file, loops=tuple(self._loop(each, file) for each in self._loops))

    def is_outdated(self) -> bool:
        """Whether the source was edited after the build. A source that is missing counts as unchanged."""
        for written in self._loops:
            path = self._evidence.sources.path(self._unit, written.place.file)
            if written.loop.kind != "array" and self._evidence.sources.lines(path):
                # Only the first word: the preprocessor may have changed the rest.
                word = re.search(
                    "[a-z]+", self._forest.lines[self._forest.statements[written.loop.start].number - 1].lower()
                )
                if word and word[0] not in self._evidence.sources.line(self._unit, written.place).lower():
                    return True
        return False

    def _loop(self, written: WrittenLoop, file: File) -> Loop:
        record = self._unit.record
        work = self._work[written]
        line_at = partial(self._evidence.sources.line, self._unit)
        main, *copies = (
            replace(each, blame=replace(each.blame, text=line_at(each.blame.place).strip())) if each.blame else each
            for each in self._vectors(written)
        )
        parallel = self._parallel(written)
        loop = Loop(
            written.place,
            written.end_line,
            written.loop.routine,
            written.loop.kind,
            written.loop.variable,
            len(written.loop.ancestors()),
            without_literals(self._forest.statements[written.loop.start])[:200],
            script=work.outcome(parallel),
            parallel=parallel,
            vector=main,
            copies=tuple(each for each in copies if each.chain),
            steps=tuple(work.steps),
            assumptions=tuple(work.assumptions),
            code_blocks=tuple(
                each
                for each in (record.code_blocks if record else ())
                if written.holds(Place(each.target.file, each.target.line))
            ),
            findings=tuple(self._findings[written]),
            calls=tuple(self._calls[written]),
            hotness=self._hotness(written),
            generated=tuple(Place(text.listing.name, text.line(each)) for text, each in written.compiled if record),
            identity=written.identity,
        )
        family = self._records[0].family if self._records else ""
        tips = advice.advise(loop, family, self._forest, written.loop, self._unit.origins, line_at)
        return replace(loop, advice=tuple(tips), verdict=wording.verdict(loop, file))

    def _vectors(self, written: WrittenLoop) -> list[Vector]:
        found = [
            each
            for text, loop in written.compiled
            for each in vector.verdicts(text, loop, self._placed, self._state_without_remark(text.listing))
        ]
        found.sort(
            key=lambda each: (
                each.state in vector.BEST_FIRST[4:],
                bool(each.chain),
                vector.BEST_FIRST.index(each.state),
            )
        )
        # A loop that was tiled, or made from array syntax, is judged by its innermost part.
        inner = [each for each in found if each.state != "outer"]
        return inner or found or [Vector(self._state_without_remark(self._unit.listings[0]))]

    def _state_without_remark(self, listing: CompiledFile) -> str:
        """The `Vector.state` of a loop that the compiler said nothing about."""
        records = self._evidence.compiled.get(listing, Compiled()).records
        if not any(each.no_remark_means_not_run for each in records):
            return "unknown"
        had_no_loops = self._evidence.vectoriser_ran and any(each.block_vectoriser_ran for each in records)
        return "silent" if had_no_loops or any(each.vectoriser_ran for each in records) else "off"

    def _parallel(self, written: WrittenLoop) -> Parallel:
        parallel = sharing.parallel(written)
        if parallel.dropped and sharing.is_moved_in(written, self._by_source):
            parallel = replace(parallel, moved_in=True)
        if (parallel.state in SHARED or parallel.inside) and self._is_ignored(written):
            return replace(parallel, state="ignored" if parallel.state in SHARED else parallel.state, inside="")
        return parallel

    def _is_ignored(self, written: WrittenLoop) -> bool:
        """Whether the compiler treated the loop's directives as comments."""
        text = written.compiled[0][0]
        records = self._evidence.compiled.get(text.listing, Compiled()).records
        if any(each.runtimes for each in records):
            return False
        if self._unit.flags and self._unit.flags.are_all:
            apis = {
                each.directive.api for _, loop in written.compiled for each in text.forest.directives_at(loop.start)
            }
            if apis and apis.isdisjoint(self._enabled or ()):
                return True
        # The inliner lists every call, so none to the run-time library means no directives, or an unused routine.
        nest = (each for _, loop in written.compiled for each in loop.nest())
        is_compiled = not self._evidence.has_directives or any(loop in self._placed for loop in nest)
        return is_compiled and any(each.calls_listed for each in records)

    def _hotness(self, written: WrittenLoop) -> Hotness | None:
        if samples := self._evidence.samples:
            count = self._samples[written]
            return Hotness("samples", count, round(count / samples.total, 5)) if count else None
        counts = [self._iterations(loop) for _, loop in written.compiled]
        return Hotness("iterations", max(counts), 0) if any(counts) else None

    def _iterations(self, loop: CodeLoop) -> int:
        """The profile's count for a loop, over all its compiled copies."""
        total = 0
        for copy in self._placed.get(loop, ()):
            total += max(remark.count for remark in copy)
        return total

    def _innermost(self, text: CompiledText, index: int | None) -> list[WrittenLoop]:
        around = text.around(index) if index is not None else []
        return next((self._owners[loop] for loop in around if loop in self._owners), [])

    def _calls_by_loop(self) -> dict[WrittenLoop | None, list[Call]]:
        found: dict[WrittenLoop | None, list[Call]] = defaultdict(list)
        for text in self._texts:
            for index in sorted(text.calls, key=lambda at: at or 0):
                for owner in self._innermost(text, index) or (None,):
                    found[owner] += sorted(text.calls[index].values(), key=lambda call: call.callee)
        return found

    def _samples_by_loop(self) -> Counter[WrittenLoop]:
        """Count each loop's samples, including those of its inner loops but not of the routines that it calls."""
        found: Counter[WrittenLoop] = Counter()
        for text in self._texts if self._evidence.samples else ():
            assert self._evidence.samples
            for (view, line), count in self._evidence.samples.lines.get(text.listing, Counter()).items():
                if (index := text.index(view, line)) is not None:
                    for written in {each for loop in text.around(index) for each in self._owners.get(loop, ())}:
                        found[written] += count
        return found
