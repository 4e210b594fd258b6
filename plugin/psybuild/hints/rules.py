"""A rule gives hints to a scope."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from psybuild.errors import did_you_mean
from psybuild.hints.conditions import Condition, combined
from psybuild.hints.kinds import KINDS, SHARING, Hint
from psybuild.hints.places import checked, here, mistake
from psybuild.hints.scopes import Scope
from psybuild.hints.values import flag_of, several
from psybuild.records.origins import Place
from psybuild.script import Context

Conditions = Condition | Sequence[Condition] | None


@dataclass(frozen=True)
class Rule:
    scope: Scope
    hints: tuple[Hint, ...]  # sorted, as their order means nothing
    when: Condition | None = None
    unless: Condition | None = None
    required: bool = False
    skip: Scope | None = None
    place: Place = field(default_factory=here, compare=False, repr=False)
    optional: bool = False  # it may match nothing, even in a script for one file

    def applies(self, context: Context) -> bool:
        return (not self.when or self.when.holds(context)) and not (self.unless and self.unless.holds(context))


@checked
def at(
    scope: Scope,
    hints: Hint | Sequence[Hint],
    *,
    when: Conditions = None,
    unless: Conditions = None,
    required: bool = False,
    skip: Scope | None = None,
    optional: bool = False,
) -> Rule:
    """Give hints to what is in `scope` and not in `skip`.

    With `required`, a refusal fails the build. With `optional`, a scope that matches nothing does not.
    """
    for each in (scope,) if skip is None else (scope, skip):
        if not isinstance(each, Scope):
            raise mistake(f'{_shown(each)} is not a scope; write one such as loops("k") or routines()')
    given = [_hint(each) for each in several(hints)]
    if not given:
        raise mistake("this rule has no hints")
    check_together(given)
    for hint in given:
        if KINDS[hint.kind].scope not in ("", scope.kind):
            raise mistake(f"{scope.kind} cannot take {hint.kind}; give it to {KINDS[hint.kind].scope}", hint.place)
    rule = Rule(
        scope,
        tuple(sorted(given, key=lambda hint: hint.kind)),
        combined(when, "when"),
        combined(unless, "unless"),
        flag_of(required, "required"),
        skip,
        optional=flag_of(optional, "optional"),
    )
    if (rule.when and rule.when == rule.unless) or skip == scope:
        raise mistake(f"this rule can never apply: {'it skips its scope' if skip == scope else 'when equals unless'}")
    return rule


def places_of(rules: Sequence[Rule]) -> list[Place]:
    """Where each part of the rules is written."""
    places = []
    for rule in rules:
        scopes = (rule.scope, rule.skip) if rule.skip else (rule.scope,)
        places += [rule.place, *(scope.place for scope in scopes), *(hint.place for hint in rule.hints)]
    return places


def check_together(hints: list[Hint]) -> None:
    """Raise on duplicates and conflicts among hints that are certain to apply to the same loop or routine."""
    seen: dict[str, Hint] = {}
    for hint in hints:
        if first := seen.get(hint.kind):
            how = "is a duplicate of" if first == hint else "conflicts with"
            raise mistake(f"{hint.kind} {how} the {hint.kind} on line {first.place.line}; keep one", hint.place)
        seen[hint.kind] = hint
    for kind in (each for each in SHARING if "serial" in seen and each in seen):
        raise mistake(f"serial conflicts with {kind}; keep one", seen["serial"].place)
    if "tile" in seen and "split" in seen:
        raise mistake("split conflicts with tile, which already splits the loop; keep one", seen["split"].place)
    if "private" in seen and "assume_independent" in seen:
        for name in seen["private"].value:
            if name in seen["assume_independent"].value:
                message = f"private conflicts with assume_independent, which keeps '{name}' shared; keep it in one"
                raise mistake(message, seen["private"].place)


def _hint(value: object) -> Hint:
    if isinstance(value, Hint) and value.kind in KINDS:
        return value
    word = str(getattr(value, "__name__", value))
    near = f"; did you mean '{word}()'?" if word in KINDS else did_you_mean(word, [f"{kind}()" for kind in KINDS])
    raise mistake(f"{_shown(value)} is not a hint{near}")


def _shown(value: object) -> str:
    return f"the function {value.__name__}" if callable(value) and hasattr(value, "__name__") else repr(value)
