"""Joins writes of neighbouring elements, such as the 25 statements that fill a 5 by 5 block, into one section."""

from collections.abc import Iterator, Sequence
from copy import copy

from psybuild.verify.model.graph import Access
from psybuild.verify.symbolic.terms import Term, at_least, index, term

_Box = tuple[tuple[int, int] | Term, ...]  # for each subscript, a range of constants or anything else


def joined_writes(accesses: Sequence[Access]) -> list[Access]:
    """The writes among one variable's accesses, with runs that no read or branch interrupts joined into sections."""
    found: list[Access] = []
    run: list[Access] = []
    for access in accesses:
        plain = access.write and access.defines and access.subscripts and not (access.elements or access.update)
        if run and not (plain and _kind(access) == _kind(run[0])):
            found += _joined(run)
            run = []
        if plain:
            run.append(access)
        elif access.write:
            found.append(access)
    return found + list(_joined(run))


def _kind(access: Access) -> object:
    return access.node.context, access.path, [slot for slot, _ in access.subscripts]


def _joined(run: list[Access]) -> Iterator[Access]:
    if len(run) < 3:
        yield from run
        return
    boxes = {_box_of(write): write for write in run}
    for at in range(len(run[0].subscripts)):
        boxes = _merged_along(boxes, at)
    for box, last in boxes.items():
        made = copy(last)
        subscripts = []
        for (slot, _), extent in zip(last.subscripts, box, strict=True):
            value = extent if isinstance(extent, Term) else Term(extent[0])
            if not isinstance(extent, Term) and extent[0] < extent[1]:
                value = term(index(f"element#{last.node.order}.{slot[1]}"))
                made.elements += (at_least(value, extent[0]), at_least(Term(extent[1]), value))
            subscripts.append((slot, value))
        made.subscripts = tuple(subscripts)
        made.constant = ""
        yield made


def _box_of(write: Access) -> _Box:
    return tuple(value if value.terms else (value.constant, value.constant) for _, value in write.subscripts)


def _merged_along(boxes: dict[_Box, Access], at: int) -> dict[_Box, Access]:
    """Merge the boxes that are adjacent in dimension `at`. Each merged box keeps the last of its writes."""
    merged = {}
    ranges = []
    for box, write in boxes.items():
        extent = box[at]
        if isinstance(extent, Term):
            merged[box] = write
        else:
            ranges.append((extent, box))
    ranges.sort(key=lambda each: each[0])
    ending: dict[tuple[_Box, int], tuple[int, _Box]] = {}  # by its other dimensions and its end: a box's start, and it
    for (first, last), box in ranges:
        others = (*box[:at], *box[at + 1 :])
        write = boxes[box]
        if neighbour := ending.pop((others, first - 1), None):
            first, before = neighbour
            write = max(write, merged.pop(before), key=lambda each: each.node.order)
            box = (*box[:at], (first, last), *box[at + 1 :])
        merged[box] = write
        ending[others, last] = (first, box)
    return merged
