"""The promises and facts that the build rests on, and whether each held on this input."""

import re
from collections.abc import Iterator

from psybuild.build.output.steering import BuildResults
from psybuild.records.measurement import Promise
from psybuild.records.probes import Claim, claim_name, loop_name, place_of, source_of
from psybuild.records.record import Record
from psybuild.search.model import Built

HELD = "held"
BROKEN = "broken"
NOT_REACHED = "not reached"
NOT_CHECKED = "not checked"
_OUTCOMES = {True: HELD, False: BROKEN, None: NOT_REACHED}
_PROMISES = ("assume_independent", "assume_pure", "assume_safe_codeblocks")


def claims_in(results: BuildResults) -> list[Claim]:
    found: list[Claim] = []
    for name in results.files:
        if record := results.record(name):
            found += _promised(name, record)
            found += _stated(name, record)
    return list(dict.fromkeys(found))


def _promised(source: str, record: Record) -> Iterator[Claim]:
    for step in record.transformations:
        if step.outcome == "applied" and step.name in _PROMISES:
            names = tuple(filter(None, step.options.get("names", "").split(", ")))
            for target in step.targets:
                yield Claim(loop_name(source, target), step.name, names)


def _stated(source: str, record: Record) -> Iterator[Claim]:
    for finding in record.findings:
        place = finding.loop or finding.place
        if finding.check == "stated-fact" and place:
            variable, kind = finding.variable.split()
            value = re.search(r"is always (\S+)", finding.message)
            yield Claim(loop_name(source, place), kind, (variable,), value[1] if value else "")


def outcomes(checks: Built | None, held: dict[Claim, bool | None], is_same_backwards: set[str]) -> Iterator[Promise]:
    """The outcome of each claim: held, broken, not reached or not checked.

    `held` has None for a claim whose check never ran. `is_same_backwards` names the loops that gave the same answers
    when run backwards.
    """
    catalogues = checks.catalogues if checks else []
    checked = {subject for each in catalogues for _, subject in each.slots}
    partly = {name for each in catalogues for name in each.partly_checked}
    for claim, holds in held.items():
        name = claim_name(claim)
        place = place_of(claim.loop)
        outcome = _OUTCOMES[holds] if name in checked else NOT_CHECKED
        detail = ""
        if outcome == HELD and name in partly:
            detail = "for the loop's own uses of single elements"
        elif outcome == NOT_CHECKED and claim.loop in is_same_backwards:
            detail = "but running the loop backwards changes no answer"
        value = f" = {claim.value}" if claim.value else ""
        subject = f"{claim.kind}({', '.join(claim.names)}{value})"
        yield Promise(source_of(claim.loop), place.file, place.line, subject, outcome, detail)
