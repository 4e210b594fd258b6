"""The statements of generated text, and their alignment with those that its tree must have given."""

import re
from dataclasses import dataclass

from psybuild.engine.expected_lines import Expected, Source, squash, statements_of

_DIRECTIVE = re.compile(r"\s*!\w*\$")
_CODE = re.compile(r"""(?:[^!'"]+|'[^']*'?|"[^"]*"?)*""")
_HEADER = re.compile(r"(?:recursive|impure|pure|elemental)*(\w+)")
_END_DIRECTIVE = re.compile(r"!\$(?:omp|acc)end")
_INNERMOST = re.compile(r"\([^()]*\)|\[[^][]*\]")


@dataclass(frozen=True)
class Written:
    key: str  # squashed, without comments
    first: int  # indices of lines
    last: int


def written_statements(text: str) -> list[Written]:
    """Statements and directives, with the wrapping of long lines undone."""
    statements = []
    lines = text.split("\n")
    index = 0
    while index < len(lines):
        first, whole = index, lines[index].strip()
        directive = _DIRECTIVE.match(whole)
        if whole and (directive or whole[0] != "!"):
            while whole.endswith("&") and index + 1 < len(lines):
                more = lines[index + 1].strip()
                if not more.startswith(("&", "!$omp&", "!$acc&")):
                    break
                whole, index = whole + more.partition("&")[2], index + 1
            if not directive and "!" in whole:
                whole = _CODE.match(whole)[0]  # type: ignore[index]
            statements.append(Written(squash(whole), first, index))
        index += 1
    return statements


def align(statements: list[Written], expected: list[Expected], source: Source) -> list[int]:
    """The preprocessed line of each statement. Going backwards, declarations are what lies below a unit's opening."""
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
                lines[index] = declared.get(next(iter(_declares(statements[index].key)), ""), 0)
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
        header = _HEADER.match(key)
        return header is not None and header[1] == expected.start
    return key.startswith(expected.start)


def _declares(key: str) -> list[str]:
    """What a squashed specification statement is known by: the module that it uses, or the names that it declares."""
    if use := re.match(r"use(?:,\w+)?(?:::)?(\w+)(?:,|$)", key):
        return [f"use {use[1]}"]
    if "::" not in key or key.startswith(("public", "private", "import")):
        return []
    count = 1
    while count:
        key, count = _INNERMOST.subn("", key)
    return [re.split(r"\W", entity)[0] for entity in key.partition("::")[2].split(",")]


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
    """A directive goes with the statement after it, its end with the one before, and one that was kept with itself."""
    directives = [index for index, statement in enumerate(statements) if statement.key[:1] == "!"]
    of_code = lines[:]
    for index in directives:
        key = statements[index].key
        before = next(filter(None, (of_code[at] for at in range(index, -1, -1))), 0)
        after = next(filter(None, (of_code[at] for at in range(index, len(lines)))), 0)
        kept = (line for line in range(before + 1, after) if squash(source.lines[line - 1]) == key)
        lines[index] = next(kept, before if _END_DIRECTIVE.match(key) else after)
