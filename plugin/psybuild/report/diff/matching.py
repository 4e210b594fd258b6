"""Matching the loops of an old report with those of a new one, without using line numbers."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from psybuild.report.model import File, Loop, Report


@dataclass(frozen=True, eq=False)
class Entry:
    """A loop of a report, with its file."""

    file: File
    loop: Loop


_Key = Callable[[Entry], Hashable]
_SIMILAR = 0.5  # the share of their arrays that two versions of an edited loop still have in common


def _routine_and_kind(entry: Entry) -> Hashable:
    return entry.file.source, entry.loop.routine, entry.loop.kind == "kernel", entry.loop.kind == "array"


# Keys to match on, most reliable first. Each applies only to the loops that earlier keys left unmatched.
_UNCHANGED: tuple[_Key, ...] = (
    lambda each: (each.file.target, _routine_and_kind(each), each.loop.identity.body),
    lambda each: (_routine_and_kind(each), each.loop.identity.body),
    lambda each: (each.loop.routine, each.loop.identity.body),  # its file was renamed
)
_EDITED: tuple[_Key, ...] = (
    lambda each: (_routine_and_kind(each), each.loop.identity.header, each.loop.identity.writes),
    lambda each: (_routine_and_kind(each), each.loop.variable, each.loop.identity.writes),
    lambda each: (each.file.source, each.loop.identity.body),  # its routine was renamed, or it moved to another
)
_RENAMED: tuple[_Key, ...] = (
    # its variable was renamed
    lambda each: (_routine_and_kind(each), each.loop.depth, each.loop.identity.writes or id(each)),
    lambda each: each.loop.identity.body,  # both its file and its routine were renamed
)


def match(old: Report, new: Report) -> tuple[list[tuple[Entry, Entry]], list[Entry], list[Entry]]:
    """Match loops across two reports. Return the (old, new) pairs, the removed loops and the added loops."""
    matcher = _Matcher(old, new)
    for key in (*_UNCHANGED, *_EDITED):
        matcher.pair(key)
    matcher.pair_similar()
    for key in _RENAMED:
        matcher.pair(key)
    matcher.pair(lambda each: (_routine_and_kind(each), each.loop.depth, each.loop.identity.header), only_if_alone=True)
    order = {id(loop): at for at, loop in enumerate(new.all_loops())}
    return sorted(matcher.pairs, key=lambda pair: order[id(pair[1].loop)]), list(matcher.old), list(matcher.new)


class _Matcher:
    def __init__(self, old: Report, new: Report) -> None:
        self.old = dict.fromkeys(Entry(file, loop) for file in old.files for loop in file.loops)
        self.new = dict.fromkeys(Entry(file, loop) for file in new.files for loop in file.loops)
        self.pairs: list[tuple[Entry, Entry]] = []

    def pair(self, key: _Key, only_if_alone: bool = False) -> None:
        for olds, news in self._groups(key):
            if only_if_alone and len(olds) + len(news) > 2:
                continue
            if len(olds) != len(news):
                # One of several loops with this key was added or removed. Pair those with an unchanged outcome first.
                for before in olds:
                    after = next(
                        (each for each in news if each in self.new and _outcome(each) == _outcome(before)), None
                    )
                    if after:
                        self._take(before, after)
            left = [each for each in olds if each in self.old], [each for each in news if each in self.new]
            for before, after in zip(*left, strict=False):
                self._take(before, after)

    def pair_similar(self) -> None:
        for olds, news in self._groups(lambda each: (_routine_and_kind(each), each.loop.variable)):
            scored = [(_likeness(before, after), before, after) for before in olds for after in news]
            for score, before, after in sorted(scored, key=lambda each: -each[0]):
                if score >= _SIMILAR and before in self.old and after in self.new:
                    self._take(before, after)

    def _groups(self, key: _Key) -> list[tuple[list[Entry], list[Entry]]]:
        groups: dict[Hashable, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
        for side, entries in enumerate((self.old, self.new)):
            for entry in entries:
                groups[key(entry)][side].append(entry)
        return [group for group in groups.values() if all(group)]

    def _take(self, before: Entry, after: Entry) -> None:
        del self.old[before], self.new[after]
        self.pairs.append((before, after))


def _outcome(entry: Entry) -> Hashable:
    return entry.loop.parallel, entry.loop.vector.state, entry.loop.script


def _likeness(before: Entry, after: Entry) -> float:
    ours = set(before.loop.identity.writes)
    theirs = set(after.loop.identity.writes)
    in_common = len(ours & theirs) / max(min(len(ours), len(theirs)), 1)
    return in_common - 0.01 * abs(before.loop.depth - after.loop.depth)
