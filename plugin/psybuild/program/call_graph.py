"""The call graph: who calls whom, in what order to visit them, and what each leads to.

Nothing here recurses, so a chain of calls may have any length.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

Node = TypeVar("Node")


def reachable(
    starts: Iterable[Node], successors: Callable[[Node], Iterable[Node]], excluded: Container[Node] = ()
) -> set[Node]:
    """The nodes of any graph that the starts lead to, themselves included, by paths that avoid the excluded ones."""
    found: set[Node] = set()
    waiting = list(starts)
    while waiting:
        node = waiting.pop()
        if node not in found and node not in excluded:
            found.add(node)
            waiting.extend(successors(node))
    return found


def callees_first(
    root: str, callees: Callable[[str], Iterable[str]], is_done: Callable[[str], bool], path: dict[str, None]
) -> Iterator[str]:
    """Yield a routine and all that it leads to, each after its callees. The consumer must get each one done.

    When a routine is yielded, `path` has gained the callers that led to it. A call of one of those closes a cycle, and
    is not followed.
    """
    path[root] = None
    pending = [(root, iter(callees(root)))]
    while pending:
        key, remaining = pending[-1]
        callee = next((each for each in remaining if each not in path and not is_done(each)), None)
        if callee is None:
            pending.pop()
            del path[key]
            yield key
        else:
            path[callee] = None
            pending.append((callee, iter(callees(callee))))


class CallGraph:
    """Routines by their keys, each with those that it calls."""

    def __init__(self, calls: Mapping[str, Iterable[str]], roots: Container[str] = ()) -> None:
        """A callee that is no key of `calls` is left out. Cycles are cut as a search from the `roots` meets them."""
        self.callees = {key: sorted(calls.keys() & set(called)) for key, called in calls.items()}
        finished: dict[str, None] = {}
        for root in sorted(calls, key=lambda key: (key not in roots, key)):
            if root not in finished:
                for key in callees_first(root, self.callees.__getitem__, finished.__contains__, {}):
                    finished[key] = None
        self.callers_first = list(reversed(finished))

    @cached_property
    def back_edges(self) -> set[tuple[str, str]]:
        """The (caller, callee) pairs that close a cycle. All others run forwards in `callers_first`."""
        position = {key: number for number, key in enumerate(self.callers_first)}
        return {(caller, callee) for caller, callee in self._edges() if position[callee] <= position[caller]}

    @cached_property
    def under_recursion(self) -> set[str]:
        """The routines that are in a cycle, or are called from one."""
        return self.reached(callee for _, callee in self.back_edges)

    @cached_property
    def called(self) -> set[str]:
        return {callee for _, callee in self._edges()}

    def reached(self, starts: Iterable[str], excluded: Container[str] = ()) -> set[str]:
        """These routines and all that they call at any depth, other than through the excluded ones."""
        known = (key for key in starts if key in self.callees)
        return reachable(known, self.callees.__getitem__, excluded)

    def without_back_edges(self) -> "CallGraph":
        forwards: dict[str, list[str]] = {key: [] for key in self.callees}
        for caller, callee in self._edges():
            if (caller, callee) not in self.back_edges:
                forwards[caller].append(callee)
        return CallGraph(forwards)

    def _edges(self) -> Iterator[tuple[str, str]]:
        for caller, callees in self.callees.items():
            for callee in callees:
                yield caller, callee
