"""The promises and facts that the build rests on, and whether each held on this input."""

import re
from collections.abc import Iterator

from psybuild.build.output.steering import BuildResults
from psybuild.records.measurement import Promise
from psybuild.records.probes import Claim, claim_name, loop_name, place_of, source_of
from psybuild.search.model import Built

HELD = "held"
BROKEN = "broken"
NOT_REACHED = "not reached"
NOT_CHECKED = "not checked"
_PROMISES = ("assume_independent", "assume_pure", "assume_safe_codeblocks")


def claims_in(told: BuildResults) -> list[Claim]:
    found: list[Claim] = []
    for name, record in ((name, record) for name in told.files if (record := told.record(name))):
        for step in (x for x in record.transformations if x.outcome == "applied" and x.name in _PROMISES):
            names = tuple(filter(None, step.options.get("names", "").split(", ")))
            found += [Claim(loop_name(name, target), step.name, names) for target in step.targets]
        for finding in (each for each in record.findings if each.check == "stated-fact"):
            (variable, kind) = finding.variable.split()
            value = re.search(r"is always (\S+)", finding.message)
            if place := finding.loop or finding.place:
                found.append(Claim(loop_name(name, place), kind, (variable,), value[1] if value else ""))
    return list(dict.fromkeys(found))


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
        outcome = NOT_CHECKED if name not in checked else NOT_REACHED if holds is None else HELD if holds else BROKEN
        detail = "for the loop's own uses of single elements" * (outcome == HELD and name in partly)
        if outcome == NOT_CHECKED and claim.loop in is_same_backwards:
            detail = "but running the loop backwards changes no answer"
        subject = f"{claim.kind}({', '.join(claim.names)}{f' = {claim.value}' * bool(claim.value)})"
        yield Promise(source_of(claim.loop), place.file, place.line, subject, outcome, detail)
