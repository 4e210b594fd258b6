"""The loops that the user wrote, each with the compiled loops that it became."""

import hashlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from psybuild.fortran import lenient
from psybuild.records.origins import Place
from psybuild.report.join.texts import CompiledText
from psybuild.report.model import MOST_WRITES, Identity
from psybuild.report.scan import names
from psybuild.report.scan.loops import Loop, Scan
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


def written_loops(unit: Unit, written: Scan, texts: list[CompiledText]) -> list[WrittenLoop]:
    became: dict[Loop, list[tuple[CompiledText, Loop]]] = defaultdict(list)
    kernels: list[WrittenLoop] = []
    for text in texts:
        if text.listing.is_psy_layer:
            kernels += _kernels(unit, written, text)
            continue
        unmapped: dict[tuple[str, str], list[Loop]] = defaultdict(list)
        for loop in sorted(text.scan.loops.values(), key=lambda each: each.start):
            if original := _original(written, text, loop):
                became[original].append((text, loop))
            else:
                unmapped[loop.scope.routine, loop.variable].append(loop)
        for original in list(written.loops.values()):
            if original not in became and original.kind != "array":
                # A loop that a script rebuilt maps to no original line, so it is matched by its variable.
                rebuilt = unmapped[original.scope.routine, original.variable]
                loops = _fused_into(written, text, original) or ([rebuilt.pop(0)] if rebuilt else [])
                became[original] = [(text, loop) for loop in loops]
    found = [_entry(unit, written, loop, _identity(written, loop), compiled) for loop, compiled in became.items()]
    return sorted([*filter(None, found), *kernels], key=lambda each: each.loop.start)


def _entry(
    unit: Unit,
    written: Scan,
    loop: Loop,
    identity: Identity,
    compiled: list[tuple[CompiledText, Loop]],
    kernel: str = "",
) -> WrittenLoop | None:
    first = unit.origins.place(written.statements[loop.start].first)
    last = unit.origins.place(written.statements[loop.stop].last)
    if not first:
        return None
    return WrittenLoop(
        first, last.line if last and last.file == first.file else first.line, loop, identity, kernel, compiled
    )


def _original(written: Scan, text: CompiledText, loop: Loop) -> Loop | None:
    if text.scan is written:
        return loop
    line = text.listing.written_line(text.line(loop))
    index = written.index_at(line) if line else None
    if index is None:
        return None
    on_line = []
    for at in range(index, len(written.statements)):
        if written.statements[at].first > line:
            break
        on_line += [written.loops[at]] if at in written.loops else []
    same = [each for each in on_line if each.variable == loop.variable]
    return next(iter(same or on_line), None) or written.implicit_loop(index)


def _fused_into(written: Scan, text: CompiledText, original: Loop) -> list[Loop]:
    """The compiled loop that now holds the statements of a loop that was fused with another."""
    first, last = written.statements[original.start].first, written.statements[original.stop].last
    outside = original.ancestors()
    for index, statement in enumerate(text.scan.statements):
        if first < text.listing.written_line(statement.first) < last and not statement.code.startswith(("!", "#")):
            around = [each for each in text.around(index) if each.start != index]
            around = [each for each in around if _original(written, text, each) not in outside]
            return [each for each in around if each.variable == original.variable][:1] or around[:1]
    return []


def _kernels(unit: Unit, written: Scan, text: CompiledText) -> list[WrittenLoop]:
    """One entry for each kernel call of a PSy layer, however a script has coloured, tiled or fused its loops."""
    found = []
    seen: Counter[tuple[int, str]] = Counter()
    for line, kernel in unit.record.kernel_lines if unit.record else ():
        index, invoke = text.scan.index_at(line), written.index_at(text.listing.written_line(line))
        if index is None or invoke is None or text.scan.statements[index].first != line:
            continue
        around = [each for each in text.around(index) if each.kind != "array"]
        if around and around[0].start != index:
            seen[invoke, kernel] += 1
            stand_in = Loop(invoke, invoke, "kernel", kernel, written.scope(invoke), written.innermost(invoke))
            body = _digest(f"{written.statements[invoke].code} {kernel} {seen[invoke, kernel]}")
            compiled = [(text, loop) for loop in reversed(around)]
            found.append(_entry(unit, written, stand_in, Identity(kernel, body, (kernel,)), compiled, kernel))
    return list(filter(None, found))


def latent_loops(written: Scan, found: list[WrittenLoop]) -> tuple[str, ...]:
    """The identities of statements that another script or compiler may make a loop of, and this build did not."""
    listed = {each.loop.start for each in found}
    codes = (
        each.code
        for index, each in enumerate(written.statements)
        if index not in listed and names.may_become_loop(each.code, written.scope(index).declared)
    )
    return tuple(sorted(set(map(_digest, codes))))


def _identity(written: Scan, loop: Loop) -> Identity:
    codes = [statement.code for statement in written.body(loop)]
    writes = {names.base_name(names.assigned(code)) or _callee(code) for code in codes} - {""}
    own = (
        index
        for index in range(loop.start, loop.stop + 1)
        if written.loops.get(index, written.innermost(index)) is loop
    )
    statements = filter(None, (_statement(written.statements[index].code, loop) for index in own))
    return Identity(
        _digest(codes[0]), _digest("\n".join(codes)), tuple(sorted(writes)[:MOST_WRITES]), tuple(statements)
    )


def _statement(code: str, loop: Loop) -> str:
    """An entry of `Identity.statements`. A scalar target is left unnamed, as unrelated loops reuse the same scalars."""
    target = "" if code.startswith(("!", "#")) else names.assigned(code)
    name = names.base_name(target) if "(" in target or loop.kind == "array" else _callee(code)
    return f"{name}:{_digest(code)[:8]}" if target or name else ""


def _callee(code: str) -> str:
    return lenient.callee(code) if "call" in code else ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
