"""A plan is a script's `trans`: rules, and Python functions between them."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from psybuild.hints.kinds import KINDS, SHARING, Hint
from psybuild.hints.places import checked, mistake
from psybuild.hints.rules import Rule, check_together
from psybuild.hints.scopes import PSYKAL_SCOPES
from psybuild.hints.values import several

Function = Callable[[Any], object]
# The engine imports hints, yet the bare `psyclone` command calls a plan too, so a plan looks its runner up by name.
_RUNNER = "psybuild.engine.loading:plan_runner"
_MODES = {"transmute": "plain Fortran (transmute/)", "psykal": "algorithm files (psykal/)"}


@dataclass(frozen=True)
class Plan:
    steps: tuple[Rule | Function, ...] = ()

    @property
    def rules(self) -> list[Rule]:
        return [step for step in self.steps if isinstance(step, Rule)]

    def __call__(self, psyir: Any) -> None:
        resolve_name(_RUNNER)()(self, psyir)

    def check(self, mode: str) -> None:
        """Raise UsageError for what cannot work in this mode, whether or not its rule's conditions hold."""
        shares = any(hint.kind in (*SHARING, "simd") for rule in self.rules for hint in rule.hints)
        for rule in self.rules:
            # A kernel's own source is plain Fortran, which a rule may want to leave to the PSy layer.
            for scope in (rule.scope, rule.skip if rule.skip and rule.skip.kind != "kernels" else None):
                if scope and scope.kind in PSYKAL_SCOPES and mode == "transmute":
                    message = f"{_MODES[mode]} has no {scope.kind}; use routines or loops"
                    raise mistake(message, scope.place)
            for hint in rule.hints:
                _check_hint(hint, mode, shares)


def _check_hint(hint: Hint, mode: str, shares: bool) -> None:
    kind = KINDS[hint.kind]
    if mode not in kind.modes:
        raise mistake(f"{hint.kind} is for {_MODES[kind.modes[0]]}, and not for {_MODES[mode]}", hint.place)
    if hint.kind == "reductions" and hint.value and mode == "transmute":
        raise mistake(f"reproducible reductions are for {_MODES['psykal']}, and not for {_MODES[mode]}", hint.place)
    if not shares and (kind.qualifies_sharing or (hint.kind == "asynchronous" and mode == "transmute")):
        raise mistake(f"{hint.kind} does nothing without parallel or offload; add one of them", hint.place)


@checked
def plan(*steps: "Rule | Function | list[Rule]") -> Plan:
    """Make a plan of rules, other plans and functions of the PSyIR. Rules between two functions apply together."""
    flat: list[Rule | Function] = []
    for step in (each for given in steps for each in several(given)):
        if not (isinstance(step, Rule) or callable(step)):
            raise mistake(f"a plan holds rules, made by at(...), and functions; not {step!r}")
        flat += step.steps if isinstance(step, Plan) else [step]
    alike: dict[object, list[Hint]] = {}
    for each in flat:
        if isinstance(each, Rule):
            layer = each.optional and each.place.file  # a tuned site may overrule the one that it extends
            hints = alike.setdefault((each.scope, each.skip, each.when, each.unless, layer), [])
            # Lists of names are joined, so only an identical list is a mistake.
            adding = {hint.kind for hint in hints if KINDS[hint.kind].lists_names}
            hints += [hint for hint in each.hints if hint.kind not in adding or hint in hints]
            check_together(hints)
        else:
            alike = {}
    return Plan(tuple(flat))
