"""For each variable that a loop writes, the data-sharing clauses to try, in their order."""

from psybuild.costs import MAX_REDUCED_ELEMENTS
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Literal, Ref, named, references
from psybuild.hints.values import matches
from psybuild.program.accesses import operands_of
from psybuild.program.constants import element_count, type_of_symbol
from psybuild.program.derived import definition, lineage, runs_code, type_named
from psybuild.program.formulas import statement_functions
from psybuild.program.names import DerivedType, Variable
from psybuild.program.scratch import is_scratch
from psybuild.program.stack_use import element_bytes
from psybuild.program.summary import ASSOCIATION, BOUNDS
from psybuild.program.updates import accumulation, conditional_extreme
from psybuild.program.visible_intrinsics import means_intrinsic
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.refusal import Refusal

# A "way" of sharing a variable is one of these, or else the operator of a reduction.
SHARED, PRIVATE, FIRSTPRIVATE, LASTPRIVATE, FIRST_AND_LASTPRIVATE = (
    "shared",
    "private",
    "firstprivate",
    "lastprivate",
    "firstprivate lastprivate",
)
COPIES = (PRIVATE, FIRSTPRIVATE, LASTPRIVATE, FIRST_AND_LASTPRIVATE)
_FLAGS = {".true.": ".or.", ".false.": ".and."}
_BARRED = {
    "target": "a pointer to it would not reach the copy",
    "equivalence": "it is in an equivalence",
    "cray": "it is a Cray pointee",
    "optional": "it is optional",
    "class": "it is polymorphic",
    "codimension": "it is a coarray",
}


def check_variables(analysis: LoopAnalysis) -> list[str]:
    """Refuses a loop that uses a threadprivate variable or changes its own bounds.

    Returns the variables in its bounds that it passes to an unseen callee, and does not otherwise set.
    """
    body, handed = analysis.body, []
    for variable in (*body.exposed, *body.written, *analysis.header.written):
        if variable.threadprivate:
            name = analysis.names.get(variable) or analysis.accesses.spellings.get(variable, variable.name)
            raise Refusal(f"it uses '{name}', which is threadprivate", line_of(variable, analysis))
    for variable, sections in analysis.header.exposed.items():
        paths = [each.path for each in body.written.get(variable, ())] + [()] * (variable in analysis.header.written)
        if any(read.path[: len(path)] == path[: len(read.path)] for read in sections for path in paths):
            name = analysis.names.get(variable, variable.name)
            if analysis.accesses.writers.get(variable) != "" or variable not in analysis.names or not analysis.callees:
                raise Refusal(f"its bounds use '{name}', which it changes", line_of(variable, analysis))
            handed.append(name)
    if len(analysis.header.written) > 1:
        raise Refusal("a function in its bounds changes something, and every thread would call it", analysis.loop.first)
    return handed


def line_of(variable: Variable, analysis: LoopAnalysis) -> int:
    """The line where the loop first sets the variable, or else first names it."""
    name = analysis.names.get(variable)
    sets = (x.line for x, _ in analysis.statements if isinstance(x, s.Assign) and x.target.name == name)
    return next(sets, 0) or next((x.line for ref, x, _ in analysis.references if ref.name == name), analysis.loop.first)


def ways_for(
    analysis: LoopAnalysis, counters: list[str], private: tuple[str, ...], independent: tuple[str, ...]
) -> dict[str, list[str]]:
    """The data-sharing clauses to try for each variable, in order.

    `counters` are those of the loops being shared out. `private` and `independent` are the names in the loop's hints.
    """
    found = {}
    inner = {x.variable for x, _ in analysis.statements if isinstance(x, s.Do) and x.kind == "do"}
    for variable, name in analysis.names.items():
        if name in counters or name in inner:
            if why := why_not_private(variable, analysis) * variable.seen:
                raise Refusal(f"the counter '{name}' cannot be private: {why}", line_of(variable, analysis))
            copies = [PRIVATE, LASTPRIVATE] if name in counters else [PRIVATE, FIRSTPRIVATE, FIRST_AND_LASTPRIVATE]
            found[name] = copies if _is_own(variable, analysis) else [copies[-1], PRIVATE]
        elif variable in analysis.body.written:
            vouched = matches([each.partition("%")[0] for each in independent], [name])
            found[name] = [SHARED] if vouched else _candidates(variable, name, analysis, matches(private, [name]))
    return dict(sorted(found.items()))


def _is_own(variable: Variable, analysis: LoopAnalysis) -> bool:
    """Whether no other routine can need the variable's value, so that the verifier can tell if it is needed later."""
    is_local = variable.kind in ("local", "saved") and variable.scope.unit is analysis.scope.unit
    return is_local or is_scratch(variable, analysis.scope)


def _candidates(variable: Variable, name: str, analysis: LoopAnalysis, is_named: bool) -> list[str]:
    sections = analysis.body.written[variable]
    parts = {part for section, part in analysis.accesses.parts if section.variable is variable and not section.path}
    if variable.has("allocatable") and variable.symbol.shape and _may_be_reallocated(name, analysis):
        parts.add(BOUNDS)
    moves = any(map(analysis.moves, sections)) and not parts
    if why_not_private(variable, analysis) or (variable.has("pointer") and ASSOCIATION not in parts):
        return [SHARED]
    copies = (
        [PRIVATE]
        if BOUNDS in parts
        else [PRIVATE, FIRSTPRIVATE, FIRST_AND_LASTPRIVATE]
        if _is_own(variable, analysis)
        else [FIRST_AND_LASTPRIVATE, PRIVATE]
    )
    if is_named:
        return sorted(copies, key=lambda way: way != PRIVATE)
    if operator := _operator(variable, name, analysis):
        small = (
            not variable.symbol.shape or (element_count(variable.symbol, variable.scope) or 1e9) <= MAX_REDUCED_ELEMENTS
        )
        return ([SHARED] * moves + [operator] * small) or [SHARED]
    if moves and all(map(analysis.both_ends_vary, sections)):
        return [SHARED]
    if moves:
        return [SHARED, *copies]
    # If the write is conditional, as under `if (i == n)`, only one iteration may make it, so try shared too.
    return copies + [SHARED] * (variable not in analysis.body.certain)


def _may_be_reallocated(name: str, analysis: LoopAnalysis) -> bool:
    operands = (each for x, scope in analysis.statements for each in operands_of(x, scope))
    return any(each.may_reallocate and each.expr == named(name) for each in operands)


def _operator(variable: Variable, name: str, analysis: LoopAnalysis) -> str:
    """The reduction operator, if a reduction is all that the loop does with the variable. Otherwise empty."""
    if type_of_symbol(variable.symbol, variable.scope)[0] not in ("integer", "real", "complex", "logical"):
        return ""
    operators, reads = {}, 0
    for x, _ in analysis.statements:
        if isinstance(x, s.If) and (extreme := conditional_extreme(x)) and extreme[0].target.name == name:
            operators[extreme[0]], reads = extreme[1], reads + 1
        elif isinstance(x, s.Assign) and x.target.name == name and x not in operators:
            flag = _FLAGS.get(x.value.text, "") if isinstance(x.value, Literal) and x.target.bare else ""
            operators[x], reads = flag or accumulation(x), reads + (not flag)
    mentions = sum(ref.name == name for ref, _, _ in analysis.references)
    same = set(operators.values())
    operator = same.pop() if len(same) == 1 and mentions == len(operators) + reads else ""
    # A clause can name only the intrinsic, and the routine may have a variable called `max`.
    return operator if not operator.isalpha() or means_intrinsic(operator, analysis.scope) else ""


def is_inexact(way: str, variable: Variable) -> bool:
    return way in ("+", "*") and variable.symbol.type != "integer"


def why_not_private(variable: Variable, analysis: LoopAnalysis) -> str:
    """Why the variable cannot be private. Empty if OpenMP allows it, and compilers are known to get it right."""
    symbol = variable.symbol
    if not variable.seen:
        return "its declaration is out of sight"
    if variable.associate is not None:
        return "it is an associate name"
    if barred := next((why for attribute, why in _BARRED.items() if variable.has(attribute)), ""):
        return barred
    if symbol.shape[-1:] and symbol.shape[-1].endswith(("*", "..")):
        return "its size is assumed"
    if symbol.type == "character" and symbol.kind.rstrip(")").endswith((":", "*")):
        return "its length is not fixed"
    if symbol.type == "type" and not variable.has("pointer") and not _is_plain(type_named(symbol, variable.scope)):
        return "copying its type is more than copying its bytes"
    if analysis.scope.program.is_in_namelist(variable, analysis.scope):
        return "it is in a namelist"
    for formula in statement_functions(analysis.scope.routine).values():
        dummies = {dummy.name for dummy in formula.target.args if isinstance(dummy, Ref)}
        if variable.name not in dummies and any(ref.name == variable.name for ref in references(formula.value)):
            return "a statement function uses it"
    return ""


def _is_plain(derived: DerivedType | None) -> bool:
    if derived is None or runs_code(derived):
        return False
    for each in lineage(derived):
        for symbol in definition(each).components.values():
            nested = symbol.type == "type" and "pointer" not in symbol.attributes
            if "allocatable" in symbol.attributes or (nested and not _is_plain(type_named(symbol, each.scope))):
                return False
    return True


def stack_bytes(variable: Variable) -> int | None:
    """The bytes of stack that a private copy takes, or None if that is known only at run time."""
    if variable.has("allocatable", "pointer"):
        return 0
    count = element_count(variable.symbol, variable.scope)
    return None if count is None else count * element_bytes(variable.symbol, variable.scope)
