"""Removes what an edit puts round the original's statements: directives, second versions, names and helpers."""

from collections.abc import Callable, Container
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Expr, Op, Part, Ref, children, named, references
from psybuild.fortran.rewriting import map_bodies, map_references
from psybuild.fortran.sameness import same_statements
from psybuild.program.expressions.callees import callee_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Scope
from psybuild.verify.device.clamps import unclamped
from psybuild.verify.device.moves import as_directive
from psybuild.verify.meaning.structure.copies import calls_only_intrinsics
from psybuild.verify.meaning.structure.stand_ins import Fault, changed_by, updated_by


class Scaffolding:
    def __init__(self, is_added: Callable[[str], bool], kept: Container[str]) -> None:
        """Assignments to added variables are removed, but for those to the variables that are `kept`."""
        self._is_added = is_added
        self._kept = kept
        self._collapsed: dict[int, int] = {}  # the depth of each collapsed nest, by its line
        self.helpers: set[str] = set()  # the variables whose assignments have been removed
        self.faults: list[Fault] = []

    def removed_from(self, body: s.Body, scope: Scope) -> s.Body:
        return tuple(x for each in body for x in self._statement(as_directive(each), scope))

    def in_order_of(self, new: s.Statement, old: s.Statement) -> s.Statement:
        """A collapsed nest with its loops in the original's order. Its iterations are independent, or it races."""
        depth = self._collapsed.get(new.line, 0)
        ours = _nest(new, depth)
        theirs = _nest(old, depth)
        if not ours or len(ours) != len(theirs) or set(map(_control, ours)) != set(map(_control, theirs)):
            return new
        body = ours[-1].body
        for loop, model in zip(reversed(ours), reversed(theirs), strict=True):
            variable, lower, upper, step = _control(model)
            body = (replace(loop, variable=variable, lower=lower, upper=upper, step=step, body=body),)
        return body[0]

    def _statement(self, statement: s.Statement, scope: Scope) -> s.Body:
        if isinstance(statement, s.Construct):
            depth = statement.directive.argument("collapse") or ""
            if depth.isdigit() and statement.body:
                self._collapsed[statement.body[0].line] = int(depth)
            return self.removed_from(statement.body, scope)
        if (
            isinstance(statement, s.Block)
            and statement.associations
            and all(self._is_added(name) for name, _ in statement.associations)
        ):
            return self._without_rerun(statement, scope) or self._without_associate(statement, scope)
        if isinstance(statement, s.Do):
            statement = unclamped(statement, scope)
        inner = scope.block(statement) if isinstance(statement, s.Block) else scope
        statement = map_bodies(statement, lambda body: self.removed_from(body, inner))
        if isinstance(statement, s.If) and not statement.where and self._same(statement.then, statement.otherwise, {}):
            return statement.otherwise if calls_only_intrinsics(statement, scope) else (statement,)
        if (helper := self._helper_set_by(statement, scope)) and calls_only_intrinsics(statement, scope):
            self.helpers.add(helper)
            return ()
        return (statement,)

    def _helper_set_by(self, statement: s.Statement, scope: Scope) -> str:
        if isinstance(statement, s.Assign):
            name = statement.target.name
        elif isinstance(statement, s.Do) and not statement.body:
            name = statement.variable
        else:
            return ""
        if name in self._kept or not self._is_added(name):
            return ""
        variable = scope.variable(name)
        return "" if variable and variable.associate is not None else name

    def _same(self, new: s.Body, old: s.Body, labels: dict[str, str]) -> bool:
        if len(new) != len(old):
            return False
        for ours, theirs in zip(new, old, strict=True):
            ours = self.in_order_of(ours, theirs)
            if not same_heading(ours, theirs, labels):
                return False
            if not all(self._same(*pair, labels) for pair in zip(s.bodies(ours), s.bodies(theirs), strict=True)):
                return False
        return True

    def _without_rerun(self, block: s.Block, scope: Scope) -> s.Body:
        """The loop, if the block saves its results' initial values, runs it, and may restore them and run it again."""
        saved = {_unbracketed(selector): named(name) for name, selector in block.associations if _is_copy(selector)}
        last = block.body[-1] if block.body else None
        if not (isinstance(last, s.If) and saved and not last.otherwise):
            return ()
        restores = last.then[: len(saved)]
        if {each.target: each.value for each in restores if isinstance(each, s.Assign)} != saved:
            return ()
        first = self.removed_from(block.body[:-1], scope.block(block))
        again = self.removed_from(last.then[len(saved) :], scope.block(block))
        if len(again) != 1 or not self._same(first, again, {}):
            return ()
        for name in updated_by(again[0], scope) - {each.name for each in saved if isinstance(each, Ref)}:
            self.faults.append((block.line, f"a loop that may run twice both reads and writes '{name}'"))
        return again

    def _without_associate(self, block: s.Block, scope: Scope) -> s.Body:
        """The body of an added `associate`, with each name replaced by its selector.

        The name keeps the subscripts, and perhaps the value, that its selector had on entry, so a write to those in the
        body is a fault.
        """
        inner = self.removed_from(block.body, scope.block(block))
        used = {ref.name for each in s.walk(inner) for ref in references(*s.expressions(each))}
        selectors: dict[str, Ref] = {}
        for name, selector in block.associations:
            selector = _unbracketed(selector)
            if name not in used:
                continue
            if not (isinstance(selector, Ref) and _is_data(selector, scope)):
                return (block,)
            selectors[name] = selector
        if not selectors:
            return inner
        body = map_references(inner, lambda ref: _through(ref, selectors.get(ref.name)))
        fixed_on_entry: list[Ref] = []
        for selector in selectors.values():
            if not callee_of(selector, scope):
                fixed_on_entry += references(*(children(selector) if type_of(selector, scope).rank else (selector,)))
        for name in changed_by(body, fixed_on_entry, scope):
            self.faults.append((block.line, f"'{name}' changes while an associate name stands for it"))
        return body


def same_heading(new: s.Statement, old: s.Statement, labels: dict[str, str]) -> bool:
    """Whether two statements are the same but for those inside them. Labels may be renamed, if consistently."""
    return same_statements((map_bodies(new, lambda _: ()),), (map_bodies(old, lambda _: ()),), labels)


def _is_copy(selector: Expr) -> bool:
    return isinstance(selector, Op) and selector.op == BRACKETS


def _unbracketed(selector: Expr) -> Expr:
    return children(selector)[0] if _is_copy(selector) else selector


def _is_data(selector: Ref, scope: Scope) -> bool:
    """Whether a selector is a designator, or asks what cannot change: if an argument is present."""
    callee = callee_of(selector, scope)
    return not callee or (callee.library and callee.name == "present")


def _through(ref: Ref, selector: Ref | None) -> Ref:
    """The reference with the selector in place of its associate name, unless both have subscripts."""
    if selector is None or (ref.parts[0].args and selector.args):
        return ref
    last = Part(selector.parts[-1].name, ref.parts[0].args or selector.parts[-1].args)
    return Ref((*selector.parts[:-1], last, *ref.parts[1:]))


def _nest(statement: s.Statement, depth: int) -> list[s.Do]:
    if not (isinstance(statement, s.Do) and depth):
        return []
    return [statement, *_nest(statement.body[0], depth - 1)] if len(statement.body) == 1 else [statement]


def _control(loop: s.Do) -> tuple[str, Expr, Expr, Expr]:
    return loop.variable, loop.lower, loop.upper, loop.step
