"""Applying a plan: its rules in the order that works, whatever order they were written in."""

from itertools import groupby
from typing import Any

from psyclone.psyir.nodes import Routine

from psybuild import script
from psybuild.engine.hooks import journal
from psybuild.engine.hooks.compat import is_psy_layer
from psybuild.engine.lowering import extras, layers, preparation, restructure
from psybuild.engine.lowering.ledger import Ledger
from psybuild.engine.lowering.matching import HintedTree, check_scopes, select
from psybuild.engine.lowering.parallel import asynchrony, movement, regions, sharing
from psybuild.engine.lowering.preserve import preserve
from psybuild.errors import PsybuildError
from psybuild.hints import Plan, Rule
from psybuild.hints.kinds import KINDS


def run_plan(plan: Plan, psyir: Any) -> None:
    try:
        _run(plan, psyir)
    except PsybuildError as error:
        if script._current:
            raise
        raise SystemExit(str(error)) from None  # the bare `psyclone` command would print a traceback


def _run(plan: Plan, psyir: Any) -> None:
    plan.check("psykal" if is_psy_layer(psyir) else "transmute")
    context = script.context()
    for _, group in groupby(plan.steps, lambda step: isinstance(step, Rule)):
        steps = list(group)
        for step in steps:
            if not isinstance(step, Rule):
                step(psyir)
        if rules := [step for step in steps if isinstance(step, Rule) and step.applies(context)]:
            ledger = Ledger(journal.current.recording)
            # The ledger records each hint once, by its name, and not the PSyclone transformations behind it.
            with journal.unrecorded():
                _apply(rules, psyir, ledger, context.shared)
            ledger.fail_if_required_was_refused()


def _apply(rules: list[Rule], psyir: Any, ledger: Ledger, shared: bool) -> None:
    unmatched = [rule for rule in rules if not select(rule, psyir)]
    if is_psy_layer(psyir):
        check_scopes(rules, unmatched, psyir, ledger, shared)
        hinted = HintedTree(rules, psyir, ledger)
        layers.prepare_layer(hinted)
    else:
        kept_some = preserve(rules, psyir, ledger)
        preparation.prepare(HintedTree(rules, psyir, ledger))
        check_scopes([] if kept_some else rules, unmatched, psyir, ledger, shared)
        hinted = HintedTree(rules, psyir, ledger)
        restructure.restructure(hinted)
    for kind in (kind for kind, each in KINDS.items() if each.only_on_text):
        named = [(loop, given) for loop, given in hinted.having(kind) if not given.blanket]
        for node, given in (*hinted.having(kind, Routine), *named):
            ledger.refuse(given, node, "it is followed only on the text, and this file goes through PSyclone")
    sharing.share_out(hinted)
    regions.join_regions(hinted)
    if hinted.layer:
        movement.keep_fields_on_device(hinted)
    else:
        extras.initialise(hinted)
        movement.keep_data_on_device(hinted)
        asynchrony.remove_waits(hinted)
    extras.profile(hinted)
