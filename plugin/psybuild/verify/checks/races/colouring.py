"""Checks the colouring of parallel LFRic loops.

Neighbouring columns share a continuous field's values, so only columns of one colour may add to it at once.
"""

from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks.results import Results, name_of
from psybuild.verify.model.calls.kernels import origin
from psybuild.verify.model.graph import Access, Graph, Region
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import Term, any_of, differ, equal, primed, term


def check_colouring(graph: Graph, results: Results) -> None:
    for node in graph.nodes:
        regions = [r for r in node.context.regions if r.loops and r.loops[-1] in node.context.loops]
        for access in node.accesses:
            if access.kernel and access.write:
                for region in regions:
                    _check(results, region, access)
                if (
                    not regions
                    and (team := next((r for r in node.context.regions if r.thread), None))
                    and not access.kernel.mode
                ):
                    _unknown(results, team, access, "the kernel's metadata cannot be seen")


def _check(results: Results, region: Region, access: Access) -> None:
    use = access.kernel
    name = name_of(access)
    assert use
    if not use.mode or use.cell is None:
        _unknown(
            results, region, access, "its column is not evident" if use.mode else "the kernel's metadata cannot be seen"
        )
        return
    counters = {loop.counter for loop in region.loops}
    table = use.cell.atom if origin(use.cell, "get_colour_map", "get_coloured_tiling_map") else None
    # A colour map's subscripts are the colour, perhaps a tile, and a position. It lists each cell once.
    colour, *place = table.args[1:] if table else (Term(), use.cell)
    one_colour = (
        table is not None and not colour.indices & counters and not (place[1:] and place[-1].indices & counters)
    )
    if use.continuous and use.mode != "gh_write" and not one_colour:
        message = (
            f"the kernel increments the continuous field '{name}', and columns that run in parallel share its values"
        )
        fix = "colour the loop, and share out only the cells of one colour"
        indirect = table is None and any(atom.function.startswith("part") for atom, _ in use.cell.terms if atom.indices)
        related = [Related(region.line, "the loop is shared out here")]
        results.add(
            "missing-colouring",
            NOT_PROVEN if indirect else VIOLATION,
            access.node.line,
            name,
            message,
            fix,
            region.anchor,
            related,
        )
    elif _repeats(region, [colour, *place]):
        _unknown(results, region, access, "two iterations may work on one column")


def _repeats(region: Region, place: list[Term]) -> bool:
    same = region.outer.indices
    apart = any_of(differ(primed(term(loop.counter), same), term(loop.counter)) for loop in region.loops)
    return possible(apart, *(equal(primed(value, same), value) for value in place))


def _unknown(results: Results, region: Region, access: Access, reason: str) -> None:
    node = access.node
    if not node.unseen and not any(
        f.check == "missing-colouring" and f.line == node.line for f in results.findings.values()
    ):
        message = f"whether this loop needs colouring is not known: {reason}"
        fix = "check that no two iterations write the same values"
        results.add("missing-colouring", NOT_PROVEN, node.line, name_of(access), message, fix, region.anchor)
