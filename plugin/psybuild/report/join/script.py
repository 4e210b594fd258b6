"""What the script did to each loop: the transformations that it tried, its assumptions and the outcome."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from psybuild.records.origins import Place
from psybuild.records.record import UNREAD, Record, Target, Transformation
from psybuild.report.join.identity import without_literals
from psybuild.report.join.sharing import parallel
from psybuild.report.join.written import WrittenLoop
from psybuild.report.model import Assumption, Parallel, Step

# PSyclone's options that switch a safety check off, with the values that leave it on.
_TRUSTED = {
    "force": ("the dependence analysis is skipped", ("False", "None")),
    "ignore_dependencies_for": ("dependences on {} are not real", ("[]", "None")),
    "force_private": ("{} can be private", ("[]", "None")),
    "node-type-check": ("the statements that PSyclone cannot analyse are safe", ("True", "None")),
    "node_type_check": ("the statements that PSyclone cannot analyse are safe", ("True", "None")),
}


@dataclass
class ScriptWork:
    """What a script tried on one loop, or outside all loops."""

    steps: list[Step] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)

    def add(self, transformation: Transformation, target: Target | None, loop: WrittenLoop | None = None) -> None:
        self.assumptions += [each for each in _assumptions(transformation, loop) if each not in self.assumptions]
        if not _is_promise(transformation):
            place = Place(target.file, target.line) if target and target.line else None
            name = transformation.name
            outcome = transformation.outcome
            script = transformation.script
            step = Step(
                name,
                outcome,
                script,
                transformation.reason,
                transformation.options,
                place,
                target.routine if target else "",
                transformation.hint,
                transformation.promise,
                target.variable if target and loop and loop.loop.kind == "concurrent" and loop.compiled[1:] else "",
            )
            if step not in self.steps:
                self.steps.append(step)

    def outcome(self, parallel: Parallel) -> str:
        """applied, refused or untouched. A refusal does not count if the script then shared the loop out otherwise."""
        if not self.steps:
            return "untouched"
        return "applied" if parallel.by == "script" or all(s.outcome == "applied" for s in self.steps) else "refused"


def work_by_loop(record: Record | None, loops: list[WrittenLoop]) -> dict[WrittenLoop | None, ScriptWork]:
    """The transformations of each loop. Those that concern no loop are under None."""
    work: dict[WrittenLoop | None, ScriptWork] = defaultdict(ScriptWork)
    at: dict[tuple[str, int], list[WrittenLoop]] = defaultdict(list)
    for loop in loops:
        at[loop.place.file, loop.place.line].append(loop)
    for transformation in record.transformations if record else ():
        owners = [
            (loop, target)
            for target in transformation.targets
            for loop in _targeted_loops(transformation, target, at.get((target.file, target.line), []))
        ]
        unread = [(loop, target) for target in transformation.targets for loop in _unread_loops(target, loops)]
        for owner, target in owners + unread:
            work[owner].add(transformation, target, owner)
        if not owners:
            work[None].add(transformation, next(iter(transformation.targets), None))
    return work


def _unread_loops(target: Target, loops: list[WrittenLoop]) -> list[WrittenLoop]:
    if target.kind != UNREAD:
        return []
    within = (
        loop for loop in loops if loop.place.file == target.file and target.line <= loop.place.line <= target.end_line
    )
    return list(within) if target.routine else loops


def _targeted_loops(transformation: Transformation, target: Target, loops: list[WrittenLoop]) -> list[WrittenLoop]:
    if target.kind in ("Routine", UNREAD):
        return []
    if not any(loop.kernel for loop in loops):
        return [loop for loop in loops if loop.loop.variable == target.variable] or loops[:1]
    named = [loop for loop in loops if loop.kernel in target.kernels]
    if len(named) > len(target.kernels) and any(family in transformation.name for family in ("OMP", "ACC")):
        # An invoke calls one kernel twice and the record does not say which call is meant, so match by outcome.
        applied = transformation.outcome == "applied"
        return [loop for loop in named if (parallel(loop).state != "serial") == applied] or named
    return named


def _is_promise(transformation: Transformation) -> bool:
    return transformation.name.startswith("assume_") and transformation.outcome == "applied"


def _assumptions(transformation: Transformation, loop: WrittenLoop | None) -> list[Assumption]:
    if transformation.outcome != "applied":
        return []
    if _is_promise(transformation):
        given = ", ".join(f"{key}: {value}" for key, value in transformation.options.items())
        text = f"{transformation.name} ({given})" if given else transformation.name
        return [Assumption(text, transformation.script)]
    found = []
    for option, value in transformation.options.items():
        if option not in _TRUSTED:
            continue
        meaning, harmless = _TRUSTED[option]
        if value in harmless:
            continue
        if subject := _names_used(value, loop) if "{}" in meaning else value:
            found.append(Assumption(f"{meaning.format(subject)} ({option})", transformation.script))
    return found


def _names_used(listed: str, written: WrittenLoop | None) -> str:
    """The listed names that the loop uses. Scripts often give all the loops of a file one list of hundreds."""
    given = dict.fromkeys(each.strip(" '\"") for each in listed.strip("[]").split(","))
    if written is None or not written.compiled:
        return ", ".join(given)
    bodies = (without_literals(statement) for text, loop in written.compiled for statement in text.forest.body(loop))
    used = set(re.findall(r"\w+", " ".join(bodies).lower()))
    return ", ".join(name for name in given if used.issuperset(re.findall(r"\w+", name.lower())))
