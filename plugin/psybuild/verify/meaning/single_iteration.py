"""Handles loops that a script replaces by one value of their variable, knowing that they have one iteration.

LFRic does that to its `j` loops. The source cannot show that it is right, so it is reported once as not proven, and the
rest is compared as if it were right.
"""

from dataclasses import replace

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Literal, references
from psybuild.program.scopes.names import Scope
from psybuild.verify.meaning.version import declared


def collapse_single_loops(old: s.Body, new: s.Body, scope: Scope) -> tuple[s.Body, list[tuple[s.Assign, s.Do]]]:
    """The original with those loops replaced, and each new assignment with the first loop that it stands for."""
    found = []
    for position, statement in enumerate(new):
        if not (isinstance(statement, s.Assign) and statement.target.bare and isinstance(statement.value, Literal)):
            break
        loops = [loop for loop in _loops(old, statement.target.name) if _bounds_are_hidden(loop, scope)]
        jumps = any(isinstance(inner, s.Jump) for loop in loops for inner in s.walk(loop.body) if _leaves(inner, loop))
        if loops and not jumps and not _loops(new, statement.target.name):
            old = _without(old, set(loops))
            old = (*old[:position], replace(statement, line=loops[0].line), *old[position:])
            found.append((statement, loops[0]))
    return old, found


def _loops(body: s.Body, name: str) -> list[s.Do]:
    return [x for x in s.walk(body) if isinstance(x, s.Do) and x.variable == name]


def _leaves(statement: s.Statement, loop: s.Do) -> bool:
    inner = {each for other in s.walk(loop.body) if isinstance(other, s.Do) for each in s.walk(other.body)}
    return (
        isinstance(statement, s.Jump)
        and statement.kind in ("exit", "cycle")
        and (statement.target == loop.name if statement.target else statement not in inner)
    )


def _bounds_are_hidden(loop: s.Do, scope: Scope) -> bool:
    """Whether a loop's bounds come from a module or a derived type, and so may be fixed by construction.

    An argument has no reason to be.
    """
    found = [(declared(ref.name, scope), ref) for ref in references(loop.lower, loop.upper)]
    return any(v and not v.has("parameter") and (v.static or ref.parts[1:]) for v, ref in found)


def _without(body: s.Body, loops: set[s.Do]) -> s.Body:
    result: list[s.Statement] = []
    for statement in body:
        if isinstance(statement, s.Do) and statement in loops:
            result += _without(statement.body, loops)
        elif isinstance(statement, s.If):
            result.append(
                replace(statement, then=_without(statement.then, loops), otherwise=_without(statement.otherwise, loops))
            )
        else:
            result.append(
                replace(statement, body=_without(statement.body, loops))
                if isinstance(statement, s.Do | s.Block)
                else statement
            )
    return tuple(result)
