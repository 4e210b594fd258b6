"""Checks that a text prepared for a device still has the statements of its original.

The text may add directives, calls that equal one, and constructs that hold only directives; give components associate
names; keep a second version of a loop beside it; reorder loops that are collapsed; write an array assignment or a
`where` as loops; work out a statement's reductions in loops before it; and make a private component public.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import BRACKETS, Expr, Op, Part, Range, Ref, children, map_children, named, references
from psybuild.fortran.sameness import same_statements
from psybuild.fortran.units import Unit
from psybuild.program.callees import callee_of
from psybuild.program.expression_types import type_of
from psybuild.program.flow import Flow
from psybuild.program.names import Scope
from psybuild.program.scratch import only_counts
from psybuild.program.survey import words_in
from psybuild.program.whole_arrays import declaration_like, may_go_first, reduction
from psybuild.verify.device.moves import as_directive
from psybuild.verify.meaning.loops import computes, doubt_about_elements, doubt_about_loops, has_shape

Fault = tuple[int, str]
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
            return self._unnamed(x, scope)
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
        if not all(isinstance(each, Ref) and not callee_of(each, scope) for each in selectors.values()):
            return (x,)
        body = tuple(_substituted(each, selectors) for each in inner)
        flow = Flow(scope.routine, whole=False)
        written = flow.walk(body, scope).written
        steady = (
            ref
            for each in selectors.values()
            for ref in references(*(children(each) if type_of(each, scope).rank else (each,)))
        )
        for section in filter(None, (flow.accesses.names.section(ref, scope) for ref in steady)):
            if any(
                x.path[: len(section.path)] == section.path[: len(x.path)] for x in written.get(section.variable, ())
            ):
                self.faults.append((x.line, f"'{section.variable.name}' changes while an associate name stands for it"))
        return body

    def differences(
        self, new: s.Body, old: s.Body, scope: Scope | None, names: dict[str, str], line: int
    ) -> Iterator[Fault]:
        """Yield the differences between two bodies. With no scope, loops are never proven equal to an assignment."""
        steps = self._with_reductions(self._with_temporaries(new)) if scope else [({}, each) for each in new]
        if len(steps) != len(old):
            yield new[0].line if new else line, "statements are added or missing here"
            return
        for (reductions, ours), theirs in zip(steps, old, strict=True):
            if scope and reductions:
                if not (rest := self._named(reductions, theirs, scope)):
                    yield ours.line, "the loops before this statement may not do what its calls did"
                    continue
                theirs = rest
            if scope and isinstance(theirs, s.Assign) and isinstance(ours, s.Block) and ours.name in self._results:
                yield from self._through_temporary(ours, theirs, scope)
                continue
            if scope and isinstance(theirs, s.Do) and isinstance(ours, s.Do) and ours.kind != theirs.kind:
                if doubt := _doubt_about_plain_loops(ours, theirs, scope):
                    yield ours.line, doubt
                if doubt or theirs.kind == "forall":
                    continue
                theirs = _plain(theirs)
            if scope and isinstance(theirs, s.Assign) and isinstance(ours, s.Do | s.If):
                yield from _as_loops(ours, theirs, scope)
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

    def _with_temporaries(self, body: s.Body) -> s.Body:
        """The body with the four statements of each added temporary as one block, which has its name."""
        found, at = list[s.Statement](), 0
        while at < len(body):
            x = body[at]
            name = x.writes[0].name if isinstance(x, s.Action) and x.keyword == "allocate" and x.writes else ""
            found.append(s.Block(x.line, body[at : at + 4], name=name) if name in self._results else x)
            at += 4 if name in self._results else 1
        return tuple(found)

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

    def _with_reductions(self, body: s.Body) -> list[tuple[dict[str, s.Body], s.Statement]]:
        """Each statement, with those before it that set an added result, by its name."""
        found, waiting = list[tuple[dict[str, s.Body], s.Statement]](), dict[str, s.Body]()
        for x in body:
            targets = {each.target.name for each in s.walk((x,)) if isinstance(each, s.Assign)}
            name = targets.pop() if len(targets) == 1 else ""
            if name in self._results and x is not body[-1] and (isinstance(x, s.Assign) or name in waiting):
                waiting[name] = (*waiting.get(name, ()), x)
            else:
                found.append((waiting, x))
                waiting = {}
        return found

    def _named(self, reductions: dict[str, s.Body], old: s.Statement, scope: Scope) -> s.Statement | None:
        """The original statement with a result in place of each call that its loops are proven to compute."""
        for name, statements in reductions.items() if may_go_first(old, scope) else ():
            calls = (
                ref
                for ref in references(*s.expressions(old))
                if (made := reduction(ref, scope))
                and made.declaration == self._results[name]
                and computes(statements, named(name), ref, scope)
            )
            if (call := next(calls, None)) is None:
                return None
            old = _first_replaced(old, call, named(name))
        return old if may_go_first(old, scope) else None


def _doubt_about_plain_loops(new: s.Do, old: s.Do, scope: Scope) -> str:
    """Why plain loops may not stand for a `forall` or, if they have the same statements, for a `do concurrent`."""
    loops = [x for x in s.walk((old,)) if isinstance(x, s.Do) and x.kind != "do"]
    if new.kind != "do" or any(x.locality or not only_counts(x.variable, scope.routine) for x in loops):
        return "its index is needed outside it"
    if old.kind == "forall":
        return doubt_about_elements(old, (new,), scope)
    flow = Flow(scope.routine, whole=False)
    written, bounds = (
        flow.walk((old,), scope).written,
        (y for x in loops if x.line == old.line for y in s.expressions(x)),
    )
    for section in filter(None, (flow.accesses.names.section(ref, scope) for ref in _values_in(*bounds))):
        if any(x.path[: len(section.path)] == section.path[: len(x.path)] for x in written.get(section.variable, ())):
            return f"its bounds use '{section.variable.name}', which it changes"
    return ""


def _values_in(*exprs: Expr) -> Iterator[Ref]:
    """The references whose values the expressions use. An inquiry does not use its array's."""
    for expr in exprs:
        is_inquiry = isinstance(expr, Ref) and expr.name in ("size", "lbound", "ubound")
        yield from [expr] if isinstance(expr, Ref) else ()
        yield from _values_in(*(children(children(expr)[0]) if is_inquiry and children(expr) else ()))
        yield from _values_in(*children(expr)[is_inquiry:])


def _plain(x: s.Do) -> s.Do:
    """The loops of one `do concurrent` as plain loops."""
    inner = x.body[0] if x.body else None
    return replace(x, kind="do", body=(_plain(inner),) if isinstance(inner, s.Do) and inner.line == x.line else x.body)


def _first_replaced(x: s.Statement, call: Ref, result: Ref) -> s.Statement:
    left = [result]

    def expr(each: Expr) -> Expr:
        return left.pop() if left and each == call else map_children(each, expr)

    return _with_expressions(x, expr)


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


def _as_loops(new: s.Do | s.If, old: s.Assign, scope: Scope) -> Iterator[Fault]:
    """Yield a fault unless `new` is the array assignment `old` written as loops.

    Where the assignment may allocate its target, `new` is an `if` that keeps the assignment in its other branches.
    """
    chain = new if isinstance(new, s.If) else s.If(new.line, old.target, (old,), (new,))
    loops, copies = chain.otherwise, [chain.then]
    if len(loops) == 1 and isinstance(inner := loops[0], s.If):
        loops, copies = inner.then, [*copies, inner.otherwise]
    if not (loops and all(same_statements(each, (old,)) for each in copies)):
        yield new.line, "this is not the statement of the original"
    elif doubt := doubt_about_loops(old, loops, chain, scope):
        yield new.line, doubt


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

    x = _with_expressions(x, expr)
    if isinstance(x, s.If):
        return replace(x, then=body(x.then), otherwise=body(x.otherwise))
    return replace(x, body=body(x.body)) if isinstance(x, s.Do | s.Block) else x


def _with_expressions(x: s.Statement, expr: Callable[[Expr], Expr]) -> s.Statement:
    """The statement with its own expressions changed, and not those of the statements inside it."""
    if isinstance(x, s.Assign):
        return replace(x, target=expr(x.target), value=expr(x.value))  # type: ignore[arg-type]
    if isinstance(x, s.Call):
        return replace(x, callee=expr(x.callee))  # type: ignore[arg-type]
    if isinstance(x, s.If):
        return replace(x, condition=expr(x.condition))
    if isinstance(x, s.Action):
        return replace(x, reads=tuple(map(expr, x.reads)))
    if isinstance(x, s.Do):
        condition = x.condition and expr(x.condition)
        return replace(x, lower=expr(x.lower), upper=expr(x.upper), step=expr(x.step), condition=condition)
    if isinstance(x, s.Block):
        return replace(x, associations=tuple((name, expr(y)) for name, y in x.associations))
    return x
