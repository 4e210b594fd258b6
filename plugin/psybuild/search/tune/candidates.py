"""The changes that tuning may try on a loop nest, the likeliest to help first."""

from collections.abc import Iterator
from dataclasses import dataclass

from psybuild.records.probes import KERNEL, SERIAL, THREADED, Nest, kernel_of, source_of
from psybuild.search.counts import Count
from psybuild.toolchain.families import family_named

_UNEVEN = 0.1  # an imbalance that a schedule may mend
_FEW = 8  # the most iterations of a loop that is unrolled whole
_SHORT = 200e-6  # seconds of one run of a loop, below which its fork matters


@dataclass(frozen=True)
class Hint:
    source: str
    scope: str
    kind: str
    value: str = ""
    loop: str = ""  # the loop that the scope names; empty for a routine


@dataclass(frozen=True)
class Change:
    name: str
    hints: tuple[Hint, ...]
    takes_in: str = ""  # the outermost loop of the nest that it fuses with this one, if any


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
    schedules = [_alone(loop, "schedule", each) for each in ("guided", '"dynamic,4"', '"static,1"', "dynamic")]
    is_uneven = count.imbalance > _UNEVEN
    is_short = count.seconds < _SHORT * count.calls
    if kernel_of(timed):
        by_cell = [_alone(loop, "schedule", f'"{each},32"') for each in ("dynamic", "guided")]
        inline = [_alone(loop, "inline")] * top.scope.startswith("{kernels")
        return [_alone(loop, "serial"), *inline, *by_cell] if how == THREADED else inline
    swaps = [each for each in _walk(top) if each.holds_one_loop]
    crosswise = [_alone(x, "interchange") for x in swaps if x.along_memory > x.inner[0].along_memory]
    found = [*crosswise, *_unrolled(top, compiler), *_vectors(top, is_exact)]
    if how == THREADED:
        serial = [_alone(top, "serial"), *(_alone(loop, "threshold", each) for each in (16, 64) if is_short)]
        found += [*serial[:1], *schedules[:1], *serial[1:]] if is_short else [*schedules[:1], *serial]
        found += [*schedules[1:3] * is_uneven, *_levels(top, loop)]
    elif how == SERIAL:
        found += [_alone(each, "parallel") for each in (top, *top.inner[:1])]
        if not is_exact:
            found.append(Change("reductions", (_on(top, "parallel"), _on(top, "reductions"))))
    if twin:
        found.append(Change("fuse", (_on(top, "fuse"), _on(twin, "fuse")), twin.loop))
    found += [_alone(each, "tile", sizes) for each in swaps[:1] for sizes in ("[8, 256]", "[32, 32]")]
    found += [_alone(each, "interchange") for each in swaps if each.inner[0].inner]
    return list(dict.fromkeys([*found, *schedules * (how == THREADED)]))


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
    able = [x for x in _walk(top) if (x.is_exact or not is_exact) and not (x is top and top.callees)]
    long = [x for x in able if not _is_short(x) and all(map(_is_short, x.inner))]
    own = Change("simd", tuple(_on(each, "simd") for each in long or [x for x in able if not x.inner]))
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
