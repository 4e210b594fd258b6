"""Reads hint files that only state rules, which can be applied to the source text without PSyclone."""

from typing import NamedTuple

from psybuild.errors import PsybuildError
from psybuild.hints.python_file import stated_plan
from psybuild.hints.rules import Rule
from psybuild.hints.yaml_file import read_plan
from psybuild.script import Context


class Declared(NamedTuple):
    rules: tuple[Rule, ...]  # those that hold in this build
    files: tuple[str, ...]  # that were read


def declared_rules(path: str, context: Context) -> Declared | None:
    """The rules of a hint file that apply in this build.

    None if PSyclone must run it, or if it has an error to report.
    """
    try:
        # Python steps get a placeholder, as importing one would run the site's code.
        plan = read_plan(path, lambda node: repr) if path.endswith(".yaml") else stated_plan(path)
        if plan is None or len(plan.rules) < len(plan.steps):
            return None
        plan.check("transmute")
    except (PsybuildError, OSError):
        return None
    rules = tuple(rule for rule in plan.rules if rule.applies(context))
    return Declared(rules, tuple(sorted({path, *(rule.place.file for rule in plan.rules)})))
