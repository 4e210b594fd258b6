"""The callee's statements as one call runs them, and their copies in the caller."""

from collections.abc import Callable, Iterator, Mapping

from psybuild.fortran import statements as s
from psybuild.fortran.designators import ANY_NAME
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.syntax import Syntax
from psybuild.program.expressions.presence import Presence, outcome, with_presence
from psybuild.program.scopes.names import Scope
from psybuild.transform.inline.caller import Caller
from psybuild.transform.inline.returns import Statement, is_return, with_fewer_returns

_DIVIDERS = ("else", "else-if", "else-where", "case")


def live_statements(callee: Scope, presence: Presence, respace: bool) -> list[Statement]:
    """The callee's statements and formats, without the branches that `present` rules out.

    `respace` is for a fixed-form callee of a free-form caller.
    """
    unit = callee.unit
    found = []
    dead, always, decided = _decided_branches(callee, presence)
    for at, line in enumerate(unit.lines):
        syntax = Syntax("continue") if at in dead else Syntax.of(line)
        if respace:
            syntax = syntax.in_free_form()
        if at in always:
            syntax = syntax.action
        if not presence.keys().isdisjoint(syntax.names):
            syntax = syntax.with_references(ANY_NAME, lambda ref: with_presence(ref, presence, callee))
        if line.label or at not in dead:
            found.append(Statement(syntax, line.label, _depth(at, unit, decided), line.number))
    formats = (line for line in unit.specification if line.label and line.text.startswith("format("))
    return [*(Statement(_format(line), line.label, 0, line.number) for line in formats), *with_fewer_returns(found)]


def _format(line: Line) -> Syntax:
    return Syntax(f"format({Syntax.of(line).header})")


def _decided_branches(callee: Scope, presence: Presence) -> tuple[set[int], set[int], set[range]]:
    """The positions of the lines that go, those of one-line `if`s that always act, and the spans of the others."""
    unit = callee.unit
    dead = set[int]()
    always = set[int]()
    decided = set[range]()
    for x in s.walk(unit.body) if presence else ():
        span = unit.spans.get(x)
        if not (span and isinstance(x, s.If)) or x.where or outcome(x.condition) is not None:
            continue
        is_taken = outcome(with_presence(x.condition, presence, callee))
        if is_taken is None or unit.lines[span.start].name:
            continue
        if len(span) == 1:
            (always if is_taken else dead).add(span.start)
            continue
        dividers = [at for at in span if _divides(at, span, unit)]
        if all(kind_of(unit.lines[at].text) == "else" for at in dividers):
            middle = dividers[0] if dividers else span[-1]
            live = range(span.start + 1, middle) if is_taken else range(middle + 1, span[-1])
            dead.update(at for at in span if at not in live)
            decided.add(span)
    return dead, always, decided


def _constructs_around(at: int, unit: Unit) -> set[range]:
    kind = kind_of(unit.lines[at].text)
    is_closer = kind == "continue" or kind.startswith("end-")  # any other statement is inside the loop that it ends
    return {span for span in unit.spans.values() if span.start < at < span.stop - is_closer}


def _divides(at: int, construct: range, unit: Unit) -> bool:
    return kind_of(unit.lines[at].text) in _DIVIDERS and min(_constructs_around(at, unit), key=len) == construct


def _depth(at: int, unit: Unit, dissolved: set[range]) -> int:
    depth = len(_constructs_around(at, unit) - dissolved)
    return max(depth - 1, 0) if kind_of(unit.lines[at].text) in _DIVIDERS else depth


def copied(statements: list[Statement], caller: Caller, translate: Callable[[Syntax], Syntax]) -> Iterator[Statement]:
    """The statements with the caller's names and labels, and with a jump to their end for each `return`."""
    labels = {each.label: caller.new_label() for each in statements if each.label}
    constructs = {each.syntax.name: caller.new_name(each.syntax.name) for each in statements if each.syntax.name}
    end = ""
    for each in statements:
        syntax = _relabelled(translate(each.syntax), labels, constructs) if not is_format(each) else each.syntax
        if is_return(syntax.action):
            end = end or caller.new_label()
            syntax = syntax.with_action(f"goto {end}")
        if each.label or syntax.kind != "continue":
            yield each._replace(syntax=syntax, label=labels.get(each.label, ""))
    if end:
        yield Statement(Syntax("continue"), end)


def _relabelled(syntax: Syntax, labels: Mapping[str, str], constructs: Mapping[str, str]) -> Syntax:
    return syntax.with_labels(labels).with_construct_names(constructs)


def is_format(statement: Statement) -> bool:
    return statement.syntax.kind == "declaration"
