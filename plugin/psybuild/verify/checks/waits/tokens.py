"""Tokens, by which a wait names the operations that it waits for, and the conditions under which they match."""

from dataclasses import replace
from functools import partial

from psybuild.verify.checks.waits.queues import Flight, Knowledge, Token, tokens_of
from psybuild.verify.model.graph import Access
from psybuild.verify.symbolic.terms import FALSE, TRUE, Term, all_of, any_of, equal, substitute

# Two tasks that depend on an item with the same one of these types may run in either order.
_UNORDERED = ("in", "inoutset", "mutexinoutset")


def token_of(access: Access, mode: str = "") -> Token:
    """The token for the storage that an access names. A section is identified by its first element."""
    starts = {atom: Term() for _, value in access.subscripts for atom in value.indices if atom.startswith("element#")}
    return Token((access.variable, access.path), tuple(substitute(v, starts) for _, v in access.subscripts), mode)


def matches(flight: Flight, known: Knowledge, tokens: tuple[Token, ...]) -> Term:
    """The condition under which something that names these tokens comes after the operation."""
    return any_of(
        all_of(map(equal, ours.place, theirs.place))
        for ours in tokens_of(flight, known)
        for theirs in tokens
        if ours.space == theirs.space and not (ours.mode == theirs.mode and ours.mode in _UNORDERED)
    )


def excludes(flight: Flight, tokens: tuple[Token, ...]) -> Term:
    """The condition under which a task that names these tokens cannot run at the same time as the operation."""
    exclusive = tuple(replace(token, mode="") for token in tokens if token.mode == "mutexinoutset")
    return matches(flight, Knowledge(), exclusive)


def of_kind(kind: str, flight: Flight, _: Knowledge) -> Term:
    return TRUE if flight.operation.kind == kind else FALSE


def names_any(tokens: tuple[Token, ...], flight: Flight, known: Knowledge) -> Term:
    return matches(flight, known, tokens)


def perhaps(covers: "partial[Term]", flight: Flight, known: Knowledge) -> Term | None:
    """Weaken a wait that may not happen: None (unknown) for any operation that it might cover."""
    return FALSE if covers(flight, known) == FALSE else None
