"""The outlines of the whole build, joined by the call graph: which calls are direct, and who else may call."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

from psybuild.device.summary.model import BRANCH, LOOP, Call, FileOutline, Node, RoutineOutline
from psybuild.program.call_graph import CallGraph, callees_first
from psybuild.program.data import Datum
from psybuild.program.storage import is_common, symbol_of

Value = TypeVar("Value")


class Graph:
    def __init__(self, files: Mapping[str, FileOutline], model: str) -> None:
        self.model, self.shared = model, [each.shared for each in files.values()]
        self.routines = {routine.key: routine for each in files.values() for routine in each.routines}
        self.files = {routine.key: each for each in files.values() for routine in each.routines}
        self.has_main = any(each.is_main for each in self.routines.values())
        self.unread = {word for each in self.shared for word in each.unread}
        bound = [pair for each in self.shared for pair in each.bound]
        keys: dict[str, set[str]] = {}
        for name, key in bound:
            keys.setdefault(name, set()).add(key)
        self._alike: dict[str, set[str]] = {}
        for name, key in bound:
            self._alike.setdefault(key, set()).update(keys[name])
        self._overridable = {key for name, key in bound if len(keys[name]) > 1 or not self.has_main}
        self._back: set[tuple[str, str]] = set()  # calls that close a cycle
        mains = {key for key, each in self.routines.items() if each.is_main}
        call_graph = CallGraph({key: self._callees(each) for key, each in self.routines.items()}, mains)
        self._back = call_graph.back_edges
        self._direct = call_graph.without_back_edges()
        self.order = call_graph.callers_first
        called = self._direct.called
        self.callbacks = {key for each in self.shared for key in each.callbacks}
        self.callbacks |= {key for name, key in bound if name in self.unread}
        for key, each in self.routines.items():
            is_left_over = self.has_main and each.is_external and key not in called
            self.callbacks |= {key} if is_left_over or each.name in self.unread else set()
        self.escaping = (
            self.callbacks | self._overridable | {callee for _, callee in self._back}
        ) & self.routines.keys()
        self.callbacks &= self.routines.keys()
        public = {key for key, each in self.routines.items() if each.is_public and not self.has_main}
        self.entries = self.escaping | public | (self.routines.keys() - called)  # routines with unseen callers
        self.calls_unseen = self._may_call_unseen()
        called_back = {key for key, each in self.routines.items() if each.is_public and self.calls_unseen}
        self.open = self.entries | called_back  # the same, with all that unseen callees could call

    def _may_call_unseen(self) -> bool:
        touches = [node.touches for each in self.routines.values() for node in each.root.walk()]
        if any(each.calls_unseen for each in touches):
            return True
        if self.has_main and not any(each.passes_unseen for each in self.shared):
            return False
        return any(each.calls_any or any(call.through for call in each.calls) for each in touches)

    @cached_property
    def gapped(self) -> set[str]:
        """The identities of the dummies that may not be contiguous."""
        found = set[str]()
        for routine in map(self.routines.__getitem__, self.order):
            if routine.key in self.open:
                found |= routine.dummies
            for _, call in self.calls(routine.root, routine):
                for each in call.bindings:
                    if each.has_gaps or each.is_pointer or (each.is_deferred and each.actual.root in found):
                        found.add(each.dummy)
        return found

    def _callees(self, routine: RoutineOutline) -> list[str]:
        return [call.callee for _, call in self.calls(routine.root, routine)]

    def is_direct(self, call: Call, caller: RoutineOutline) -> bool:
        """Whether the callee is known for certain: outlined, not overridable, and not closing a recursive cycle."""
        is_bound = call.through and call.callee in self._overridable
        return call.callee in self.routines and not is_bound and (caller.key, call.callee) not in self._back

    def overriders(self, call: Call) -> set[str]:
        """The routines of the build that a type-bound call may reach. Empty if they are not all outlined."""
        found = self._alike.get(call.callee, set()) if call.through else set()
        return found if found <= self.routines.keys() else set()

    def calls(self, node: Node, routine: RoutineOutline) -> Iterator[tuple[Node, Call]]:
        """The direct calls in a node and the nodes inside it."""
        return ((each, call) for each in node.walk() for call in each.touches.calls if self.is_direct(call, routine))

    def reached(self, keys: Iterable[str]) -> set[str]:
        """These routines, and all that they lead to by direct calls."""
        return self._direct.reached(keys)

    def bottom_up(self, key: str, known: dict[str, Value], value_of: Callable[[RoutineOutline], Value]) -> Value:
        """A routine's value, which rests on those of its direct callees. `known` gains them all, the callees first."""
        if key not in known:
            for each in callees_first(key, self._direct.callees.__getitem__, known.__contains__, {}):
                known[each] = value_of(self.routines[each])
        return known[key]

    @cached_property
    def called_once(self) -> set[str]:
        """The main program, and the routines that only one chain of calls leads to from it."""
        times = Counter(callee for routine in self.routines.values() for callee in self._callees(routine))
        others = {key for key in self.routines if times[key] != 1 or key in self.open}
        mains = {key for key, each in self.routines.items() if each.is_main}
        return self._direct.reached(mains, others - mains)

    @cached_property
    def repeated(self) -> set[str]:
        """The routines that are called under some loop."""
        loops = ((x, each) for each in self.routines.values() for x in each.root.walk() if x.kind == LOOP)
        return self.reached(call.callee for loop, routine in loops for _, call in self.calls(loop, routine))

    @cached_property
    def regular(self) -> set[str]:
        """The routines that some outermost loop calls unconditionally, in every iteration."""

        def always(node: Node, routine: RoutineOutline) -> Iterator[str]:
            yield from (call.callee for call in node.touches.calls if self.is_direct(call, routine))
            parts = [{key for each in part for key in always(each, routine)} for part in node.parts]
            yield from set.intersection(*parts) if node.kind == BRANCH and parts else set().union(*parts)

        found = set[str]()
        for key in self.order:
            loops = (x for x in self.routines[key].root.walk() if x.kind == LOOP and key not in self.repeated)
            starts = [self.routines[key].root] if key in found else loops
            found.update(callee for each in starts for callee in always(each, self.routines[key]))
        return found

    def is_able(self, key: str) -> bool:
        """Whether the routine can take this plan's directives."""
        return self.files[key].model == self.model and not self.routines[key].obstacle

    def may_open(self, component: str) -> bool:
        """Whether a private component can be made public."""
        is_free = not any(component.partition("%")[2] in each.extending for each in self.shared)
        return is_free and any(component in each.openable for each in self.shared)

    def is_foreign(self, key: str) -> bool:
        """Whether the routine may use a device outside this plan: by a script, another model or its own directives."""
        file = self.files[key]
        return file.is_scripted or file.model not in ("", self.model) or self.routines[key].has_own_directives

    def in_caller(self, datum: Datum, call: Call) -> Datum | None:
        """A callee's datum as its caller knows it, or None if it is local to the callee."""
        if binding := next((each for each in call.bindings if each.dummy == datum.root), None):
            actual = binding.actual
            return actual if binding.is_array else Datum(actual.root, actual.path + datum.path)
        return None if is_own(datum, self.routines[call.callee]) else datum


def is_own(datum: Datum, routine: RoutineOutline) -> bool:
    """Whether the datum is a dummy or an unsaved local of the routine."""
    return datum.root.startswith(f"@{routine.key}:") and datum.root not in routine.saved


def name_of(datum: Datum) -> str:
    """The datum's name, for messages. A member of a common block has only the block's."""
    if is_common(datum.root):
        return "%".join((symbol_of(datum.root, "")[0].common, *datum.path))
    return "%".join((datum.root.rpartition(":")[2].partition("@")[0], *datum.path))
