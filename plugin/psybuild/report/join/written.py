"""The loops that the user wrote, each with the compiled loops that it became."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from psybuild.records.origins import Place
from psybuild.report.code.loop import Loop
from psybuild.report.code.loop_forest import LoopForest
from psybuild.report.code.statements import is_code
from psybuild.report.join.identity import of_kernel, of_loop
from psybuild.report.join.texts import CompiledText
from psybuild.report.model import Identity
from psybuild.report.units import Unit


@dataclass(eq=False)
class WrittenLoop:
    """A loop as the user wrote it."""

    place: Place
    end_line: int
    loop: Loop  # in the user's text; for a kernel, a stand-in for its invoke
    identity: Identity
    kernel: str = ""
    compiled: list[tuple[CompiledText, Loop]] = field(default_factory=list)

    def holds(self, place: Place | None) -> bool:
        return place is not None and place.file == self.place.file and self.place.line <= place.line <= self.end_line


def written_loops(unit: Unit, written: LoopForest, texts: list[CompiledText]) -> list[WrittenLoop]:
    became: dict[Loop, list[tuple[CompiledText, Loop]]] = defaultdict(list)
    kernels: list[WrittenLoop] = []
    for text in texts:
        if text.listing.is_psy_layer:
            kernels += _kernels(unit, written, text)
            continue
        unmapped: dict[tuple[str, str], list[Loop]] = defaultdict(list)
        for loop in sorted(text.forest.loops.values(), key=lambda each: each.start):
            if original := _original(written, text, loop):
                became[original].append((text, loop))
            else:
                unmapped[loop.routine, loop.variable].append(loop)
        for original in list(written.loops.values()):
            if original not in became and original.kind != "array":
                # A loop that a script rebuilt maps to no original line, so it is matched by its variable.
                rebuilt = unmapped[original.routine, original.variable]
                loops = _fused_into(written, text, original) or ([rebuilt.pop(0)] if rebuilt else [])
                became[original] = [(text, loop) for loop in loops]
    found = [_entry(unit, written, loop, of_loop(written, loop), compiled) for loop, compiled in became.items()]
    return sorted([*filter(None, found), *kernels], key=lambda each: each.loop.start)


def _entry(
    unit: Unit,
    written: LoopForest,
    loop: Loop,
    identity: Identity,
    compiled: list[tuple[CompiledText, Loop]],
    kernel: str = "",
) -> WrittenLoop | None:
    first = unit.origins.place(written.statements[loop.start].number)
    last = unit.origins.place(written.statements[loop.stop].source.last)
    if not first:
        return None
    return WrittenLoop(
        first, last.line if last and last.file == first.file else first.line, loop, identity, kernel, compiled
    )


def _original(written: LoopForest, text: CompiledText, loop: Loop) -> Loop | None:
    if text.forest is written:
        return loop
    line = text.listing.written_line(text.line(loop))
    index = written.index_at(line) if line else None
    if index is None:
        return None
    on_line = []
    for at in range(index, len(written.statements)):
        if written.statements[at].number > line:
            break
        if at in written.loops:
            on_line.append(written.loops[at])
    same = [each for each in on_line if each.variable == loop.variable]
    if not on_line:
        return written.implicit_loop(index)
    if len(same) < 2:
        return (same or on_line)[0]
    compiled = _statement_texts(text.forest, loop)
    return min(same, key=lambda each: len(_statement_texts(written, each) - compiled))


def _statement_texts(forest: LoopForest, loop: Loop) -> set[str]:
    """What tells a loop from others that start on its line."""
    return {statement.text for statement in forest.statements[loop.start : loop.stop + 1]}


def _fused_into(written: LoopForest, text: CompiledText, original: Loop) -> list[Loop]:
    """The compiled loop that now holds the statements of a loop that was fused with another."""
    first = written.statements[original.start].number
    last = written.statements[original.stop].source.last
    outside = original.ancestors()
    for index, statement in enumerate(text.forest.statements):
        if first < text.listing.written_line(statement.number) < last and is_code(statement):
            around = [each for each in text.around(index) if each.start != index]
            around = [each for each in around if _original(written, text, each) not in outside]
            return [each for each in around if each.variable == original.variable][:1] or around[:1]
    return []


def _kernels(unit: Unit, written: LoopForest, text: CompiledText) -> list[WrittenLoop]:
    """One entry for each kernel call of a PSy layer, however a script has coloured, tiled or fused its loops."""
    found = []
    seen: Counter[tuple[int, str]] = Counter()
    for line, kernel in unit.record.kernel_lines if unit.record else ():
        index = text.forest.index_at(line)
        invoke = written.index_at(text.listing.written_line(line))
        if index is None or invoke is None or text.forest.statements[index].number != line:
            continue
        around = [each for each in text.around(index) if each.kind != "array"]
        if around and around[0].start != index:
            seen[invoke, kernel] += 1
            stand_in = Loop(invoke, invoke, "kernel", kernel, written.scope(invoke), written.innermost(invoke))
            identity = of_kernel(written.statements[invoke], kernel, seen[invoke, kernel])
            compiled = [(text, loop) for loop in reversed(around)]
            found.append(_entry(unit, written, stand_in, identity, compiled, kernel))
    return list(filter(None, found))
