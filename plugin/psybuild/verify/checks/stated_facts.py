"""A note beside each proof that rests on one of the site's facts."""

import re

from psybuild.fortran.parsing.units import Unit
from psybuild.records.finding import NOTE
from psybuild.records.stated import StatedFact
from psybuild.verify.checks.results import Results, anchor_of
from psybuild.verify.model.graph import Graph

CHECK = "stated-fact"


def note_facts(graph: Graph, results: Results) -> None:
    for node in graph.nodes:
        for fact in node.facts:
            _note(results, anchor_of(node), fact)


def note_declared_facts(unit: Unit, facts: list[StatedFact], results: Results) -> None:
    """Note each `constant` or `array` fact that the routine mentions on all its constructs, as any proof may use it."""
    for fact in (each for each in facts if each.kind in ("constant", "array")):
        named = re.compile(rf"(?i)\b{re.escape(fact.name.rpartition('%')[2])}\b")
        if any(named.search(line.source.text) for line in (*unit.specification, *unit.lines)):
            for anchor in list(results.kinds):
                _note(results, anchor, fact)


def _note(results: Results, anchor: int, fact: StatedFact) -> None:
    results.add(
        CHECK, NOTE, anchor, f"{fact.name} {fact.kind}", f"this rests on the site's fact that {fact}", "", anchor
    )
