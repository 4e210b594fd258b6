"""Turns the verifier's findings into reasons why a loop stays serial, and suggests a rule that would thread it."""

from collections.abc import Mapping

from psybuild.records.finding import VIOLATION, Finding
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop

MissingHints = dict[str, list[str]]  # each kind of hint that a loop lacks, with its names

_PROMISES = {
    "reductions": "the last bits of the result may vary with the number of threads",
    "extremes": "it does not matter what {} makes of a NaN or a negative zero",
    "private": "no iteration, and nothing after the loop, needs a value of {} that another iteration set",
    "assume_independent": "no iteration uses an element of {} that another writes",
    "assume_pure": "{} changes nothing but its arguments, nor those if it is a function",
    "parallel": "OMP_STACKSIZE is at least {}",
}
# The hint for each kind whose names are only for the promise.
_WITHOUT_NAMES = {"reductions": "reductions", "extremes": "reductions", "parallel": "parallel"}
_NOT_TEXT_IN_YAML = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


def refusal_for(finding: Finding) -> Refusal:
    """Rewords a finding as a refusal, as the verifier's message may refer to clauses that the user never saw."""
    name = finding.variable
    reason = finding.message
    if finding.check in ("carried-private", "uninitialised-private") and "the original" not in reason:
        takes = "takes" if finding.verdict == VIOLATION else "may take"
        reason = f"'{name}' {takes} its value from an earlier iteration"
    elif finding.check == "uninitialised-private":
        reason = f"'{name}' is set in every iteration, and also reached by another way than its name here"
    elif finding.check == "lost-value":
        reason = f"'{name}' may be needed after the loop, and the last iteration may not set all of it"
    elif finding.check == "wrong-reduction" and "truncated" not in reason:
        reason = f"'{name}' takes its value from an earlier iteration"
    return Refusal(reason, finding.line, finding.check)


def advise(refusal: Refusal, loop: Loop, missing: MissingHints, in_python: bool) -> Refusal:
    """Adds to the refusal a rule that gives the missing hints, and the promise that the user would be making."""
    criteria: dict[str, str | int] = {"routine": loop.routine.unit.name}
    alike = [other for other in loop.routine.loops if other.counts and other.variable == loop.variable]
    if len(alike) > 1:
        criteria["position"] = alike.index(loop) + 1
    hints: MissingHints = {}
    for kind, names in missing.items():
        if kind in _WITHOUT_NAMES:
            hints[_WITHOUT_NAMES[kind]] = []
        else:
            hints[kind] = names
    write_rule = _python_rule if in_python else _yaml_rule
    refusal.hint = write_rule(loop.variable, criteria, hints)
    promises = (_PROMISES[kind].format(" or ".join(names)) for kind, names in missing.items())
    refusal.promise = ", and ".join(promises)
    return refusal


def _yaml_word(word: str | int) -> str:
    return f'"{word}"' if word in _NOT_TEXT_IN_YAML else str(word)


def yaml_scope(criteria: Mapping[str, str | int]) -> str:
    return "{" + ", ".join(f"{key}: {_yaml_word(value)}" for key, value in criteria.items()) + "}"


def _yaml_rule(variable: str, criteria: dict[str, str | int], hints: MissingHints) -> str:
    scope = yaml_scope({"loops": variable, **criteria})
    listed = (f"{{{kind}: [{', '.join(map(_yaml_word, names))}]}}" if names else kind for kind, names in hints.items())
    return f"- {{at: {scope}, hints: [{', '.join(listed)}]}}"


def _python_rule(variable: str, criteria: dict[str, str | int], hints: MissingHints) -> str:
    scope = ", ".join([repr(variable), *(f"{key}={value!r}" for key, value in criteria.items())])
    listed = (f"{kind}({names if names else ''})" for kind, names in hints.items())
    return f"at(loops({scope}), hints=[{', '.join(listed)}]),".replace("'", '"')
