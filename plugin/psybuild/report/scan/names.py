"""What statements declare, assign and read."""

import re
from dataclasses import dataclass

from psybuild.report.scan.statements import Statement, bracketed, flat, split_list

TYPE = r"(?:real|integer|logical|complex|character|doubleprecision|doublecomplex|type(?=\()|class(?=\())"
_DECLARATION = re.compile(rf"(?:{TYPE}(?:\(\)|\*\d+|\*\(\))?|dimension)(?:,.*?)?(?:::)?[a-z]")
_ASSIGNMENT = re.compile(r"([a-z][\w%()\[\]]*)=(?!>)[^,]*$")
_REDUCTION = re.compile(r"\b(?:sum|product|m(?:ax|in)(?:val|loc)|findloc|any|all|count|dot_product|matmul|norm2)\(")
_INPUT_OUTPUT = re.compile(r"print|(?:write|read|open|close|inquire|flush)\(")


@dataclass(frozen=True, slots=True)
class Declared:
    statement: Statement
    shape: str  # between the brackets; empty for a scalar
    attributes: str
    with_others: tuple[str, ...]  # all the names that the statement declares

    @property
    def may_be_strided(self) -> bool:
        """An assumed-shape argument that is not promised to be contiguous."""
        return self.shape.endswith(":") and not re.search("contiguous|allocatable|pointer", self.attributes)


def declarations(statement: Statement, outline: str) -> dict[str, Declared]:
    """`outline` is the statement's code, flattened."""
    if not _DECLARATION.match(outline) or _ASSIGNMENT.match(outline):
        return {}
    code = statement.code
    if "::" in outline:
        attributes, entities = split_list(code, "::")[:2]
    else:
        keyword = re.match(rf"(?:{TYPE}|dimension)\*?\d*", code)
        start = keyword.end() if keyword else 0
        start = bracketed(code, start)[1] if code.startswith("(", start) else start
        attributes, entities = code[:start], code[start:]
    common = next((bracketed(each)[0] for each in split_list(attributes) if each.startswith("dimension(")), "")
    found = [re.match(r"(\w*)(\(?)", entity) for entity in split_list(entities)]
    shapes = {each[1]: bracketed(each.string)[0] if each[2] else common for each in found if each}
    return {name: Declared(statement, shape, attributes, tuple(shapes)) for name, shape in shapes.items()}


def action(code: str) -> str:
    """A statement without the `if (...)` in front of it."""
    rest = code[bracketed(code)[1] :] if code.startswith("if(") else code
    return code if rest.startswith("=") else rest


def assigned(code: str) -> str:
    """The left-hand side, if this is an assignment."""
    code = action(code)
    return split_list(code, "=")[0] if "=" in code and _ASSIGNMENT.match(flat(code)) else ""


def base_name(reference: str) -> str:
    return flat(reference).replace("()", "")


def is_array_statement(code: str, declared: dict[str, Declared]) -> bool:
    """Surely a loop in disguise."""
    target = assigned(code)
    if not target:
        return action(code).startswith(("where(", "forall(")) and not flat(action(code)).endswith(("where()", "all()"))
    known = declared.get(base_name(target))
    if known and known.attributes.startswith("character"):
        return False
    if "(" not in target:
        return bool(known and known.shape)
    return ":" in flat(bracketed(target, target.rfind("%") + 1)[0]) and bool(known or "," in target or "(:)" in target)


def hides_loop(code: str) -> bool:
    """It has a loop of the compiler's making in it, unless that is left to a library."""
    return code.startswith(("where(", "elsewhere", "forall(")) or bool(_REDUCTION.search(code))


def may_be_whole_array(code: str, declared: dict[str, Declared]) -> bool:
    """Names from other modules have no known shape."""
    target = assigned(code)
    return bool(target) and (":" in code or ("(" not in target.rpartition("%")[2] and target not in declared))


def may_become_loop(code: str, declared: dict[str, Declared]) -> bool:
    """A call may be inlined."""
    return hides_loop(code) or bool(callee(code)) or may_be_whole_array(code, declared)


def references(code: str, name: str) -> list[str]:
    """The subscripts of each use of an array."""
    return [bracketed(code, use.start())[0] for use in re.finditer(rf"(?<![\w%]){re.escape(name)}\(", code)]


def is_exit(code: str) -> bool:
    return not assigned(code) and action(code).startswith(("exit", "goto", "return", "stop", "errorstop"))


def is_branch(code: str) -> bool:
    return bool(re.match(r"(?:\w+:)?(?:if|elseif|selectcase)\(", code))


def is_input_output(code: str) -> bool:
    return not assigned(code) and bool(_INPUT_OUTPUT.match(action(code)))


def callee(code: str) -> str:
    called = None if assigned(code) else re.match(r"call([\w%]+)", action(code))
    return called[1] if called else ""


def strided(body: list[Statement], declared: dict[str, Declared]) -> list[str]:
    """The arrays in these statements whose elements may lie apart in memory."""
    used = {name for statement in body for name in re.findall(r"(?<![\w%])[a-z]\w*", statement.code)}
    return sorted(name for name in used if name in declared and declared[name].may_be_strided)
