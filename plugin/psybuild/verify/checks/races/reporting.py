"""Applies a test for conflicts to a construct's pairs of accesses, and words the worst for each variable."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.storage import is_overlaid, may_overlap
from psybuild.records.finding import NOT_PROVEN, VIOLATION
from psybuild.verify.budget import MAX_PAIRS
from psybuild.verify.checks.races.pairing import every_pair, pairs_in
from psybuild.verify.checks.results import Results, cite, describe, name_of, verdict_of
from psybuild.verify.dependence.addresses import by_address
from psybuild.verify.dependence.overlap import aliasable, may_alias, same_storage
from psybuild.verify.model.graph import Access, Region
from psybuild.verify.symbolic.solver import Answer, strongest

Test = Callable[[Access, Access], Answer]
_PATIENCE = 10
_MAX_PLACED = 400  # pairs of accesses
_UNKNOWN = "that depends on values that are not known here"


def report_races(results: Results, region: Region, accesses: Iterable[Access], test: Test, party: str) -> None:
    """`party` is what runs concurrently: an iteration, a section or a thread."""
    by_variable: dict[Variable, list[Access]] = defaultdict(list)
    for access in accesses:
        by_variable[access.variable].append(access)
    for group in by_variable.values():
        pairs = pairs_in(region, group)
        if pairs is None:
            message = f"'{name_of(group[0])}' has more than {MAX_PAIRS:,} pairs of uses here to compare"
            results.add("unmodelled", NOT_PROVEN, group[0].node.line, name_of(group[0]), message, "", region.anchor)
        elif worst := strongest(((test(*pair), pair) for pair in pairs if same_storage(*pair)), _PATIENCE):
            _explain(results, region, group, party, worst[0], *worst[1])
    _report_aliases(results, region, by_variable, test, party)


def _report_aliases(
    results: Results, region: Region, by_variable: dict[Variable, list[Access]], test: Test, party: str
) -> None:
    first_of_kind: dict[object, Access] = {}
    for group in by_variable.values():
        for access in reversed(group):
            first_of_kind[access.variable, access.path, access.indirect, access.write, access.status] = access
    has_pointee = any(each.has("cray") for each in by_variable)
    candidates = [access for access in first_of_kind.values() if has_pointee or aliasable(access)]
    candidates.sort(key=lambda access: access.node.order)
    reported: set[Variable] = set()
    for write, other in every_pair(candidates):
        if write.variable in reported or not may_alias(write, other):
            continue
        if placed := _in_shared_storage(by_variable[write.variable], by_variable[other.variable], test):
            answer, first, second = placed
            if answer:
                _report_same_storage(results, region, party, first, second)
                reported.add(write.variable)
            continue
        is_tolerable = not any(each.variable.overlaps or is_overlaid(each.variable) for each in (write, other))
        _report_possible_alias(results, region, party, write, other, is_tolerable)
        if not is_tolerable:
            reported.add(write.variable)


def _report_same_storage(results: Results, region: Region, party: str, write: Access, other: Access) -> None:
    name = name_of(write)
    message = f"race on '{name}': {describe(write)} in one {party} while "
    message += f"{describe(other)} in another, and the two are the same storage"
    fix = "run this serially"
    results.add("pointer-alias", VIOLATION, write.node.line, name, message, fix, region.anchor, cite(other))


def _report_possible_alias(
    results: Results, region: Region, party: str, write: Access, other: Access, is_tolerable: bool
) -> None:
    if other.variable in write.variable.overlaps:
        reason = "a caller gives the two the same storage"
        fix = "pass a copy"
    else:
        reason = "the two may share storage"
        fix = "associate the pointers in this routine, or pass their targets as ordinary arrays"
    message = f"{describe(write)} while another {party} uses {other.text}, and {reason}"
    line = write.node.line
    name = name_of(write)
    results.add("pointer-alias", NOT_PROVEN, line, name, message, fix, region.anchor, cite(other), False, is_tolerable)


def _in_shared_storage(ours: list[Access], theirs: list[Access], test: Test) -> tuple[Answer, Access, Access] | None:
    """Test two variables that common or equivalence overlays, giving a definite answer and its accesses, or None."""
    if not (may_overlap(ours[0].variable, theirs[0].variable) and len(ours) * len(theirs) <= _MAX_PLACED):
        return None
    pairs = [by_address(write, other) for write in ours if write.write for other in theirs]
    answers = [(test(*pair), *pair) for pair in pairs if pair]
    worst = max(answers, key=lambda each: each[0], default=None)
    return worst if worst and (worst[0] == Answer.CERTAIN or (not worst[0] and all(pairs))) else None


def _explain(
    results: Results, region: Region, group: list[Access], party: str, answer: Answer, write: Access, other: Access
) -> None:
    name = name_of(write)
    api = region.directive.api
    clash = f"{describe(write)} in one {party} while {describe(other)} in another"
    counters = {loop.counter for loop in region.loops}
    moves = any(value.indices & counters for _, value in write.subscripts)
    moves |= answer != Answer.CERTAIN and bool(write.subscripts) and party == "iteration"
    if write.via and write.variable.static and getattr(write.expr, "name", "") == write.variable.name:
        check = "callee-state"
        fix = f"make '{name}' threadprivate, a local or an argument"
    elif write.constant and not moves and all(access.write and access.constant == write.constant for access in group):
        check = "same-value-write"
        fix = f"use a reduction, or '!${api} atomic write'"
    elif party == "thread":
        check = "shared-update"
        fix = f"have one thread do it, share it out, or make '{name}' private"
    elif write.update and not (moves or write.doubt) and all(access.update == write.update for access in group):
        check = "missing-reduction"
        fix = f"add reduction({write.update}:{name})"
    elif name != name_of(other) and not (write.via or other.via):
        check = "pointer-alias"
        fix = f"run this serially: '{name}' and '{name_of(other)}' are the same storage"
    elif not moves and not write.kernel and party == "iteration" and not write.doubt:
        check = "shared-variable"
        fix = f"add private({name}) if it is scratch, or run this loop serially"
    else:
        check = "carried-dependence"
        fix = (
            f"add '!${api} atomic', or run this serially"
            if write.update
            else "run this serially, or write to another array"
        )
    message = f"race on '{name}': {clash}"
    if answer != Answer.CERTAIN:
        message = f"possible race on '{name}': {clash}; {write.doubt or other.doubt or _UNKNOWN}"
        fix = f"if they can be the same element, {fix}"
    related = [*cite(write), *cite(other, f", by another {party}")]
    results.add(check, verdict_of(answer), write.node.line, name, message, fix, region.anchor, related[1:])
