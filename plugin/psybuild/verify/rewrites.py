"""Checks that a text prepared for a device still has the statements of its original.

The text may add directives, calls that equal one, and constructs that hold only directives; give components associate
names; keep a second version of a loop beside it; reorder loops that are collapsed; write an array assignment or a
`where` as loops; work out a statement's reductions in loops before it; keep a loop's trip count from being negative;
run a loop again from its initial values; and make a private component public.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Expr, Op, Part, Range, Ref, children, map_children, named, references
from psybuild.fortran.rewriting import map_expressions
from psybuild.fortran.sameness import same_statements
from psybuild.fortran.units import Unit
from psybuild.program.callees import callee_of
from psybuild.program.expression_types import type_of
from psybuild.program.names import Scope
from psybuild.program.survey import words_in
from psybuild.program.whole_arrays import declaration_like
from psybuild.verify.device.clamps import unclamped
from psybuild.verify.device.moves import as_directive
from psybuild.verify.meaning.loops import doubt_about_elements, has_shape
from psybuild.verify.stand_ins import (
    Fault,
    as_plain,
    changed_by,
    doubt_about_plain_loops,
    faults_in_loops,
    updated_by,
    with_reductions,
    with_results,
    with_temporaries,
)

_DECLARATION = re.compile(r"(?:integer(?:\(selected_int_kind\(18\)\))?|logical)::(.+)|use\w+,only:(\w+)=>\w+")
_RESULTS = re.compile(r"((?:integer|real|logical)\(kind\(.*\)(?:,allocatable)?)::(.+)")


def faults_in(new: Scope, old: Unit, words: set[str]) -> Iterator[Fault]:
    """Yield a line and a message for each change that is not allowed. `words` are all those of the original file."""
    had = [line.text for line in old.specification if line.text]
    added = [line for line in new.unit.specification if line.text and line.text not in had]
    if [line.text for line in new.unit.specification if line.text in had] != had:
        yield new.unit.line, "a declaration is missing"
    if _types_of(new.unit) != _types_of(old):
        yield new.unit.line, "a type is changed"
    results: dict[str, str] = {}
    for line in (each for each in added if not each.text.startswith(("save::", "useopenacc,only:acc_"))):
        declared = _DECLARATION.fullmatch(line.text) or _RESULTS.fullmatch(line.text)
        if not declared or words & words_in(declared[2] or declared[1]).keys():
            yield line.number, "this declaration is added"
        elif declared.re is _RESULTS:
            results |= dict.fromkeys(words_in(declared[2]), declared[1])
    comparison = _Comparison(words, results, {})
    ours, theirs = (comparison.bare(unit.body, new) for unit in (new.unit, old))
    yield from comparison.faults
    yield from comparison.differences(ours, theirs, new, {}, new.unit.line)


def _types_of(unit: Unit) -> list[str]:
    """The lines of a unit's types, without the attributes that say who may name a component."""
    lines = ((at, line.text) for each in unit.types.values() for at, line in enumerate(each))
    return [re.sub(r",(?:public|private)\b(?=.*::)", "", text) if at else text for at, text in lines]


class _Comparison:
    def __init__(self, words: set[str], results: dict[str, str], collapsed: dict[int, int]) -> None:
        """`results` are the variables that are added for reductions and as temporaries, each with its declared type."""
        self._words, self._results = words, results
        self._collapsed = collapsed  # by line, the depth of each collapsed nest, which may be reordered
        self.faults: list[Fault] = []

    def bare(self, body: s.Body, scope: Scope) -> s.Body:
        """The body without directives, second versions, added associate names or assignments to added variables."""
        return tuple(x for each in body for x in self._bare(each, scope))

    def _bare(self, x: s.Statement, scope: Scope) -> s.Body:
        if isinstance(x := as_directive(x), s.Construct):
            depth = x.directive.argument("collapse") or ""
            self._collapsed |= {x.body[0].line: int(depth)} if depth.isdigit() and x.body else {}
            return self.bare(x.body, scope)
        if isinstance(x, s.Block) and x.associations and all(self._is_added(name) for name, _ in x.associations):
            return self._once(x, scope) or self._unnamed(x, scope)
        x = unclamped(x, scope) if isinstance(x, s.Do) else x
        is_pure = all(each.library for ref in references(*s.expressions(x)) if (each := callee_of(ref, scope)))
        if isinstance(x, s.If):
            x = replace(x, then=self.bare(x.then, scope), otherwise=self.bare(x.otherwise, scope))
            is_version = is_pure and not x.where and not any(self.differences(x.then, x.otherwise, None, {}, 0))
            return x.otherwise if is_version else (x,)
        if isinstance(x, s.Do | s.Block):
            x = replace(x, body=self.bare(x.body, scope.block(x) if isinstance(x, s.Block) else scope))
        name = x.target.name if isinstance(x, s.Assign) else x.variable if isinstance(x, s.Do) and not x.body else ""
        is_own = self._is_added(name) and getattr(scope.variable(name), "associate", None) is None
        return () if is_pure and is_own and name not in self._results else (x,)

    def _is_added(self, name: str) -> bool:
        return bool(name) and name != s.SELECTOR and name not in self._words

    def _once(self, x: s.Block, scope: Scope) -> s.Body:
        """The loop, if the block saves its results' initial values, runs it, and may restore them and run it again."""
        saved = {y.operands[0]: named(name) for name, y in x.associations if isinstance(y, Op) and y.op == BRACKETS}
        last = x.body[-1] if x.body else None
        if not (isinstance(last, s.If) and saved and not last.otherwise):
            return ()
        restores = last.then[: len(saved)]
        if {each.target: each.value for each in restores if isinstance(each, s.Assign)} != saved:
            return ()
        first, again = (self.bare(part, scope.block(x)) for part in (x.body[:-1], last.then[len(saved) :]))
        if len(again) != 1 or any(self.differences(first, again, None, {}, 0)):
            return ()
        for name in updated_by(again[0], scope) - {each.name for each in saved if isinstance(each, Ref)}:
            self.faults.append((x.line, f"a loop that may run twice both reads and writes '{name}'"))
        return again

    def _unnamed(self, x: s.Block, scope: Scope) -> s.Body:
        """The body of an added `associate`, with each name replaced by its selector.

        The name keeps the subscripts, and perhaps the value, that its selector had on entry, so a write to those in the
        body is a fault.
        """
        inner = self.bare(x.body, scope.block(x))
        used = {ref.name for each in s.walk(inner) for ref in references(*s.expressions(each))}
        selectors = {
            name: y.operands[0] if isinstance(y, Op) and y.op == BRACKETS else y
            for name, y in x.associations
            if name in used
        }
        if not selectors:
            return inner
        if not all(_is_data(each, scope) for each in selectors.values()):
            return (x,)
        body = tuple(_substituted(each, selectors) for each in inner)
        steady = (
            ref
            for each in selectors.values()
            if not (isinstance(each, Ref) and callee_of(each, scope))
            for ref in references(*(children(each) if type_of(each, scope).rank else (each,)))
        )
        for name in changed_by(body, steady, scope):
            self.faults.append((x.line, f"'{name}' changes while an associate name stands for it"))
        return body

    def differences(
        self, new: s.Body, old: s.Body, scope: Scope | None, names: dict[str, str], line: int
    ) -> Iterator[Fault]:
        """Yield the differences between two bodies. With no scope, loops are never proven equal to an assignment."""
        steps = (
            with_reductions(self._results, with_temporaries(self._results, new))
            if scope
            else [({}, each) for each in new]
        )
        if len(steps) != len(old):
            yield new[0].line if new else line, "statements are added or missing here"
            return
        for (reductions, ours), theirs in zip(steps, old, strict=True):
            if scope and reductions:
                if not (rest := with_results(self._results, reductions, theirs, scope)):
                    yield ours.line, "the loops before this statement may not do what its calls did"
                    continue
                theirs = rest
            if scope and isinstance(theirs, s.Assign) and isinstance(ours, s.Block) and ours.name in self._results:
                yield from self._through_temporary(ours, theirs, scope)
                continue
            if scope and isinstance(theirs, s.Do) and isinstance(ours, s.Do) and ours.kind != theirs.kind:
                if doubt := doubt_about_plain_loops(ours, theirs, scope):
                    yield ours.line, doubt
                if doubt or theirs.kind == "forall":
                    continue
                theirs = as_plain(theirs)
            if scope and isinstance(theirs, s.Assign) and isinstance(ours, s.Do | s.If):
                yield from faults_in_loops(ours, theirs, scope)
                continue
            if scope and isinstance(theirs, s.If) and theirs.where and isinstance(ours, s.Do):
                yield from [(ours.line, doubt)] if (doubt := doubt_about_elements(theirs, (ours,), scope)) else ()
                continue
            if depth := self._collapsed.get(ours.line, 0) if isinstance(ours, s.Do) else 0:
                nests = _nest(ours, depth), _nest(theirs, depth)
                if len(nests[0]) == len(nests[1]) and len({frozenset(map(_control, nest)) for nest in nests}) == 1:
                    ours = _in_order(*nests)
            if not same_statements((_hollow(ours),), (_hollow(theirs),), names):
                yield ours.line, "this is not the statement of the original"
                continue
            inner = scope.block(ours) if scope and isinstance(ours, s.Block) else scope
            for part, other in zip(_parts(ours), _parts(theirs), strict=True):
                yield from self.differences(part, other, inner, names, ours.line)

    def _through_temporary(self, new: s.Block, old: s.Assign, scope: Scope) -> Iterator[Fault]:
        """Yield a fault unless the block gives the value to a temporary of its shape, and that to the target."""
        start, temporary = new.body[0], named(new.name)
        assert isinstance(start, s.Action)
        extents = start.writes[0].args
        is_alike = self._results[new.name] == f"{declaration_like(old.target, scope)},allocatable"
        if not (is_alike and has_shape(old.value, extents, scope)):
            yield new.line, "its temporary may not be like the value"
        expected = (
            s.Action(0, "allocate", writes=(named(new.name, *extents),)),
            s.Assign(old.line, named(new.name, *(Range(),) * len(extents)), old.value),
            s.Assign(old.line, old.target, temporary),
            s.Action(0, "deallocate", writes=(temporary,)),
        )
        yield from _Comparison(self._words, {}, self._collapsed).differences(new.body, expected, scope, {}, new.line)


def _is_data(selector: Expr, scope: Scope) -> bool:
    """Whether a selector is a designator, or asks what cannot change: if an argument is present."""
    callee = callee_of(selector, scope) if isinstance(selector, Ref) else None
    return isinstance(selector, Ref) and (not callee or (callee.library and callee.name == "present"))


def _parts(x: s.Statement) -> tuple[s.Body, ...]:
    return (x.then, x.otherwise) if isinstance(x, s.If) else (s.nested(x),)


def _hollow(x: s.Statement) -> s.Statement:
    if isinstance(x, s.If):
        return replace(x, then=(), otherwise=())
    return replace(x, body=()) if isinstance(x, s.Do | s.Block) else x


def _nest(x: s.Statement, depth: int) -> list[s.Do]:
    if not (isinstance(x, s.Do) and depth):
        return []
    return [x, *(_nest(x.body[0], depth - 1) if len(x.body) == 1 else ())]


def _control(x: s.Do) -> tuple[str, Expr, Expr, Expr]:
    return x.variable, x.lower, x.upper, x.step


def _in_order(ours: list[s.Do], theirs: list[s.Do]) -> s.Do:
    body = (_in_order(ours[1:], theirs[1:]),) if ours[1:] else ours[0].body
    variable, lower, upper, step = _control(theirs[0])
    return replace(ours[0], variable=variable, lower=lower, upper=upper, step=step, body=body)


def _substituted(x: s.Statement, selectors: dict[str, Expr]) -> s.Statement:
    def expr(each: Expr) -> Expr:
        each = map_children(each, expr)
        selector = selectors.get(each.name) if isinstance(each, Ref) else None
        if not (isinstance(each, Ref) and isinstance(selector, Ref)) or (each.parts[0].args and selector.args):
            return each
        last = Part(selector.parts[-1].name, each.parts[0].args or selector.parts[-1].args)
        return Ref((*selector.parts[:-1], last, *each.parts[1:]))

    def body(statements: s.Body) -> s.Body:
        return tuple(_substituted(each, selectors) for each in statements)

    x = map_expressions(x, expr)
    if isinstance(x, s.If):
        return replace(x, then=body(x.then), otherwise=body(x.otherwise))
    return replace(x, body=body(x.body)) if isinstance(x, s.Do | s.Block) else x
