"""Reads the times and counts that the probes wrote. annotate/probes/counters.f90 describes the file format."""

import os
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field

from psybuild.records.probes import BUSY, CLAIM, TIME, Catalogue

_FIRST_RECORD = 2048
_LINE = 8
_WORD = 8


@dataclass(frozen=True)
class Count:
    """The times and counts of one loop, averaged over processes."""

    calls: float = 0
    seconds: float = 0
    own_seconds: float = 0  # excluding the timed loops that it contains or calls
    forks: float = 0
    imbalance: float = 0  # the share of its threads' time that they wait for the busiest
    is_partial: bool = False  # it was so short that its timer switched itself off


@dataclass(frozen=True)
class Counts:
    seconds: float = 0  # from the first process's start to the last one's end; 0 if no probe ran
    processes: int = 0  # how many ran at the same time
    loops: dict[str, Count] = field(default_factory=dict)
    claims: dict[str, bool] = field(default_factory=dict)  # for each claim that was reached, whether it held


def read_counts(directory: str, catalogues: Iterable[Catalogue]) -> Counts:
    slots = {each.key + at: slot for each in catalogues for at, slot in enumerate(each.slots, 1)}
    processes = [words for name in os.listdir(directory) if len(words := _words(f"{directory}/{name}")) > _FIRST_RECORD]
    if not processes:
        return Counts()
    starts = [words[2] for words in processes]
    ends = [max(words[2:4]) for words in processes]
    span = max(ends) - min(starts)
    together = max(round((sum(ends) - sum(starts)) / max(span, 1)), 1)
    totals: dict[tuple[str, str], list[float]] = {}
    for words in processes:
        at = _FIRST_RECORD
        while at < len(words) and (length := words[at + 1]):
            if slot := slots.get(words[at]):
                busy = [each for each in words[at + _LINE : at + length : _LINE] if each > 0]
                threads = length // _LINE - 1
                values = [sum(busy) / threads, max(busy, default=0)] if threads else words[at + 2 : at + _LINE]
                totals[slot] = [a + b for a, b in zip(totals.get(slot, [0] * len(values)), values, strict=True)]
            at += length
    loops = {}
    for name, (calls, time, own, forks, _, is_off) in ((x, y) for (kind, x), y in totals.items() if kind == TIME):
        mean, most = totals.get((BUSY, name), (0, 0))[:2]
        each = (calls / together, time / together / 1e9, own / together / 1e9, forks / together)
        loops[name] = Count(*each, 1 - mean / most if most else 0, bool(is_off))
    claims = {name: not values[4] for (kind, name), values in totals.items() if kind == CLAIM}
    return Counts(span / 1e9, together, loops, claims)


def _words(path: str) -> "array[int]":
    """The used part of a counts file, as 64-bit words. The file is sparse, and most of it is unused."""
    with open(path, "rb") as file:
        used = array("q", file.read(_WORD).ljust(_WORD, b"\0"))[0] - 1
        file.seek(0)
        return array("q", file.read(max(used, 0) * _WORD))
