"""Gives each statement lines of its own, and makes a construct of a one-line `if`."""

import re
from itertools import groupby

from psybuild.device.unfolding.stage import Stage
from psybuild.fortran.keywords import kind_of
from psybuild.fortran.source import Line
from psybuild.fortran.text import Malformed, closing
from psybuild.program.flow import jump_targets
from psybuild.transform.source import Routine
from psybuild.transform.writing import Unwritable, masked, outside_literals


def split_lines(routine: Routine, stage: Stage) -> None:
    source, lines, starts = stage.source, routine.unit.lines, list[int]()
    ends = {label for line in lines for label in re.findall(r"^do0*(\d+)", line.text)}
    targets = jump_targets(routine.scope) - ends
    for line in lines:
        starts.append(line.number if line.source.leads or not starts else starts[-1])
    for _, pairs in groupby(zip(starts, lines, strict=True), key=lambda pair: pair[0]):
        group = [line for _, line in pairs]
        plain = all(x.text and x.source.first and not x.conditional and x.label not in ends for x in group)
        if not (plain and group[0].source.leads and group[-1].source.trails) or any(map(source.has_hollerith, group)):
            continue
        try:
            pieces = [piece for line in group for piece in _pieces(line, targets)]
            first, tag = group[0].source.first, source.rows[group[0].source.first - 1].tag
            rows = [row for label, text, deeper in pieces for row in source.written(text, first, "", label, deeper)]
        except (Unwritable, Malformed):
            continue
        if pieces[1:]:
            stage.replaced[first, group[-1].source.last] = [row._replace(tag=tag) for row in rows]


def _pieces(line: Line, targets: set[str]) -> list[tuple[str, str, int]]:
    """The statements that a line splits into, each as its label, its text and its depth of indentation."""
    text, kind = outside_literals(line.source.text, r"\s+", " ").lstrip("0123456789 "), kind_of(line.text)
    apart = line.label in targets and line.text != "continue" and not kind.startswith(("end", "else", "case"))
    head, label = ([(line.label, "continue", 0)], "") if apart else ([], line.label)
    if kind != "if" or re.search(r"\)\d+,\d+,\d+$", line.text):
        return [*head, (label, text or "continue", 0)]
    end = closing(masked(text), text.index("(")) + 1
    return [*head, (label, f"{text[:end]} then", 0), ("", text[end:].strip(), 1), ("", "end if", 0)]
