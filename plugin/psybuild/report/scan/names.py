"""What statements declare, assign and read."""

import re
from contextlib import suppress
from dataclasses import dataclass

from psybuild.fortran import lenient
from psybuild.fortran.declarations import Symbol
from psybuild.fortran.text import Malformed, bracketed, outline
from psybuild.report.scan.spelling import Statement

_OF_VARIABLES = ("real", "integer", "logical", "complex", "character", "double", "type", "class", "dimension")
_REDUCTION = re.compile(r"\b(?:sum|product|m(?:ax|in)(?:val|loc)|findloc|any|all|count|dot_product|matmul|norm2)\(")


@dataclass(frozen=True, slots=True)
class Declared:
    statement: Statement
    symbol: Symbol  # as that statement alone declares it
    with_others: tuple[str, ...]  # all the names that the statement declares

    @property
    def may_be_strided(self) -> bool:
        """An assumed-shape argument that is not promised to be contiguous."""
        is_assumed = ",".join(self.symbol.shape).endswith(":")
        return is_assumed and self.symbol.attributes.isdisjoint(("contiguous", "allocatable", "pointer"))


def declarations(statement: Statement) -> dict[str, Declared]:
    """Only the statements that give variables a type or a dimension."""
    code = statement.code
    symbols = lenient.declared(code) if code.startswith(_OF_VARIABLES) else {}
    return {name: Declared(statement, symbol, tuple(symbols)) for name, symbol in symbols.items()}


def assigned(code: str) -> str:
    """The left-hand side, if this is an assignment, with any `where (...)` or `forall (...)` in front of it."""
    code = lenient.action(code)
    if "=" not in code or lenient.kind(code) not in ("assignment", "where", "forall"):
        return ""
    before, _, after = outline(code).partition("=")
    return code[: len(before)] if after[:1] not in ("", ">") and "," not in after else ""


def base_name(target: str) -> str:
    """Of what `assigned` gives, without its subscripts."""
    return outline(target).replace(" ", "").replace("()", "")


def is_array_statement(code: str, declared: dict[str, Declared]) -> bool:
    """Surely a loop in disguise."""
    target = assigned(code)
    known = declared.get(base_name(target)) if target else None
    if not target or (known and known.symbol.type == "character"):
        return False
    if "(" not in target:
        return bool(known and known.symbol.shape)
    with suppress(Malformed):
        is_section = ":" in outline(bracketed(target.rpartition("%")[2])[0])
        return is_section and bool(known or "," in target or "(:)" in target)
    return False


def hides_loop(code: str) -> bool:
    """It has a loop of the compiler's making in it, unless that is left to a library."""
    return code.startswith(("where(", "elsewhere", "forall(")) or bool(_REDUCTION.search(code))


def may_be_whole_array(code: str, declared: dict[str, Declared]) -> bool:
    """Names from other modules have no known shape."""
    target = assigned(code)
    return bool(target) and (":" in code or ("(" not in target.rpartition("%")[2] and target not in declared))


def may_become_loop(code: str, declared: dict[str, Declared]) -> bool:
    """A call may be inlined."""
    return hides_loop(code) or bool(lenient.callee(code)) or may_be_whole_array(code, declared)


def references(code: str, name: str) -> list[str]:
    """The subscripts of each use of an array."""
    with suppress(Malformed):
        return [bracketed(code[use.start() :])[0] for use in re.finditer(rf"(?<![\w%]){re.escape(name)}\(", code)]
    return []


def is_exit(code: str) -> bool:
    code = lenient.action(code)
    return lenient.kind(code) == "jump" and not code.startswith("cycle")


def is_branch(code: str) -> bool:
    return lenient.kind(code) in ("if", "if-then", "else-if", "select")


def is_input_output(code: str) -> bool:
    return lenient.kind(lenient.action(code)) in ("transfer", "file")


def strided(body: list[Statement], declared: dict[str, Declared]) -> list[str]:
    """The arrays in these statements whose elements may lie apart in memory."""
    used = {name for statement in body for name in re.findall(r"(?<![\w%])[a-z]\w*", statement.code)}
    return sorted(name for name in used if name in declared and declared[name].may_be_strided)
