"""The summaries of the whole build, joined by the call graph: which calls are direct, and who else may call."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TypeVar

from psybuild.device.arrays.private_components import Component
from psybuild.device.summary.model import BRANCH, LOOP, Call, FileSummary, RoutineSummary, SummaryNode
from psybuild.program.arrays.data import Datum
from psybuild.program.call_graph import CallGraph, callees_first

Value = TypeVar("Value")


class ProgramGraph:
    def __init__(self, files: Mapping[str, FileSummary], model: str) -> None:
        self.model = model
        self.facts = [file.facts for file in files.values()]
        self.routines = {routine.key: routine for file in files.values() for routine in file.routines}
        self.files = {routine.key: file for file in files.values() for routine in file.routines}
        self._mains = {key for key, routine in self.routines.items() if routine.is_main}
        self.has_main = bool(self._mains)
        self.unread = {word for facts in self.facts for word in facts.unread}

        self._bound: dict[str, set[str]] = {}  # the routines that each type-bound name may stand for
        for facts in self.facts:
            for name, key in facts.bound:
                self._bound.setdefault(name, set()).add(key)
        self._overriders: dict[str, set[str]] = {}
        self._overridable = set[str]()
        for keys in self._bound.values():
            for key in keys:
                self._overriders.setdefault(key, set()).update(keys)
            if len(keys) > 1 or not self.has_main:
                self._overridable |= keys

        self._back_edges: set[tuple[str, str]] = set()  # calls that close a cycle
        call_graph = CallGraph({key: self._callees(routine) for key, routine in self.routines.items()}, self._mains)
        self._back_edges = call_graph.back_edges
        self._direct = call_graph.without_back_edges()
        self.callers_first = [self.routines[key] for key in call_graph.callers_first]

        self.callbacks = self._find_callbacks()
        recursive = {callee for _, callee in self._back_edges}
        self.escaping = (self.callbacks | self._overridable | recursive) & self.routines.keys()
        public = {key for key, routine in self.routines.items() if routine.is_public}
        self.entries = self.escaping | (self.routines.keys() - self._direct.called)  # routines with unseen callers
        if not self.has_main:
            self.entries |= public
        self.calls_unseen = self._may_call_unseen()
        self.open = (
            self.entries | public if self.calls_unseen else self.entries
        )  # with all that unseen callees could call

    def _find_callbacks(self) -> set[str]:
        """The routines that may be called through a dummy or a pointer, or by code that cannot be read."""
        callbacks = {key for facts in self.facts for key in facts.callbacks}
        for name in self._bound.keys() & self.unread:
            callbacks |= self._bound[name]
        called = self._direct.called
        for key, routine in self.routines.items():
            is_left_over = self.has_main and routine.is_external and key not in called
            if is_left_over or routine.name in self.unread:
                callbacks.add(key)
        return callbacks & self.routines.keys()

    def _may_call_unseen(self) -> bool:
        accesses = [node.accesses for _, node in self.nodes]
        if any(each.calls_unseen for each in accesses):
            return True
        if self.has_main and not any(facts.passes_unseen for facts in self.facts):
            return False
        calls = [call for each in accesses for call in each.calls]
        return any(each.calls_any for each in accesses) or any(call.through for call in calls)

    @cached_property
    def nodes(self) -> list[tuple[RoutineSummary, SummaryNode]]:
        """Every node of the build, with its routine."""
        return [(routine, node) for routine in self.routines.values() for node in routine.root.walk()]

    @cached_property
    def noncontiguous(self) -> set[str]:
        """The identities of the dummies that may not be contiguous."""
        dummies = set[str]()
        for routine in self.callers_first:
            if routine.key in self.open:
                dummies |= routine.dummies
            for call in self.calls_under(routine.root, routine):
                for binding in call.bindings:
                    inherits_gaps = binding.is_deferred and binding.actual.root in dummies
                    if binding.has_gaps or binding.is_pointer or inherits_gaps:
                        dummies.add(binding.dummy)
        return dummies

    def _callees(self, routine: RoutineSummary) -> list[str]:
        return [call.callee for call in self.calls_under(routine.root, routine)]

    def is_direct(self, call: Call, caller: RoutineSummary) -> bool:
        """Whether the callee is known for certain: summarised, not overridable, and not closing a recursive cycle."""
        is_bound = call.through and call.callee in self._overridable
        return call.callee in self.routines and not is_bound and (caller.key, call.callee) not in self._back_edges

    def overriders(self, call: Call) -> set[str]:
        """The routines of the build that a type-bound call may reach. Empty if they are not all summarised."""
        keys = self._overriders.get(call.callee, set()) if call.through else set()
        return keys if keys <= self.routines.keys() else set()

    def direct_calls(self, node: SummaryNode, routine: RoutineSummary) -> list[Call]:
        """Those in the node's own expressions."""
        return [call for call in node.accesses.calls if self.is_direct(call, routine)]

    def calls_under(self, node: SummaryNode, routine: RoutineSummary) -> Iterator[Call]:
        """The direct calls in a node and the nodes inside it."""
        return (call for inner in node.walk() for call in inner.accesses.calls if self.is_direct(call, routine))

    def reached(self, keys: Iterable[str]) -> set[str]:
        """These routines, and all that they lead to by direct calls."""
        return self._direct.reached(keys)

    def reached_from(self, node: SummaryNode, routine: RoutineSummary) -> set[str]:
        return self.reached(call.callee for call in self.calls_under(node, routine))

    def bottom_up(self, key: str, known: dict[str, Value], value_of: Callable[[RoutineSummary], Value]) -> Value:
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
        return self._direct.reached(self._mains, others - self._mains)

    @cached_property
    def repeated(self) -> set[str]:
        """The routines that are called under some loop."""
        callees = set[str]()
        for routine, node in self.nodes:
            if node.kind == LOOP:
                callees.update(call.callee for call in self.calls_under(node, routine))
        return self.reached(callees)

    @cached_property
    def regular(self) -> set[str]:
        """The routines that some outermost loop calls unconditionally, in every iteration."""
        regular = set[str]()
        for routine in self.callers_first:
            if routine.key in regular:
                regular |= self._always_called([routine.root], routine)
            elif routine.key not in self.repeated:
                regular |= self._always_called((node for node in routine.root.walk() if node.kind == LOOP), routine)
        return regular

    def _always_called(self, nodes: Iterable[SummaryNode], routine: RoutineSummary) -> set[str]:
        callees = set[str]()
        for node in nodes:
            callees.update(call.callee for call in self.direct_calls(node, routine))
            if parts := [self._always_called(part, routine) for part in node.parts]:
                callees |= set.intersection(*parts) if node.kind == BRANCH else set.union(*parts)
        return callees

    def takes_directives(self, key: str) -> bool:
        """Whether the routine can take this plan's directives."""
        return self.files[key].model == self.model and not self.routines[key].obstacle

    def is_library_entry(self, routine: RoutineSummary) -> bool:
        """Whether unseen callers may call the routine, any number of times."""
        return routine.key in self.entries and not routine.is_main

    def may_publish(self, component: Component) -> bool:
        """Whether a private component can be made public."""
        is_free = not any(component.name in facts.extending for facts in self.facts)
        return is_free and any(component in facts.publishable for facts in self.facts)

    def is_foreign(self, key: str) -> bool:
        """Whether the routine may use a device outside this plan: by a script, another model or its own directives."""
        file = self.files[key]
        return file.is_scripted or file.model not in ("", self.model) or self.routines[key].has_own_directives

    def in_caller(self, datum: Datum, call: Call) -> Datum | None:
        """A callee's datum as its caller knows it, or None if it is local to the callee."""
        for binding in call.bindings:
            if binding.dummy == datum.root:
                actual = binding.actual
                return actual if binding.is_array else Datum(actual.root, actual.path + datum.path)
        return None if self.routines[call.callee].owns(datum) else datum
