"""Inlining: a subroutine's statements take the place of its call, and a function's go before the statement.

do j = 1, m                        do j = 1, m
  call scale(a(:, j), n - 1)   ->    n_scale = n - 1
end do                               do i_scale = 1, n_scale
                                       a(i_scale,j) = 2 * a(i_scale,j)
                                     end do
                                   end do
"""

from typing import NamedTuple

from psybuild.fortran.expressions import Expr, Ref, named, without_brackets
from psybuild.fortran.layout import indent_of
from psybuild.fortran.syntax import Syntax
from psybuild.fortran.tree import Node
from psybuild.program.expressions.presence import presence_of
from psybuild.program.scopes.names import Scope
from psybuild.transform.edit import Edit
from psybuild.transform.inline.arguments import Arguments
from psybuild.transform.inline.body import copied, is_format, live_statements
from psybuild.transform.inline.call_sites import CallSite, check_place
from psybuild.transform.inline.callee import callee_at
from psybuild.transform.inline.caller import Caller
from psybuild.transform.inline.legality import check_components, check_definitions, check_implicit_interfaces
from psybuild.transform.inline.locals import declare_locals
from psybuild.transform.inline.names import Names
from psybuild.transform.inline.returns import Statement, deeper
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Routine
from psybuild.transform.source import Source
from psybuild.transform.storage import Inlined


class _Expansion(NamedTuple):
    statements: list[Statement]
    copies: int
    names: dict[str, str]


class Inliner:
    """Inlines calls of one source. Its edits can be applied together, if no two are of the same line."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._callers: dict[Routine, Caller] = {}
        self._argument_types: dict[str, set[object]] = {}

    def inline(self, site: CallSite) -> Edit:
        source = self._source
        edit = Edit(self._source)
        callee = callee_at(site)
        check_place(site)
        check_components(site, callee)
        check_implicit_interfaces(site, callee, source, self._argument_types)
        line = Syntax.of(site.line)
        statement = line if site.is_whole_line else line.action
        call = _as_written(site, statement)
        expansion = self._expansion(site, callee, call, edit)
        remainder = [] if site.is_subroutine else [_with_result(statement, call, expansion.names[callee.unit.result])]
        self._replace(site, callee, expansion, remainder, edit)
        return edit

    def _expansion(self, site: CallSite, callee: Scope, call: Ref, edit: Edit) -> _Expansion:
        source = self._source
        caller = self._callers.setdefault(site.routine, Caller(source, site.routine))
        actuals = site.callee.actuals(callee, call)
        check_definitions(site, callee, actuals)
        names = Names(site, callee, caller, edit)
        arguments = Arguments(site, callee, actuals, caller, names, edit)
        respace = not source.fixed_form and source.build.is_fixed_form(callee.program.file_of(callee.unit))
        live = live_statements(callee, presence_of(callee, actuals, site.scope), respace)
        body = list(copied(live, caller, arguments.translated))
        if callee.unit.result:
            names.of(callee.unit.result)
        if declarations := declare_locals(site, names, arguments, edit):
            inside = [*(Statement(Syntax(text)) for text in declarations), *body]
            body = [Statement(Syntax("block")), *deeper(inside), Statement(Syntax("end block"))]
        statements = [*(Statement(Syntax(text)) for text in arguments.copies), *body]
        if all(map(is_format, statements)):
            statements.append(Statement(Syntax("continue")))
        return _Expansion(statements, len(arguments.copies), names.found | arguments.copied)

    def _replace(
        self, site: CallSite, callee: Scope, expansion: _Expansion, remainder: list[Syntax], edit: Edit
    ) -> None:
        line = site.line
        unit = site.routine.unit
        tree = self._source.tree
        before, after = _surroundings(site)
        depth = 0 if site.is_whole_line else 1
        is_in_this_file = callee.unit in self._source.program().own

        def node(each: Statement, extra: int = 0) -> Node:
            stands_for = each.row if is_in_this_file else 0
            return tree.new_node(each.syntax.text, line.number, "", each.label, each.depth + extra, stands_for)

        margin = " " * (max(indent_of(tree.rows[line.number - 1], tree.fixed_form), 6 * tree.fixed_form) + 2 * depth)
        comment = tree.verbatim([f"{margin}! Inlined: {callee.unit.name}"], self._source.origin_of(line.number))
        inlined = [node(each, depth) for each in expansion.statements]
        rest = [node(Statement(each), depth).succeeding(line) for each in remainder]
        edit.replace(line, line, *map(node, before), *comment, *inlined, *rest, *map(node, after))

        count = sum(not is_format(each) or not each.label for each in expansion.statements)
        growth = len(before) + count + len(rest) + len(after) - 1
        lines = range(len(before), len(before) + count)
        names = tuple(expansion.names.items())
        edit.storage.append(
            Inlined(unit.path, site.ref, unit.lines.index(line), growth, lines, expansion.copies, names)
        )


def _as_written(site: CallSite, statement: Syntax) -> Ref:
    """The call with the brackets that its source has."""
    wanted = without_brackets(site.ref)
    for ref in statement.references({site.ref.name}):
        if without_brackets(ref) == wanted:
            return ref
    raise Refusal("the call cannot be found among the words of its statement")


def _with_result(statement: Syntax, call: Ref, result: str) -> Syntax:
    """The statement with the result in place of the call. If it has several alike, the others stay."""
    replacements = {call: named(result)}

    def replaced(ref: Ref) -> Expr:
        return replacements.pop(ref, ref)

    return statement.with_references({call.name}, replaced)


def _surroundings(site: CallSite) -> tuple[list[Statement], list[Statement]]:
    """What must stand before and after the new statements, for the line's label and its condition."""
    line = site.line
    before = []
    after = []
    if not site.is_whole_line:
        before.append(Statement(Syntax(f"if ({Syntax.of(line).header}) then")))
        after.append(Statement(Syntax("end if")))
    if line.label in site.routine.unit.loop_end_labels:
        after.append(Statement(Syntax("continue"), line.label))
    elif line.label:
        before.insert(0, Statement(Syntax("continue"), line.label))
    return before, after
