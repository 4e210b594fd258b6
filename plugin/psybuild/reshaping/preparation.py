"""Prepares a file for the choice of threads or kernels: reads it, matches its hints and reshapes its loops."""

from psybuild.errors import UsageError
from psybuild.hints import matching
from psybuild.policy.hinted import HintedSource
from psybuild.policy.ledger import Ledger
from psybuild.policy.matching_tree import MatchingTree
from psybuild.policy.request import Request
from psybuild.program.linked.build import Build
from psybuild.program.linked.calls import Calls
from psybuild.records.record import Message
from psybuild.reshaping import reshape
from psybuild.reshaping.inlining import Inlining
from psybuild.transform.source import Source

_RESHAPING = ("expand", "fuse", "interchange", "tile", "split")


def source_of(file: str, build: Build) -> Source | UsageError:
    build.depend_on_text(file)
    tree = build.tree(file)
    return tree if isinstance(tree, UsageError) else Source(tree, build, file)


def prepared(request: Request, source: Source, calls: Calls, ledger: Ledger) -> HintedSource:
    """Matches the rules to the source, notes those that match nothing, and applies the reshaping hints."""
    for routine in (each for each in source.routines if each.unread):
        assert routine.unread
        place = ledger.place(source, routine.unread.line or routine.unit.line)
        why = f"{routine.unread.message}, at {place}"
        ledger.note(f"'{routine.unit.name}' is left as it was written: {why}")
        ledger.unread(request.rules, ledger.target(routine, source), why)
    kinds = {hint.kind for rule in request.rules for hint in rule.hints}
    if "expand" in kinds:
        source = reshape.expand(HintedSource(request.rules, source), ledger)
    hinted = HintedSource(request.rules, source)
    tree = MatchingTree(source)
    inlining = Inlining(hinted, ledger)
    if "inline" in kinds:
        inlining.run()
    if not any(routine.unread for routine in source.routines):
        for place, message in matching.idle_rules(request.rules, tree, request.name, request.shared):
            is_own = not request.shared and place.file == request.script
            ledger.notes.append(Message("warning" if is_own else "note", message, place))
        if not request.shared:
            matching.check_names(request.rules, tree, frozenset(inlining.called))
    if not kinds.isdisjoint(_RESHAPING):
        reshape.reshape(hinted, calls, ledger)
    return hinted
