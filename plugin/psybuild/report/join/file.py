"""The report on one source file."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial

from psybuild.records.origins import Place
from psybuild.records.record import RecordedFinding
from psybuild.report import wording
from psybuild.report.hotness import Samples
from psybuild.report.join import advice, script, vector
from psybuild.report.join.gather import Compiled
from psybuild.report.join.placing import Copy, place_calls, place_remarks
from psybuild.report.join.texts import Text, scan_written
from psybuild.report.join.written import Written, latent_loops, written_loops
from psybuild.report.model import SHARED, Call, File, Hotness, Loop, Parallel, Vector
from psybuild.report.scan import loops as scanned
from psybuild.report.sources import Sources
from psybuild.report.units import Listing, Unit


@dataclass(frozen=True)
class Evidence:
    """What is known of the whole build."""

    sources: Sources
    compiled: dict[Listing, Compiled]
    samples: Samples | None
    vectoriser_ran: bool
    has_directives: bool  # some object calls an OpenMP or OpenACC run-time library


class Joiner:
    def __init__(self, unit: Unit, evidence: Evidence) -> None:
        self._unit, self._evidence = unit, evidence
        self._scan = scan_written(unit)
        self._texts = [Text(listing, self._scan) for listing in unit.listings]
        compiled = [evidence.compiled.get(listing, Compiled()) for listing in unit.listings]
        self._records = [record for each in compiled for record in each.records]
        self._placed: dict[scanned.Loop, list[Copy]] = {}
        for text, each in zip(self._texts, compiled, strict=True):
            self._placed |= place_remarks(text, each.remarks)
            text.calls = place_calls(text, each.remarks)
        self._loops = written_loops(unit, self._scan, self._texts)
        self._owners: dict[scanned.Loop, list[Written]] = defaultdict(list)
        for written in self._loops:
            for _, loop in written.compiled:
                self._owners[loop].append(written)
        self._doings = script.deal_transformations(unit.record, self._loops)
        self._calls = self._deal_calls()
        self._findings = self._deal_findings()
        self._samples = self._deal_samples()

    def file(self) -> File:
        unit, record = self._unit, self._unit.record
        file = File(
            unit.name,
            unit.mode,
            unit.target,
            record.script if record else None,
            remarks=bool(self._records),
            notes=(*unit.notes, *(note.text for note in (record.notes if record else ()))),
            loops=tuple(map(self._loop, self._loops)),
            code_blocks=record.code_blocks if record else (),
            steps=tuple(self._doings[None].steps),
            assumptions=tuple(self._doings[None].assumptions),
            findings=tuple(self._findings[None]),
            calls=tuple(self._calls[None]),
            latent=latent_loops(self._scan, self._loops),
            annotated=bool(record and record.annotated),
            transfers=record.transfers if record else (),
            passes=record.passes if record else (),
        )
        return replace(file, loops=tuple(replace(loop, verdict=wording.verdict(loop, file)) for loop in file.loops))

    def is_outdated(self) -> bool:
        """Whether the source has moved on from the text that was built. A missing source has not."""
        for written in self._loops:
            path = self._evidence.sources.path(self._unit, written.place.file)
            if written.loop.kind != "array" and self._evidence.sources.lines(path):
                # Only the first word: the preprocessor may have changed the rest.
                word = re.search(
                    "[a-z]+", self._scan.lines[self._scan.statements[written.loop.start].first - 1].lower()
                )
                if word and word[0] not in self._evidence.sources.line(self._unit, written.place).lower():
                    return True
        return False

    def _loop(self, written: Written) -> Loop:
        record, doings = self._unit.record, self._doings[written]
        line_at = partial(self._evidence.sources.line, self._unit)
        main, *copies = (
            replace(each, blame=replace(each.blame, text=line_at(each.blame.place).strip())) if each.blame else each
            for each in self._vectors(written)
        )
        parallel = self._parallel(written)
        loop = Loop(
            written.place,
            written.end_line,
            written.loop.scope.routine,
            written.loop.kind,
            written.loop.variable,
            len(written.loop.ancestors()),
            self._scan.statements[written.loop.start].text[:200],
            script=doings.outcome(parallel),
            parallel=parallel,
            vector=main,
            copies=tuple(each for each in copies if each.chain),
            steps=tuple(doings.steps),
            assumptions=tuple(doings.assumptions),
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
        tips = advice.advise(loop, family, self._scan, written.loop, self._unit.origins, line_at)
        return replace(loop, advice=tuple(tips))

    def _vectors(self, written: Written) -> list[Vector]:
        found = [
            each
            for text, loop in written.compiled
            for each in vector.verdicts(text, loop, self._placed, self._silence(text.listing))
        ]
        found.sort(
            key=lambda each: (
                each.state in vector.BEST_FIRST[4:],
                bool(each.chain),
                vector.BEST_FIRST.index(each.state),
            )
        )
        # Of a loop that was tiled or made from array syntax, the innermost part has the news.
        inner = [each for each in found if each.state != "outer"]
        return inner or found or [Vector(self._silence(self._unit.listings[0]))]

    def _silence(self, listing: Listing) -> str:
        """What it means that the compiler said nothing of a loop."""
        records = self._evidence.compiled.get(listing, Compiled()).records
        if not any(each.silence_tells for each in records):
            return "unknown"
        had_no_loops = self._evidence.vectoriser_ran and any(each.block_vectoriser_ran for each in records)
        return "silent" if had_no_loops or any(each.vectoriser_ran for each in records) else "off"

    def _parallel(self, written: Written) -> Parallel:
        parallel = script.parallel(written)
        # The inliner remarks on every call, those of the run-time library too. An unused routine has none either.
        is_compiled = not self._evidence.has_directives or any(loop in self._placed for loop in self._nest(written))
        records = [
            record
            for text, _ in written.compiled[:1]
            for record in self._evidence.compiled.get(text.listing, Compiled()).records
        ]
        if is_compiled and any(each.calls_listed for each in records) and not any(each.runtimes for each in records):
            return replace(parallel, state="ignored" if parallel.state in SHARED else parallel.state, inside="")
        return parallel

    def _nest(self, written: Written) -> list[scanned.Loop]:
        nest = [loop for _, loop in written.compiled]
        for loop in nest:
            nest += loop.children
        return nest

    def _hotness(self, written: Written) -> Hotness | None:
        if samples := self._evidence.samples:
            count = self._samples[written]
            return Hotness("samples", count, round(count / samples.total, 5)) if count else None
        counts = [
            sum(max(each.count for each in copy) for copy in self._placed.get(loop, ())) for _, loop in written.compiled
        ]
        return Hotness("iterations", max(counts), 0) if any(counts) else None

    def _innermost(self, text: Text, index: int | None) -> list[Written]:
        around = text.around(index) if index is not None else []
        return next((self._owners[loop] for loop in around if loop in self._owners), [])

    def _deal_calls(self) -> dict[Written | None, list[Call]]:
        dealt: dict[Written | None, list[Call]] = defaultdict(list)
        for text in self._texts:
            for index in sorted(text.calls, key=lambda at: at or 0):
                for owner in self._innermost(text, index) or (None,):
                    dealt[owner] += sorted(text.calls[index].values(), key=lambda call: call.callee)
        return dealt

    def _deal_findings(self) -> dict[Written | None, list[RecordedFinding]]:
        dealt: dict[Written | None, list[RecordedFinding]] = defaultdict(list)
        layers = {text.listing.name: text for text in self._texts if text.listing.is_psy_layer}
        for finding in self._unit.record.findings if self._unit.record else ():
            if finding.generated and (text := layers.get(finding.generated.file)):
                owners = self._innermost(text, text.scan.index_at(finding.generated.line))
            else:
                owners = [each for each in self._loops if each.place == finding.loop]
                owners = owners or [each for each in self._loops if each.holds(finding.place)][-1:]
            dealt[owners[0] if owners else None].append(finding)
        return dealt

    def _deal_samples(self) -> Counter[Written]:
        """A loop's samples include those of the loops inside it, and not those of the routines that it calls."""
        dealt: Counter[Written] = Counter()
        for text in self._texts if self._evidence.samples else ():
            assert self._evidence.samples
            for (view, line), count in self._evidence.samples.lines.get(text.listing, Counter()).items():
                if (index := text.index(view, line)) is not None:
                    for written in {each for loop in text.around(index) for each in self._owners.get(loop, ())}:
                        dealt[written] += count
        return dealt
