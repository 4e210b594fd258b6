"""For each variable that a loop writes, the data-sharing clauses to try, in their order."""

from psybuild.costs import MAX_REDUCED_ELEMENTS
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Literal, named
from psybuild.hints.values import matches
from psybuild.policy.names import base_names
from psybuild.program.arrays.sections import paths_meet
from psybuild.program.dataflow.accesses import operands_of
from psybuild.program.dataflow.scratch import is_scratch
from psybuild.program.expressions.updates import accumulation, conditional_extreme
from psybuild.program.scopes.constants import element_count, type_of_symbol
from psybuild.program.scopes.names import Variable
from psybuild.program.scopes.visible_intrinsics import means_intrinsic
from psybuild.program.summary import ASSOCIATION, BOUNDS
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.privatisation import why_not_private
from psybuild.transform.refusal import Refusal

# A variable's clause is one of these, or else the operator of a reduction.
SHARED = "shared"
PRIVATE = "private"
FIRSTPRIVATE = "firstprivate"
LASTPRIVATE = "lastprivate"
FIRST_AND_LASTPRIVATE = f"{FIRSTPRIVATE} {LASTPRIVATE}"
PRIVATISING = (PRIVATE, FIRSTPRIVATE, LASTPRIVATE, FIRST_AND_LASTPRIVATE)

_FLAG_OPERATORS = {".true.": ".or.", ".false.": ".and."}  # the reduction that `flag = .true.` or the like amounts to


def check_variables(analysis: LoopAnalysis) -> list[str]:
    """Refuses a loop that uses a threadprivate variable or changes its own bounds.

    Returns the variables in its bounds that it passes to an unseen callee, and does not otherwise set.
    """
    for variable in (*analysis.body.exposed, *analysis.body.written, *analysis.header.written):
        if variable.threadprivate:
            name = analysis.names.get(variable) or analysis.accesses.spellings.get(variable, variable.name)
            raise Refusal(f"it uses '{name}', which is threadprivate", analysis.line_of(variable))
    passed = []
    for variable in analysis.header.exposed:
        if _may_change_bound(variable, analysis):
            name = analysis.names.get(variable, variable.name)
            if not (analysis.is_only_passed(variable) and variable in analysis.names and analysis.callees):
                raise Refusal(f"its bounds use '{name}', which it changes", analysis.line_of(variable))
            passed.append(name)
    if len(analysis.header.written) > 1:
        raise Refusal("a function in its bounds changes something, and every thread would call it", analysis.loop.first)
    return passed


def _may_change_bound(variable: Variable, analysis: LoopAnalysis) -> bool:
    written = [section.path for section in analysis.body.written.get(variable, ())]
    if variable in analysis.header.written:
        written.append(())
    return any(paths_meet(read.path, path) for read in analysis.header.exposed[variable] for path in written)


def candidate_clauses(
    analysis: LoopAnalysis, counters: list[str], private: tuple[str, ...], independent: tuple[str, ...]
) -> dict[str, list[str]]:
    """The data-sharing clauses to try for each variable, in order.

    `counters` are those of the loops being shared out. `private` and `independent` are the names in the loop's hints.
    """
    inner_counters = {do.variable for do, _ in analysis.statements if isinstance(do, s.Do) and do.kind == "do"}
    found = {}
    for variable, name in analysis.names.items():
        if name in counters or name in inner_counters:
            found[name] = _for_a_counter(variable, analysis, is_shared_out=name in counters)
        elif variable not in analysis.body.written:
            continue
        elif matches(base_names(independent), [name]):
            found[name] = [SHARED]
        else:
            found[name] = _for_written_data(variable, analysis, is_hinted_private=matches(private, [name]))
    return dict(sorted(found.items()))


def _for_a_counter(variable: Variable, analysis: LoopAnalysis, is_shared_out: bool) -> list[str]:
    if variable.seen and (why := why_not_private(variable, analysis)):
        name = analysis.names[variable]
        raise Refusal(f"the counter '{name}' cannot be private: {why}", analysis.line_of(variable))
    if not is_shared_out:
        return _privatising_clauses(variable, analysis)
    return [PRIVATE, LASTPRIVATE] if _is_own(variable, analysis) else [LASTPRIVATE, PRIVATE]


def _privatising_clauses(variable: Variable, analysis: LoopAnalysis) -> list[str]:
    if _is_own(variable, analysis):
        return [PRIVATE, FIRSTPRIVATE, FIRST_AND_LASTPRIVATE]
    return [FIRST_AND_LASTPRIVATE, PRIVATE]


def _is_own(variable: Variable, analysis: LoopAnalysis) -> bool:
    """Whether no other routine can need the variable's value, so that the verifier can tell if it is needed later."""
    is_local = variable.kind in ("local", "saved") and variable.scope.unit is analysis.scope.unit
    return is_local or is_scratch(variable, analysis.scope)


def _for_written_data(variable: Variable, analysis: LoopAnalysis, is_hinted_private: bool) -> list[str]:
    status_changes = _status_changes(variable, analysis)
    if why_not_private(variable, analysis) or (variable.has("pointer") and ASSOCIATION not in status_changes):
        return [SHARED]
    privatising = [PRIVATE] if BOUNDS in status_changes else _privatising_clauses(variable, analysis)
    if is_hinted_private:
        return sorted(privatising, key=lambda clause: clause != PRIVATE)
    sections = analysis.body.written[variable]
    moves = not status_changes and any(map(analysis.moves, sections))
    if operator := _reduction_operator(variable, analysis):
        if not _is_small(variable):
            return [SHARED]
        return [SHARED, operator] if moves else [operator]
    if moves:
        return [SHARED] if all(map(analysis.both_ends_vary, sections)) else [SHARED, *privatising]
    if variable in analysis.body.certain:
        return privatising
    # If the write is conditional, as under `if (i == n)`, only one iteration may make it, so try shared too.
    return [*privatising, SHARED]


def _status_changes(variable: Variable, analysis: LoopAnalysis) -> set[str]:
    """What the loop changes of a variable besides its value, such as its BOUNDS or its ASSOCIATION."""
    changes = {part for section, part in analysis.accesses.parts if section.variable is variable and not section.path}
    if variable.has("allocatable") and variable.symbol.shape and _may_be_reallocated(variable, analysis):
        changes.add(BOUNDS)
    return changes


def _may_be_reallocated(variable: Variable, analysis: LoopAnalysis) -> bool:
    whole = named(analysis.names[variable])
    operands = (operand for statement, scope in analysis.statements for operand in operands_of(statement, scope))
    return any(operand.may_reallocate and operand.expr == whole for operand in operands)


def _is_small(variable: Variable) -> bool:
    if not variable.symbol.shape:
        return True
    count = element_count(variable.symbol, variable.scope)
    if not count:
        return False
    return count <= MAX_REDUCED_ELEMENTS


def _reduction_operator(variable: Variable, analysis: LoopAnalysis) -> str:
    """The reduction operator, if a reduction is all that the loop does with the variable. Otherwise empty."""
    type_name, _ = type_of_symbol(variable.symbol, variable.scope)
    if type_name not in ("integer", "real", "complex", "logical"):
        return ""
    name = analysis.names[variable]
    updates: dict[s.Assign, str] = {}
    reads = 0
    naming = analysis.statements_naming.get(name, [])
    for statement in dict.fromkeys(naming):
        if isinstance(statement, s.If) and (extreme := conditional_extreme(statement)):
            assignment, operator = extreme
            if assignment.target.name == name:
                updates[assignment] = operator
                reads += 1
        elif isinstance(statement, s.Assign) and statement.target.name == name and statement not in updates:
            if operator := _flag_operator(statement):
                updates[statement] = operator
            else:
                updates[statement] = accumulation(statement)
                reads += 1
    operators = set(updates.values())
    if len(operators) != 1 or len(naming) != len(updates) + reads:
        return ""
    (operator,) = operators
    # A clause can name only the intrinsic, and the routine may have a variable called `max`.
    return operator if not operator.isalpha() or means_intrinsic(operator, analysis.scope) else ""


def _flag_operator(assignment: s.Assign) -> str:
    if isinstance(assignment.value, Literal) and assignment.target.bare:
        return _FLAG_OPERATORS.get(assignment.value.text, "")
    return ""


def is_inexact(operator: str, variable: Variable) -> bool:
    """Whether the result of a reduction depends on the order of its terms."""
    return operator in ("+", "*") and variable.symbol.type != "integer"
