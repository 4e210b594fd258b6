"""`preserve`: PSyclone drops directives and `!$` lines, and mistranslates a few constructs, before any script runs.
Such a routine is put back as the text that it was."""

from functools import partial
from itertools import pairwise
from typing import Any

from psyclone.psyir import nodes
from psyclone.psyir.nodes.codeblock import Fparser2CodeBlock
from psyclone.psyir.symbols import DefaultModuleInterface

from psybuild.engine.hooks.compat import copy_of, source_of, write_copy
from psybuild.engine.hooks.targets import tree_span
from psybuild.engine.lowering.ledger import Ledger, reason_of
from psybuild.engine.lowering.matching import select
from psybuild.engine.lowering.rehearsal import verify
from psybuild.fortran.lexing.joining import CODE, PREPROCESSOR, join_lines
from psybuild.hints import Rule
from psybuild.hints.matching import Given
from psybuild.records.finding import VIOLATION


class AsWritten(Fparser2CodeBlock):
    """A CodeBlock that is written out as its original text."""

    text = ""

    def _insert_representative_references(self) -> None:
        """Add no references to the enclosing scope: the text is whole program units, with their own scopes."""

    def get_fortran_lines(self) -> list[str]:
        return [self.text.strip()]


def preserve(rules: list[Rule], psyir: Any, ledger: Ledger) -> bool:
    """Restore the original text of each hinted routine that PSyclone would damage. Returns whether any was restored."""
    wanted = [(rule, hint) for rule in rules for hint in rule.hints if hint.kind == "preserve"]
    source = source_of(psyir) if wanted else None
    if source is None:
        return False
    text, fixed_form = source
    root = psyir.root
    lines = text.split("\n")
    reasons = _reasons(root, lines, fixed_form)
    changed = False
    for rule, hint in wanted:
        given = Given(hint.kind, None, hint.place, rule.required)
        whole = "" in reasons and not rule.scope.names
        routines = [each for each in select(rule, psyir) if isinstance(each, nodes.Routine)]
        for node in [root] if whole else routines:
            name = "" if whole else node.name.lower()
            if reason := reasons.pop(name, None):
                what = f"the routine {name}" if name else "the file"
                if fixed_form and (whole or reason.startswith("it has")):
                    ledger.refuse(given, node, f"{reason}, but fixed-form text cannot be copied into free-form output")
                    continue
                ledger.apply(given, node, partial(_put_back, node, None if fixed_form else lines), {"reason": reason})
                ledger.note(hint.place, f"{what} is left as it was written, and takes no hints: {reason}")
                changed = True
    return changed


def _reasons(root: Any, lines: list[str], fixed_form: bool) -> dict[str, str]:
    """Why each routine must be kept as written, by name. "" is for code outside the routines that PSyclone read."""
    spans = {each.name.lower(): span for each in root.walk(nodes.Routine) if (span := tree_span(each.ast))}
    ordered = sorted(spans.values())
    if any(before[1] >= after[0] for before, after in pairwise(ordered)):
        spans = {}  # routines that share a line can only be kept together
    reasons: dict[str, str] = {}
    for number in _with_directives(lines, fixed_form):
        name = next((name for name, (first, last) in spans.items() if first <= number <= last), "")
        line = lines[number - 1].strip()
        reasons.setdefault(name, f"it has directives of its own, which PSyclone would drop: {line[:60]}")
    if "" in reasons:
        return reasons
    try:
        written = write_copy(copy_of(root))
    except Exception as error:
        return reasons | {"": reason_of(error)}
    for finding in verify(written, "\n".join(lines), fixed_form):
        if finding.verdict == VIOLATION and finding.check != "dropped-directive":
            reason = f"the verifier shows PSyclone's version to be wrong: {finding.message} [{finding.check}]"
            reasons.setdefault(finding.routine if finding.routine in spans else "", reason)
    return reasons


def _with_directives(lines: list[str], fixed_form: bool) -> list[int]:
    """The first lines of directives, and of statements that are wholly or partly behind `!$`."""
    kept = {each for each in join_lines(lines, fixed_form, conditional=False) if each.kind in (CODE, PREPROCESSOR)}
    return [each.first for each in join_lines(lines, fixed_form) if each not in kept]


def _put_back(node: Any, lines: list[str] | None) -> None:
    if isinstance(node, nodes.Routine):
        first, last = tree_span(node.ast) or (0, 0)
        block = AsWritten([node.ast], nodes.CodeBlock.Structure.STATEMENT)
        block.text = "\n".join(lines[first - 1 : last]) if lines else node.ast.tofortran()
        parent = node.parent
        position = node.position
        symbol = node.symbol
        node.detach()
        parent.addchild(block, position)
        # Detaching the routine removed its symbol, which the module's `public` and `private` statements still need.
        if type(parent) is nodes.Container:
            symbol.interface = DefaultModuleInterface()
            if symbol.name not in parent.symbol_table:
                parent.symbol_table.add(symbol)
        return
    trees = [each.ast for each in node.walk(nodes.Routine) if each.ast]
    trees += [tree for each in node.walk(nodes.CodeBlock) for tree in each.parse_tree_nodes]
    block = AsWritten(trees[0].get_root().children if trees else [], nodes.CodeBlock.Structure.STATEMENT)
    block.text = "\n".join(lines or ())
    node.pop_all_children()
    node.addchild(block)
