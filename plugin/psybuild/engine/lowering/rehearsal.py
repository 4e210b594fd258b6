"""Trying changes on a copy of the tree, and making only those that the verifier lets through."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any

from psyclone.psyir.nodes import Node, Reference, Routine

from psybuild import script
from psybuild.engine.hooks.compat import copy_of, write_copy
from psybuild.engine.lowering.ledger import reason_of
from psybuild.engine.lowering.matching import HintedTree
from psybuild.errors import UsageError
from psybuild.hints.matching import Given
from psybuild.hints.values import matches
from psybuild.records.finding import CHECKS, NOT_PROVEN, VIOLATION, Finding

EVERY_DOUBT = frozenset(CHECKS)
_EXCUSED = {"assume_pure": ("callee-state", "unseen-callee"), "assume_safe_codeblocks": ("unmodelled",)}
_MARK = re.compile(r" *! psybuild-(begin|end) ([\d ]+)$")


@dataclass(frozen=True, eq=False)
class Step:
    """One change that a hint asks for, with the rules by which the verifier's findings on it are judged."""

    given: Given
    nodes: tuple[Any, ...]
    change: Callable[..., Any]  # takes the nodes, or their copies, and returns the statement that holds the result
    options: Mapping[str, object] = field(default_factory=dict)
    promises: tuple[Given, ...] = ()
    doubts: frozenset[str] = frozenset()  # the checks for which "not proven" refuses the step, as a violation does
    vouched: tuple[str, ...] = ()  # variables that the site has made private, for which only a violation counts

    @cached_property
    def routine(self) -> str:
        return str(self.nodes[0].ancestor(Routine, include_self=True).name).lower()

    def _excuses(self, promise: Given, finding: Finding) -> bool:
        variable = finding.variable.partition("%")[0]
        if promise.kind == "assume_independent":
            return matches([name.partition("%")[0] for name in promise.value], [variable])
        named = (each.name.lower() for node in self.nodes for each in node.walk(Reference))
        only_in_callee = promise.kind == "assume_pure" and bool(variable) and variable not in named
        return finding.check in _EXCUSED[promise.kind] or (only_in_callee and finding.check == "carried-private")

    def is_faulted_by(self, finding: Finding) -> bool:
        if finding.check == "unmodelled" and not finding.routine:
            return True  # nothing was checked
        if any(self._excuses(promise, finding) for promise in self.promises):
            return False
        doubted = finding.check in self.doubts and finding.variable not in self.vouched
        return finding.verdict == VIOLATION or (finding.verdict == NOT_PROVEN and doubted)


def doubts_for(hinted: HintedTree, node: Any, *always: str) -> frozenset[str]:
    return EVERY_DOUBT if hinted.around(node, "proven") else frozenset(always)


def carry_out(hinted: HintedTree, steps: list[Step], compare: bool = False) -> list[tuple[Step, Any]]:
    """Make or refuse each step. Gives those that were made, each with its result."""
    refused = Rehearsal(hinted.psyir.root, compare).sift(steps)
    for step in steps:
        if step in refused:
            hinted.ledger.refuse(step.given, step.nodes, refused[step])
    return [(step, commit(hinted, step)) for step in steps if step not in refused]


def commit(hinted: HintedTree, step: Step) -> Any:
    return hinted.ledger.apply(step.given, step.nodes, partial(step.change, *step.nodes), step.options)


def record_promises(hinted: HintedTree, step: Step) -> None:
    for promise in step.promises:
        hinted.ledger.apply(promise, step.nodes, lambda: None, {"names": promise.value} if promise.value else {})


def verify(text: str, original: str | None = None, fixed_form: bool = False) -> tuple[Finding, ...]:
    from psybuild.fortran.tree import read_tree
    from psybuild.verify import api

    try:
        before = None if original is None else read_tree(original, fixed_form)
        found = api.verify(read_tree(text, False), before, options=api.Options(find_module=script.module_text))
    except UsageError as error:
        return (Finding("unmodelled", NOT_PROVEN, "", 0, "", f"it cannot read this file: {error.message}", ""),)
    return found.findings


def reason_for(finding: Finding) -> str:
    how = "shows it to be wrong" if finding.verdict == VIOLATION else "cannot prove it right"
    return f"the verifier {how}: {finding.message} [{finding.check}]"


@dataclass(frozen=True)
class _Fault:
    reason: str
    suspects: list[Step]
    certain: bool = False


class Rehearsal:
    def __init__(self, root: Any, compare: bool = False) -> None:
        """With `compare`, the verifier also checks that the meaning is what it was before the steps."""
        self._root = root
        self._compare = compare
        self._before = cache(lambda: write_copy(copy_of(root)))
        self._known = cache(lambda: {_identity(each) for each in verify(self._before()) if each.routine})

    def sift(self, steps: list[Step]) -> dict[Step, str]:
        """The steps to refuse, with the reasons. The rest have been verified together."""
        refused: dict[Step, str] = {}
        while more := self.faulty([step for step in steps if step not in refused]):
            refused |= more
        return refused

    def faulty(self, steps: list[Step]) -> dict[Step, str]:
        """Some of the steps that must be refused, with the reasons; empty if all can be made together."""
        faults = self._try(steps) if steps else []
        if not faults or any(fault.certain for fault in faults):
            return {fault.suspects[0]: fault.reason for fault in reversed(faults) if fault.certain}
        suspects = [step for step in steps if any(step in fault.suspects for fault in faults)]
        return self._by_halves([], suspects) or dict.fromkeys(suspects, faults[0].reason)

    def _by_halves(self, kept: list[Step], suspects: list[Step]) -> dict[Step, str]:
        """Find the faulty suspects by bisection, as each rehearsal costs a whole file. Those that pass join `kept`."""
        if not (faults := self._try([*kept, *suspects])):
            kept += suspects
            return {}
        if len(suspects) == 1:
            return {suspects[0]: faults[0].reason}
        half = len(suspects) // 2
        return self._by_halves(kept, suspects[:half]) | self._by_halves(kept, suspects[half:])

    def _try(self, steps: list[Step]) -> list[_Fault]:
        root = copy_of(self._root)
        copies = dict(zip(map(id, self._root.walk(Node)), root.walk(Node), strict=True))
        faults: list[_Fault] = []
        results: dict[int, tuple[Any, list[str]]] = {}
        for number, step in enumerate(steps):
            try:
                result = step.change(*(copies[id(node)] for node in step.nodes))
                results.setdefault(id(result), (result, []))[1].append(str(number))
            except Exception as error:
                faults.append(_Fault(reason_of(error), [step], True))
        if faults:
            return faults
        # Comments are the one thing that the writer carries from a node to its lines.
        for result, numbers in results.values():
            if result is not None:
                result.preceding_comment = f"psybuild-begin {' '.join(numbers)}"
                result.inline_comment = f"psybuild-end {' '.join(numbers)}"
        try:
            text, spans = _without_marks(write_copy(root))
        except Exception as error:
            self._before()  # raises if PSyclone cannot write the file at all, which is no step's fault
            return [_Fault(reason_of(error), steps, len(steps) == 1)]
        for finding in verify(text, self._before() if self._compare else None):
            covering = [steps[number] for number in _covering(finding, spans)]
            nearby = covering or [step for step in steps if finding.routine in (step.routine, "")]
            suspects = [step for step in nearby if step.is_faulted_by(finding)]
            if suspects and _identity(finding) not in self._known():
                faults.append(_Fault(reason_for(finding), suspects, len(nearby) == 1))
        return faults


def _covering(finding: Finding, spans: dict[int, range]) -> list[int]:
    """The numbers of the steps whose results hold the finding's loop, or else its line."""
    lines = [finding.loop_line or 0]
    if not finding.in_original:
        lines.append(finding.line)
    for line in lines:
        if numbers := [number for number, span in spans.items() if line in span]:
            return numbers
    return []


def _identity(finding: Finding) -> tuple[str, ...]:
    return finding.routine, finding.check, finding.verdict, finding.variable


def _without_marks(text: str) -> tuple[str, dict[int, range]]:
    """The plain text, and the lines of each step's result."""
    lines = text.split("\n")
    starts = {}
    spans = {}
    for index, line in enumerate(lines):
        if "psybuild-" in line and (mark := _MARK.search(line)):
            lines[index] = line[: mark.start()]
            for number in map(int, mark[2].split()):
                if mark[1] == "begin":
                    starts[number] = index + 1
                elif number in starts:
                    spans[number] = range(starts[number], index + 2)
    return "\n".join(lines), spans
