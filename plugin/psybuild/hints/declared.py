"""Hint files that only state rules, and so can be followed on the text with no PSyclone."""

from typing import NamedTuple

from psybuild.errors import PsybuildError
from psybuild.hints.python_file import stated_plan
from psybuild.hints.rules import Rule
from psybuild.hints.yaml_file import read_plan
from psybuild.script import Context

NEED_PSYCLONE = ("inline",)


class Declared(NamedTuple):
    rules: tuple[Rule, ...]  # those that hold in this build
    files: tuple[str, ...]  # that were read


def declared_rules(path: str, context: Context) -> Declared | None:
    """None for a script that PSyclone must run, or that has a mistake to report."""
    try:
        # A step stands in unread, as importing it would run the site's code.
        plan = read_plan(path, lambda node: repr) if path.endswith(".yaml") else stated_plan(path)
        if plan is None or len(plan.rules) < len(plan.steps):
            return None
        plan.check("transmute")
    except (PsybuildError, OSError):
        return None
    rules = tuple(rule for rule in plan.rules if rule.applies(context))
    if any(hint.kind in NEED_PSYCLONE for rule in rules for hint in rule.hints):
        return None
    return Declared(rules, tuple(sorted({path, *(rule.place.file for rule in plan.rules)})))
