"""Which of a shared script's rules can match a file. The file is never shown the others, so they cannot affect it."""

from collections.abc import Callable, Sequence

from psybuild.hints import matching
from psybuild.hints.rules import Rule
from psybuild.hints.scopes import WHOLE
from psybuild.hints.values import matches
from psybuild.policy.matching_tree import MatchingTree
from psybuild.transform.source import Source

_ADDING_LOOPS = ("expand", "inline")


def routine_names(source: Source) -> list[str] | None:
    """None if a routine cannot be read, since any rule might have matched in it."""
    if any(routine.unread for routine in source.routines):
        return None
    return [routine.unit.name for routine in source.routines]


def relevant_rules(rules: Sequence[Rule], names: list[str], read: Callable[[], Source]) -> list[int]:
    """The positions of the rules that can match a file. It is read only if the `names` of its routines cannot tell."""
    named = [at for at, rule in enumerate(rules) if _may_be_about(rule, names)]
    if any(hint.kind in _ADDING_LOOPS for at in named for hint in rules[at].hints):
        return named
    relevant = []
    for at in named:
        scope = rules[at].scope
        if scope.kind in WHOLE or any(matching.within(scope, MatchingTree(read()))):
            relevant.append(at)
    return relevant


def _may_be_about(rule: Rule, names: list[str]) -> bool:
    wanted = rule.scope.routines
    return not wanted or matches(wanted, names)
