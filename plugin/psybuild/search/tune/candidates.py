"""The changes that tuning may try on a loop nest, the likeliest to help first."""

from collections.abc import Iterator
from dataclasses import dataclass

from psybuild.records.probes import KERNEL, SERIAL, THREADED, Nest, kernel_of, source_of
from psybuild.search.counts import Count
from psybuild.toolchain.families import family_named

_UNEVEN = 0.1  # an imbalance that a schedule may mend
_BALANCING = ('"dynamic,4"', '"static,1"')  # schedules, as a hint file writes them
_FEW = 8  # the most iterations of a loop that is unrolled whole
_SHORT = 200e-6  # seconds of one run of a loop, below which its fork matters


@dataclass(frozen=True)
class Hint:
    source: str
    scope: str
    kind: str
    value: str = ""
    loop: str = ""  # the loop that the scope names; empty for a routine

    @property
    def key(self) -> tuple[str, str, str]:
        """A site has one hint at most with each key."""
        return self.source, self.scope, self.kind


@dataclass(frozen=True)
class Change:
    name: str
    hints: tuple[Hint, ...]
    fuses_with: str = ""  # the outermost loop of the nest that it fuses with this one, if any


def _on(nest: Nest, kind: str, value: object = "") -> Hint:
    return Hint(source_of(nest.loop), nest.scope, kind, str(value), nest.loop)


def _walk(nest: Nest) -> Iterator[Nest]:
    yield nest
    for inner in nest.inner:
        yield from _walk(inner)


def _alone(nest: Nest, kind: str, value: object = "") -> Change:
    return Change(f"{kind} {value}".strip(), (_on(nest, kind, value),))


def candidates(
    top: Nest, timed: str, how: str, count: Count, twin: Nest | None, is_exact: bool, compiler: str
) -> list[Change]:
    """The changes to try on the nest `top`, whose loop `timed` runs as `how` says: serial, threaded or offloaded.

    With `is_exact`, changes that could alter the last bit of a result are left out.
    """
    loop = next((each for each in _walk(top) if each.loop == timed), top)
    if how == KERNEL:
        return [] if kernel_of(timed) else list(_for_a_device(loop))
    if kernel_of(timed):
        return _for_a_psy_layer(top, loop, how)
    perfect = [each for each in _walk(top) if each.holds_one_loop]
    found = [_alone(each, "interchange") for each in perfect if each.along_memory > each.inner[0].along_memory]
    found += _unrolled(top, compiler)
    found += _vectors(top, is_exact)
    if how == THREADED:
        found += _for_threads(top, loop, count)
    elif how == SERIAL:
        found += [_alone(each, "parallel") for each in (top, *top.inner[:1])]
        if not is_exact:
            found.append(Change("reductions", (_on(top, "parallel"), _on(top, "reductions"))))
    if twin:
        found.append(Change("fuse", (_on(top, "fuse"), _on(twin, "fuse")), twin.loop))
    if perfect:
        found += [_alone(perfect[0], "tile", sizes) for sizes in ("[8, 256]", "[32, 32]")]
    found += [_alone(each, "interchange") for each in perfect if each.inner[0].inner]
    if how == THREADED:
        found += _schedules(loop, "guided", *_BALANCING, "dynamic")
    return list(dict.fromkeys(found))


def _schedules(loop: Nest, *schedules: str) -> list[Change]:
    return [_alone(loop, "schedule", each) for each in schedules]


def _for_a_psy_layer(top: Nest, loop: Nest, how: str) -> list[Change]:
    inline = [_alone(loop, "inline")] if top.scope.startswith("{kernels") else []
    if how != THREADED:
        return inline
    return [_alone(loop, "serial"), *inline, *_schedules(loop, '"dynamic,32"', '"guided,32"')]


def _for_threads(top: Nest, loop: Nest, count: Count) -> Iterator[Change]:
    serial = _alone(top, "serial")
    guided = _alone(loop, "schedule", "guided")
    if count.seconds < _SHORT * count.calls:
        yield from (serial, guided, _alone(loop, "threshold", 16), _alone(loop, "threshold", 64))
    else:
        yield from (guided, serial)
    if count.imbalance > _UNEVEN:
        yield from _schedules(loop, *_BALANCING)
    yield from _levels(top, loop)


def _is_short(loop: Nest) -> bool:
    return 1 < loop.trips <= _FEW and all(map(_is_short, loop.inner))


def _unrolled(top: Nest, compiler: str) -> list[Change]:
    """Unrolls the nest's loops of a few iterations, which gfortran does not do at -O2."""
    line = family_named(compiler).unroll_directive
    short = (each for inner in top.inner for each in _walk(inner) if line and _is_short(each))
    hints = tuple(_on(each, "directive", f'"{line.format(each.trips)}"') for each in short)
    return [Change("unroll", hints)] if hints else []


def _vectors(top: Nest, is_exact: bool) -> list[Change]:
    """`simd` on the innermost loops, not counting short ones unless there are no others; and in the callees."""
    allowed = [loop for loop in _walk(top) if loop.is_exact or not is_exact]
    if top.callees:
        allowed = [loop for loop in allowed if loop is not top]
    long = [loop for loop in allowed if not _is_short(loop) and all(map(_is_short, loop.inner))]
    chosen = long or [loop for loop in allowed if not loop.inner]
    own = Change("simd", tuple(_on(loop, "simd") for loop in chosen))
    called = tuple(Hint(source, f"{{routines: '{name}'}}", "simd") for source, name in top.callees if source)
    return [each for each in (own, Change("simd in what it calls", called)) if each.hints]


def _levels(top: Nest, loop: Nest) -> Iterator[Change]:
    if loop.holds_one_loop:
        yield from (_alone(loop, "collapse", depth) for depth in (2, 1))
    if top is not loop:
        yield _alone(top, "parallel")
    if any(each.inner for each in loop.inner):
        yield Change("threads further in", (_on(loop, "serial"), *(_on(each, "parallel") for each in loop.inner)))


def _for_a_device(loop: Nest) -> Iterator[Change]:
    yield from (_alone(loop, "vector_length", lanes) for lanes in (128, 256, 64, 32))
    yield from (_alone(loop, "collapse", depth) for depth in (1, 2) if loop.holds_one_loop)
