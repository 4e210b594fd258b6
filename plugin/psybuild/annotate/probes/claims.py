"""Run-time checks of `assume_independent` promises and of the site's stated facts."""

from collections.abc import Iterator

from psybuild.annotate.probes.probed import BROKEN, HELD, LONG, ProbedFile, Span
from psybuild.device.arrays.existence import existence_tests
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Part, Ref, references
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.printer import Unwritable, printed, with_brackets
from psybuild.fortran.tree import Node
from psybuild.policy.names import calls_in, prefixes_of
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import scoped
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.records.probes import CLAIM, Claim, claim_name
from psybuild.transform.edit import Edit
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop

_OPEN, _NEXT, _READ, _WRITE, _CLOSE = range(1, 6)  # the events of checks.f90
_INTRINSICS = ("loc", "int", "size", "any", "merge", "eoshift", "huge", "selected_int_kind")


def check(claim: Claim, loop: Loop, file: ProbedFile) -> bool:
    """Adds a claim's run-time check, and returns whether it covers the whole claim. With no check, it has no slot."""
    span = file.span(loop.statement, loop.routine)
    if not span or not all(means_intrinsic(name, loop.scope) for name in _INTRINSICS):
        return False
    edits = Edit(file.source)
    is_whole = True
    try:
        if claim.kind == "assume_independent":
            is_whole = _follow_addresses(claim, loop, span, file, edits)
        elif claim.kind in ("constant", "monotonic", "injective"):
            edits.before(span[0], *_test_fact(claim, loop, file))
    except (Unwritable, Refusal):
        file.slots.pop((CLAIM, claim_name(claim)), None)
        return False
    file.edits.include(edits)
    return is_whole


def _test_fact(claim: Claim, loop: Loop, file: ProbedFile) -> Iterator[Node]:
    name = claim.names[0]
    ref = Ref(tuple(map(Part, name.split("%"))))
    found = type_of(ref, loop.scope) if _is_used(name, loop) else None
    if found is None or found.rank is None or (found.type != "integer" and claim.kind != "constant"):
        raise Unwritable
    slot = file.slot(CLAIM, claim_name(claim))
    tests = existence_tests(ref, loop.scope)
    yield from file.source.code(loop.first, *(f"if ({test}) then" for test in tests))
    if claim.kind == "injective":
        yield from file.call(loop.routine, loop.first, slot, f"int({name}, {LONG})", f"size({name})", which="_distinct")
    else:
        outcome = f"merge({HELD}, {BROKEN}, {_condition(claim, found.rank)})"
        yield from file.call(loop.routine, loop.first, outcome, slot)
    yield from file.source.code(loop.first, *("end if" for _ in tests))


def _condition(claim: Claim, rank: int) -> str:
    """The Fortran that is true if a claim of a constant, or of a monotonic array, holds."""
    name = claim.names[0]
    if claim.kind != "constant":
        return f".not. any({name} > eoshift({name}, 1, huge({name}), {rank}))"
    if claim.value.isalpha():
        return f"{name} .eqv. .{claim.value}."
    return f"{name} == {claim.value}"


def _is_used(name: str, loop: Loop) -> bool:
    refs = (ref for x in s.walk((loop.statement,)) for ref in references(*s.expressions(x)))
    return any(name in prefixes_of(ref) for ref in refs)


def _one_line_ifs(body: s.Body) -> dict[s.Statement, s.If]:
    """Each `if` that shares its line with its statement, by that statement."""
    branches = (statement for statement in s.walk(body) if isinstance(statement, s.If) and statement.then)
    return {branch.then[0]: branch for branch in branches if branch.then[0].line == branch.line}


def _follow_addresses(claim: Claim, loop: Loop, span: Span, file: ProbedFile, edits: Edit) -> bool:
    """Logs the address of each promised element that the loop's own statements use. Returns whether none is missed."""
    routine = loop.routine
    header = loop.lines[0]
    slot = file.slot(CLAIM, claim_name(claim))
    if not (header.source.trails and isinstance(loop.statement, s.Do)):
        raise Unwritable

    def event(number: int, line: int, address: str = "0", only_if: str = "") -> list[Node]:
        return file.call(routine, line, number, slot, f"int({address}, {LONG})", which="_use", only_if=only_if)

    edits.before(span[0], *event(_OPEN, loop.first))
    edits.after(header, *event(_NEXT, loop.first))
    edits.after(span[1], *event(_CLOSE, loop.first))
    body = loop.statement.body
    starts = {line.number: line for line in loop.lines if line.source.leads}
    guards = _one_line_ifs(body)
    masked = set(s.walk(tuple(filter(_is_masked, s.walk(body)))))
    followed = []
    for statement, scope in scoped(body, loop.scope):
        guard = guards.get(statement)
        can_log = statement not in masked and _can_log_before(statement, starts.get(statement.line), guard, loop)
        for ref in references(*s.expressions(statement)):
            if set(prefixes_of(ref)).isdisjoint(claim.names):
                continue
            is_followed = can_log and type_of(ref, scope).rank == 0 and not _calls([ref], loop)
            followed.append(is_followed)
            if is_followed:
                use = _WRITE if isinstance(statement, s.Assign) and ref == statement.target else _READ
                address = f"loc({printed(with_brackets(ref))})"
                condition = printed(with_brackets(guard.condition)) if guard else ""
                edits.before(starts[statement.line], *event(use, statement.line, address, condition))
    if not any(followed):
        raise Unwritable
    return all(followed) and not any(calls_in(loop.statement.body, loop, library=False))


def _can_log_before(statement: s.Statement, line: Line | None, guard: s.If | None, loop: Loop) -> bool:
    """Whether a call can go before a statement's line, under a copy of the one-line `if` that it may be in."""
    if not isinstance(statement, s.Assign | s.If) or (guard and _calls([guard.condition], loop)):
        return False
    return line is not None and not line.label and not line.text.startswith(("else", "case"))


def _calls(exprs: list[Expr], loop: Loop) -> bool:
    """Whether the expressions call a non-intrinsic function, and so must not be evaluated again."""
    return any(calls_in((s.Action(loop.first, "print", tuple(exprs)),), loop, library=False))


def _is_masked(statement: s.Statement) -> bool:
    return (isinstance(statement, s.If) and statement.where) or (isinstance(statement, s.Do) and statement.kind != "do")
