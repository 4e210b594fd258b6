"""Finds private copies that cannot stand for the whole of their original."""

from psybuild.program.arrays.nominal import has_nominal_size
from psybuild.program.linked.kept import Keeping, keeping
from psybuild.records.finding import NOT_PROVEN
from psybuild.verify.checks.results import Results
from psybuild.verify.model.graph import Copy, Graph


def check_whole_copies(graph: Graph, results: Results) -> None:
    for region in (each for each in graph.regions if not each.via):
        for copy in region.copies:
            name = copy.original.name
            if has_nominal_size(copy.original):
                message = f"'{name}' may be larger than it is declared, and its private copy is not"
            elif region.new and _overwrites_a_message(copy):
                message = f"all of '{name}' is written back from its copy, while a library may be filling part of it"
            else:
                continue
            results.add("unmodelled", NOT_PROVEN, region.line, name, message, "run this loop serially", region.anchor)


def _overwrites_a_message(copy: Copy) -> bool:
    is_written_back = not copy.clauses.isdisjoint(("lastprivate", "reduction"))
    return is_written_back and not copy.original.scalar and Keeping.WRITES in keeping(copy.original)
