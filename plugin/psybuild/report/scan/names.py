"""What statements declare, assign and read."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from psybuild.fortran import lenient
from psybuild.fortran.declarations import Symbol
from psybuild.fortran.text import Malformed, bracketed, mask_brackets
from psybuild.report.scan.spelling import Statement

_OF_VARIABLES = ("real", "integer", "logical", "complex", "character", "double", "type", "class", "dimension")
# A list of names, each with at most a shape that has no brackets in it.
_SIMPLE_NAMES = re.compile(r"::((?:[a-z]\w*(?:\([^()]*\))?,)*[a-z]\w*(?:\([^()]*\))?)$")
_NAME = re.compile(r"([a-z]\w*)(?:\([^()]*\))?")
_REDUCTION = re.compile(r"\b(?:sum|product|m(?:ax|in)(?:val|loc)|findloc|any|all|count|dot_product|matmul|norm2)\(")


class Declared(NamedTuple):
    """A variable, as one statement declares it."""

    statement: Statement
    name: str
    with_others: tuple[str, ...]  # all the names that the statement declares

    @property
    def symbol(self) -> Symbol:
        """The variable's symbol, from this one statement alone. It is parsed on demand, as few are needed."""
        return _symbols(self.statement.code).get(self.name) or Symbol(self.name)

    @property
    def may_be_strided(self) -> bool:
        """An assumed-shape argument that is not promised to be contiguous."""
        is_assumed = ",".join(self.symbol.shape).endswith(":")
        return is_assumed and self.symbol.attributes.isdisjoint(("contiguous", "allocatable", "pointer"))


_symbols = lru_cache(maxsize=8192)(lenient.declared)  # routines of one model declare much the same


def declarations(statement: Statement) -> dict[str, Declared]:
    """The variables that a type declaration or `dimension` statement declares. Empty for any other statement."""
    code = statement.code
    if not code.startswith(_OF_VARIABLES):
        return {}
    simple = _SIMPLE_NAMES.search(code)
    names = tuple(_NAME.findall(simple[1]) if simple else _symbols(code))
    return {name: Declared(statement, name, names) for name in names}


@lru_cache(maxsize=8192)  # called on each statement once for every loop around it
def assigned(code: str) -> str:
    """The left-hand side, if this is an assignment, with any `where (...)` or `forall (...)` in front of it."""
    if "=" not in code:
        return ""
    code = lenient.action(code)
    if "=" not in code or lenient.kind(code) not in ("assignment", "where", "forall"):
        return ""
    before, _, after = mask_brackets(code).partition("=")
    return code[: len(before)] if after[:1] not in ("", ">") and "," not in after else ""


@lru_cache(maxsize=8192)
def base_name(target: str) -> str:
    """A left-hand side without its subscripts."""
    return mask_brackets(target).replace(" ", "").replace("()", "")


def is_array_statement(code: str, declared: dict[str, Declared]) -> bool:
    """Whether it surely assigns to a whole array or a section."""
    target = assigned(code)
    known = declared.get(base_name(target)) if target else None
    if not target or (known and known.symbol.type == "character"):
        return False
    if "(" not in target:
        return bool(known and known.symbol.shape)
    with suppress(Malformed):
        is_section = ":" in mask_brackets(bracketed(target.rpartition("%")[2])[0])
        return is_section and bool(known or "," in target or "(:)" in target)
    return False


def hides_loop(code: str) -> bool:
    """Whether it is a `where`, a `forall` or a reduction, for which the compiler makes a loop or calls a library."""
    return code.startswith(("where(", "elsewhere", "forall(")) or bool(_REDUCTION.search(code))


def may_be_whole_array(code: str, declared: dict[str, Declared]) -> bool:
    """Whether it may be an array assignment. The shapes of names from other modules are not known."""
    target = assigned(code)
    return bool(target) and (":" in code or ("(" not in target.rpartition("%")[2] and target not in declared))


def may_become_loop(code: str, declared: dict[str, Declared]) -> bool:
    """Whether a script or a compiler may make a loop of it. That includes a call, which may be inlined."""
    if code.startswith(("end", "use", "!")) and "=" not in code and "(" not in code:
        return False
    return hides_loop(code) or bool("call" in code and lenient.callee(code)) or may_be_whole_array(code, declared)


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
