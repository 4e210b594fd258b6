"""Questions about single statements of a text. One that cannot be parsed has an empty answer."""

import re
from contextlib import suppress

from psybuild.errors import UsageError
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Range, Ref, references
from psybuild.fortran.lexing.joining import CODE
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing import lenient
from psybuild.fortran.parsing.declarations import Symbol
from psybuild.program import intrinsics
from psybuild.program.scopes.names import Scope

_MAY_CALL_ONE = re.compile(rf"(?:{'|'.join(sorted(intrinsics.SCANNING))})\(")


def is_code(line: Line) -> bool:
    """Whether it is a statement, and neither a directive nor a line of the preprocessor's."""
    return line.source.kind == CODE


def references_in(line: Line) -> tuple[Ref, ...]:
    """The variables and functions that a statement names, its target included."""
    return references(*(expr for each in s.walk(lenient.parsed(line.text)) for expr in s.expressions(each)))


def elements_of(array: str, lines: list[Line]) -> set[Ref]:
    """The different elements and sections of an array that some statements name."""
    named = (ref for line in lines if array in line.text for ref in references_in(line))
    return {Ref(ref.parts[:1]) for ref in named if ref.name == array and ref.parts[0].args}


def declaration(name: str, scope: Scope) -> Symbol | None:
    """A variable's symbol, if the routine or a host declares it. So it does not matter which file a module is in."""
    owner: Scope | None = scope
    while owner and name not in owner.declarations.symbols:
        owner = owner.host
    if owner is None:
        return None
    if owner is not scope:
        with suppress(Malformed, UsageError):  # its common block may have a macro for a bound
            if scope.find(name) is not owner.find(name):
                return None  # a `use` or an argument hides the host's
    return owner.declarations.symbols[name]


def is_array_assignment(line: Line, scope: Scope) -> bool:
    """Whether it surely assigns to a whole array or a section."""
    mask, designator = lenient.assignment(line.text)
    if not designator:
        return False
    if mask and "%" not in designator:
        # The rest of these count once a compiler or a script makes a loop of them: see `hides_loop`.
        return mask.startswith("forall") and "," in mask + designator
    has_subscripts = "(" in designator
    target = lenient.target(line.text) if ":" in designator or not has_subscripts else None
    if target is None:
        return False
    symbol = None if target.parts[1:] else declaration(target.name, scope)
    if symbol and symbol.type == "character":
        return False
    if not has_subscripts:
        return bool(symbol and symbol.shape)
    if ")(" in designator or not any(isinstance(each, Range) for each in target.args):
        return False
    may_be_substring = not symbol and "," not in designator and "(:)" not in designator
    return not may_be_substring


def hides_loop(line: Line) -> bool:
    """Whether it is a `where`, a `forall` or a reduction, for which the compiler makes a loop or calls a library."""
    if line.text.startswith(("where(", "elsewhere", "forall(")):
        return True
    if not _MAY_CALL_ONE.search(line.text):  # which spares parsing most statements
        return False
    return any(ref.name in intrinsics.SCANNING and ref.args for ref in references_in(line))


def may_be_array_assignment(line: Line, scope: Scope) -> bool:
    """Whether it may assign to an array. The shapes of components, and of names from other modules, are not known."""
    mask, designator = lenient.assignment(line.text)
    if not designator:
        return False
    if ":" in line.text:
        return True
    if "%" in designator:
        return not designator.endswith(")")
    return not mask and not designator.endswith(")") and declaration(designator, scope) is None


def may_become_loop(line: Line, scope: Scope) -> bool:
    """Whether a script or a compiler may make a loop of it. That includes a call, which may be inlined."""
    return bool(lenient.callee(line.text)) or may_be_array_assignment(line, scope) or hides_loop(line)


def is_exit(line: Line) -> bool:
    action = lenient.action(line.text)
    return lenient.kind(action) == "jump" and not action.startswith("cycle")


def is_branch(line: Line) -> bool:
    return lenient.kind(line.text) in ("if", "if-then", "else-if", "select")


def is_input_output(line: Line) -> bool:
    return lenient.kind(lenient.action(line.text)) in ("transfer", "file")


def may_be_strided(symbol: Symbol | None) -> bool:
    """Whether it is an assumed-shape argument that is not promised to be contiguous."""
    if symbol is None or not symbol.shape:
        return False
    return symbol.shape[-1].endswith(":") and symbol.attributes.isdisjoint(("contiguous", "allocatable", "pointer"))


def strided_arrays(body: list[Line], scope: Scope) -> list[str]:
    """The arrays in these statements whose elements may lie apart in memory."""
    names = {ref.name for line in body for ref in references_in(line)}
    return sorted(name for name in names if may_be_strided(declaration(name, scope)))
