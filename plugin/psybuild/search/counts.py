"""Reads the times and counts that the probes wrote. annotate/probes/counters.f90 describes the file format."""

import os
from array import array
from collections.abc import Iterable, Sequence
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
    written = (_words(f"{directory}/{name}") for name in os.listdir(directory))
    processes = [words for words in written if len(words) > _FIRST_RECORD]
    if not processes:
        return Counts()
    starts = [words[2] for words in processes]
    ends = [max(words[2:4]) for words in processes]
    span = max(ends) - min(starts)
    concurrent = max(round((sum(ends) - sum(starts)) / max(span, 1)), 1)
    totals = _totals(processes, catalogues)
    loops = {}
    claims = {}
    for (kind, name), values in totals.items():
        if kind == TIME:
            loops[name] = _count(values, totals.get((BUSY, name), [0, 0]), concurrent)
        elif kind == CLAIM:
            claims[name] = not values[4]
    return Counts(span / 1e9, concurrent, loops, claims)


def _totals(processes: "list[array[int]]", catalogues: Iterable[Catalogue]) -> dict[tuple[str, str], list[float]]:
    """The values of each slot, summed over the processes."""
    slots = {each.key + at: slot for each in catalogues for at, slot in enumerate(each.slots, 1)}
    totals: dict[tuple[str, str], list[float]] = {}
    for words in processes:
        at = _FIRST_RECORD
        while at < len(words) and (length := words[at + 1]):
            if slot := slots.get(words[at]):
                values = _values(words, at, length)
                so_far = totals.get(slot, [0] * len(values))
                totals[slot] = [total + value for total, value in zip(so_far, values, strict=True)]
            at += length
    return totals


def _values(words: "array[int]", start: int, length: int) -> Sequence[float]:
    """A record's counters or, if it has a line for each thread, the mean and the greatest of their busy times."""
    threads = length // _LINE - 1
    if not threads:
        return words[start + 2 : start + _LINE]
    busy = [each for each in words[start + _LINE : start + length : _LINE] if each > 0]
    return [sum(busy) / threads, max(busy, default=0)]


def _count(timer: list[float], busy: list[float], processes: int) -> Count:
    calls, nanoseconds, own_nanoseconds, forks, _, is_off = timer
    mean_busy, most_busy = busy[:2]
    return Count(
        calls=calls / processes,
        seconds=nanoseconds / processes / 1e9,
        own_seconds=own_nanoseconds / processes / 1e9,
        forks=forks / processes,
        imbalance=1 - mean_busy / most_busy if most_busy else 0,
        is_partial=bool(is_off),
    )


def _words(path: str) -> "array[int]":
    """The used part of a counts file, as 64-bit words. The file is sparse, and most of it is unused."""
    with open(path, "rb") as file:
        used = array("q", file.read(_WORD).ljust(_WORD, b"\0"))[0] - 1
        file.seek(0)
        return array("q", file.read(max(used, 0) * _WORD))
