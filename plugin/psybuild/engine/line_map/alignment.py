"""Splitting generated text into statements, and aligning them with those expected from the tree."""

from dataclasses import dataclass

from psybuild.engine.line_map.expected import Expected, Source, statements_of
from psybuild.fortran.lexing.joining import CODE, PRAGMA, PREPROCESSOR, Joined, join_lines, outermost
from psybuild.fortran.lexing.skim import squeezed
from psybuild.fortran.parsing import lenient


@dataclass(frozen=True)
class Written:
    key: str  # squeezed; it starts with `!` if PSyclone takes the line for a comment
    first: int  # indices of lines
    last: int


def written_statements(text: str) -> list[Written]:
    """Statements and directives, with the wrapping of long lines undone."""
    joined = outermost(join_lines(text.split("\n"), fixed_form=False))
    return [Written(_sentinel(each) + squeezed(each.text), each.first - 1, each.last - 1) for each in joined]


def _sentinel(joined: Joined) -> str:
    if joined.kind in (CODE, PREPROCESSOR):
        return "!$" if joined.conditional else ""
    return "!" if joined.kind == PRAGMA else f"!${joined.kind}"


def align(statements: list[Written], expected: list[Expected], source: Source) -> list[int]:
    """The preprocessed line of each statement.

    Matching runs backwards, so the statements left unmatched below a unit's opening are its declarations.
    """
    lines = [0] * len(statements)
    code = [index for index, statement in enumerate(statements) if statement.key[:1] != "!"]
    end = len(code)
    for each in reversed(expected):
        # Only declarations are expected to intervene; the slack is for a node that writes more than we know.
        stop = -1 if each.opens_unit else max(end - 4, -1)
        at = next((at for at in range(end - 1, stop, -1) if _reads_as(statements[code[at]].key, each)), None)
        if at is None:
            continue
        lines[code[at]] = each.line
        if each.declarations is not None:
            declared = _declarations(each.declarations, source)
            for index in code[at + 1 : end]:
                lines[index] = declared.get(_known_by(statements[index].key), 0)
        end = at
    _place_directives(statements, lines, source)
    return lines


def per_line(statements: list[Written], lines: list[int], count: int) -> tuple[int, ...]:
    result = [0] * count
    for statement, line in zip(statements, lines, strict=True):
        result[statement.first : statement.last + 1] = [line] * (statement.last + 1 - statement.first)
    return tuple(result)


def _reads_as(key: str, expected: Expected) -> bool:
    if expected.opens_unit:
        unit = lenient.opened(key)
        return unit is not None and unit.kind + unit.name == expected.start
    return key.startswith(expected.start)


def _known_by(key: str) -> str:
    """The key for matching a specification statement: the module that it uses, or the first name that it declares."""
    module = lenient.used_module(key)
    return f"use {module}" if module else next(iter(lenient.declared(key)), "")


def _declarations(unit: object, source: Source) -> dict[str, int]:
    declared: dict[str, int] = {}
    for part in getattr(unit, "content", ()):
        if type(part).__name__ != "Specification_Part":
            continue
        for statement in statements_of(part):
            if type(statement).__name__ == "Type_Declaration_Stmt":
                names = [str(entity.children[0]).lower() for entity in statement.children[2].children]
            elif type(statement).__name__ == "Use_Stmt":
                names = [f"use {str(statement.children[2]).lower()}"]
            else:
                continue
            # A name inside an interface body is not the unit's own.
            if statement.parent is part or type(statement.parent).__name__ == "Implicit_Part":
                declared.update((name, source.first(statement)) for name in names if name not in declared)
    return declared


def _place_directives(statements: list[Written], lines: list[int], source: Source) -> None:
    """Map a user's directive to its own line, and a new one to the next statement (for an `end`, the previous one)."""
    directives = [index for index, statement in enumerate(statements) if statement.key[:1] == "!"]
    of_code = lines[:]
    own = {each.first + 1: each.key for each in written_statements("\n".join(source.lines))} if directives else {}
    for index in directives:
        key = statements[index].key
        before = next(filter(None, (of_code[at] for at in range(index, -1, -1))), 0)
        after = next(filter(None, (of_code[at] for at in range(index, len(lines)))), 0)
        kept = (line for line in range(before + 1, after) if own.get(line) == key)
        lines[index] = next(kept, before if key.startswith(("!$ompend", "!$accend")) else after)
