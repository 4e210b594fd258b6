"""The jumps of a routine, as its summary needs them."""

from collections.abc import Iterator, Mapping

from psybuild.fortran import statements as s

Constructs = tuple[s.Do | s.Block, ...]  # the innermost first


def jump_edges(body: s.Body, numbers: Mapping[s.Statement, int]) -> tuple[tuple[int, int], ...]:
    """Each jump between two nodes, by their numbers. One out of the routine goes to -1."""
    edges = set()
    for jump, around in _jumps_in(body, ()):
        if jump in numbers:
            target = _target_of(jump, around, numbers)
            edges.add((numbers[jump], numbers.get(target, -1) if target else -1))
    return tuple(sorted((source, target) for source, target in edges if source != target))


def _jumps_in(body: s.Body, around: Constructs) -> Iterator[tuple[s.Jump, Constructs]]:
    for statement in body:
        if isinstance(statement, s.Jump) and statement.kind != "stop":
            yield statement, around
        inside = (statement, *around) if isinstance(statement, s.Do | s.Block) else around
        yield from _jumps_in(s.nested(statement), inside)


def _target_of(jump: s.Jump, around: Constructs, numbers: Mapping[s.Statement, int]) -> s.Statement | None:
    if jump.kind == "return":
        return None
    if jump.kind == "goto":
        return next((x for x in numbers if isinstance(x, s.Label) and x.label == jump.target), None)
    if jump.target:
        return next((construct for construct in around if construct.name == jump.target), None)
    return next((construct for construct in around if isinstance(construct, s.Do)), None)


def loop_length(label: s.Label, body: s.Body) -> int:
    """How many statements a body that starts with this label repeats by jumping back to it, the label too."""
    for at in reversed(range(len(body))):
        if any(_goto_label(x) == label.label for x in s.walk((body[at],))):
            return at + 1
    return 1


def may_jump_out(statements: s.Body) -> bool:
    labels = _labels_in(statements)
    jumps = (x for x in s.walk(statements) if isinstance(x, s.Jump) and x.kind != "stop")
    return any(jump.target not in labels and (jump.kind in ("goto", "return") or jump.target) for jump in jumps)


def is_jumped_into(statements: s.Body, routine_body: s.Body) -> bool:
    labels = _labels_in(statements)
    if not labels:
        return False
    inside = set(s.walk(statements))
    return any(_goto_label(x) in labels and x not in inside for x in s.walk(routine_body))


def has_cycle(body: s.Body) -> bool:
    return any(isinstance(x, s.Jump) and x.kind == "cycle" for x in s.walk(body))


def _labels_in(statements: s.Body) -> set[str]:
    return {x.label for x in s.walk(statements) if isinstance(x, s.Label)}


def _goto_label(statement: s.Statement) -> str | None:
    """The label that the statement goes to, if it is a `goto`."""
    return statement.target if isinstance(statement, s.Jump) and statement.kind == "goto" else None
