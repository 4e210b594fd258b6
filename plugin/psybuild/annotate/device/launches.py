"""Writes a kernel: its directives, associate names for its data, and a fallback loop on the host."""

import re
from collections.abc import Callable, Sequence

from psybuild.annotate.copies import Copier
from psybuild.annotate.device.kernels import Kernel
from psybuild.annotate.device.needs import pattern_of
from psybuild.annotate.device.pen import Pen
from psybuild.annotate.device.plan import Launch
from psybuild.annotate.device.syntax import BOTH, IN
from psybuild.annotate.document import Edits, Row
from psybuild.annotate.source import Loop
from psybuild.annotate.writing import outside_literals
from psybuild.fortran.source import Line


def ways_of(kernel: Kernel, launch: Launch) -> dict[str, str]:
    """The map type of each array, by its text. If one possible alias is written, all of them are copied back."""
    arrays = kernel.needs.arrays
    shares = any(each.written and each.located.datum in launch.shared for each in arrays.values())
    written = {each.located.datum for each in arrays.values() if each.written} | (launch.shared if shares else set())
    return {text: BOTH if each.located.datum in written else IN for text, each in arrays.items()}


def tests_of(kernel: Kernel, pen: Pen) -> list[list[str]]:
    """The run-time tests that must hold to launch the kernel, in levels that are evaluated in order."""
    needs = kernel.needs
    gapped = (
        text
        for text, datum in needs.gapped.items()
        if datum.root in pen.gapped or "pointer" in needs.arrays[text].located.symbols[-1].attributes
    )
    return [each for each in (*map(list, needs.tests.levels), [f"is_contiguous({text})" for text in gapped]) if each]


def order_of(kernel: Kernel) -> list[Loop]:
    """The kernel's collapsed loops, with the unit-stride one moved innermost where possible."""
    best = max(reversed(kernel.nest), key=kernel.along_memory)
    is_plain = all(
        not (x.lines[0].name or re.match(r"do\d", x.lines[0].text)) and x.lines[0].source.trails for x in kernel.nest
    )
    return [*(each for each in kernel.nest if each is not best), best] if is_plain and not kernel.lanes else kernel.nest


def is_in_place(kernel: Kernel, pen: Pen) -> bool:
    return not (kernel.needs.renamed or tests_of(kernel, pen)) and order_of(kernel) == kernel.nest


def write_kernel(
    kernel: Kernel,
    launch: Launch,
    queue: Sequence[str],
    pen: Pen,
    copier: Copier,
    on_host: Callable[[], tuple[list[Row], list[Row]]],
) -> Edits:
    """The edits for one kernel. `on_host` gives the updates that go round its fallback loop on the host."""
    loop, needs, source = kernel.loop, kernel.needs, pen.source
    aliases = {text: pen.alias(text) for text in sorted(needs.renamed, key=lambda text: (-len(text), text))}
    ways = {aliases.get(text, text): way for text, way in ways_of(kernel, launch).items()}
    ways |= dict.fromkeys(needs.structures, IN) | dict.fromkeys(kernel.reductions, BOTH)
    directives = kernel.directives(source, [*pen.syntax.maps(ways), *queue])
    if is_in_place(kernel, pen):
        return directives
    headers = {ours.lines[0]: theirs.lines[0] for ours, theirs in zip(kernel.nest, order_of(kernel), strict=True)}

    def change(line: Line, text: str) -> str:
        text = (
            text
            if headers.get(line, line) is line
            else outside_literals(headers[line].source.text, r"\s+", " ").strip()
        )
        for designator, name in aliases.items():
            text = outside_literals(text, pattern_of(designator), name)
        return text

    rows = directives.take_before(source.top_of(loop))
    for line, written in copier.by_line([loop], change):
        rows += [*directives.take_before(source.top_of_line(line, loop.routine)), *written]
        rows += directives.take_after(line.source.last) if line.source.trails else []
    assert not directives.splits(0, len(source.rows) + 1), "a directive of the kernel has found no place"
    # gfortran gives a device the address, and not the value, of a scalar that an associate name stands for.
    selectors = {f"({text})" if text in needs.values else text: name for text, name in sorted(aliases.items())}
    rows, edits, levels = pen.associated(loop.first, selectors, rows), Edits(), tests_of(kernel, pen)
    if not levels:
        edits.replace(source.top_of(loop), loop.last, rows)
        return edits
    tests = [" .and. ".join(each) for each in levels]
    if tests[1:]:
        flag = pen.variable("logical", "ready")
        edits.before(
            source.top_of(loop),
            pen.code(loop.first, f"{flag} = {tests[0]}", *(f"if ({flag}) {flag} = {x}" for x in tests[1:])),
        )
        tests = [flag]
    before, after = on_host()
    edits.before(
        source.top_of(loop),
        [*pen.code(loop.first, f"if ({tests[0]}) then"), *rows, *pen.code(loop.first, "else"), *before],
    )
    edits.after(
        loop.last,
        [Row(row.text, source.rows[loop.last - 1].origin) for row in (*after, *pen.code(loop.first, "end if"))],
    )
    return edits
