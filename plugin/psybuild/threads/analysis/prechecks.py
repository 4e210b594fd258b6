"""Quick checks for obvious dependences. Refusing such a loop at once saves the verifier a walk over its routine."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.fortran.printer import show
from psybuild.hints.values import matches
from psybuild.program.arrays.sections import Section, contains
from psybuild.program.dataflow.accesses import side_effects_of
from psybuild.program.dataflow.error_stops import fails
from psybuild.program.integers.linear import Linear
from psybuild.program.scopes.constants import constant_condition
from psybuild.program.scopes.names import Scope, Variable
from psybuild.threads.analysis.loop import LoopAnalysis, analysis_of
from psybuild.threads.analysis.sharing import PRIVATISING, SHARED
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


def check_no_ordered_effects(loop: Loop) -> None:
    """Refuses a loop that does I/O itself. This comes before its callees' summaries, which may span the whole model."""
    if action := _input_or_output(s.nested(loop.statement), loop.scope):
        direction = "input" if action.keyword == "read" else "output"
        raise Refusal(f"it does {direction}, which must keep its order", action.line)


def _input_or_output(body: s.Body, scope: Scope) -> s.Action | None:
    for statement in body:
        if isinstance(statement, s.Action) and side_effects_of(statement, scope).ordered:
            return statement
        inner = scope.block(statement) if isinstance(statement, s.Block) else scope
        for part in s.bodies(statement):
            found = _input_or_output(part, inner)
            if found and not (isinstance(statement, s.If) and _may_be_harmless(statement, part, scope)):
                return found
    return None


def _may_be_harmless(test: s.If, branch: s.Body, scope: Scope) -> bool:
    """Whether a branch may never run, or runs only on the way to an error stop."""
    return constant_condition(test.condition, scope) is not None or fails(branch, scope)


def check_side_effects(analysis: LoopAnalysis, has_safe_codeblocks: bool, promised_pure: tuple[str, ...]) -> None:
    """Refuses a loop whose callees do something that must keep its order, or have directives of their own."""
    if ordered := analysis.side_effects.ordered:
        description, line = ordered
        action = description.removeprefix(f"'{analysis.loop.routine.unit.name}' ")
        if not (has_safe_codeblocks and action.startswith("does")):
            what = description if action == description else f"it {action}"
            raise Refusal(f"{what}, which must keep its order", line)
    for callee, line in analysis.callees:
        if matches(promised_pure, [callee.name]):
            continue
        for specific in callee.specifics:
            if not specific.unit.interface_only and specific.program.summary(specific).directives:
                raise Refusal(f"'{callee.name}' has directives, locks or messages of its own", line)


def check_recurrences(analysis: LoopAnalysis, candidates: dict[str, list[str]]) -> None:
    """Refuses a loop with an obvious loop-carried dependence on one of the variables that have `candidates`."""
    for variable, name in analysis.names.items():
        is_surely_written = variable in analysis.body.written and analysis.accesses.writers.get(variable)
        if name not in candidates or not is_surely_written:
            continue
        reads = [section for section in analysis.body.exposed.get(variable, ()) if section.exact]
        if candidates[name][0] in PRIVATISING:
            _check_not_carried(variable, reads, analysis)
        elif candidates[name] == [SHARED]:
            writes = analysis.body.certain.get(variable, ())
            if any(_is_neighbour(write, read, analysis) for write in writes for read in reads):
                _refuse_if_evident(name, analysis)


def _check_not_carried(variable: Variable, reads: list[Section], analysis: LoopAnalysis) -> None:
    name = analysis.names[variable]
    if variable.scalar and not reads and _is_stepped_inside(name, analysis):
        reads = list(analysis.body.exposed.get(variable, ()))
    is_rewritten = any(contains(write, read) for write in analysis.body.written[variable] for read in reads)
    if is_rewritten and (variable.scalar or _is_read_first(name, analysis)):
        line = analysis.line_of(variable)
        raise Refusal(f"'{name}' takes its value from an earlier iteration", line, "carried-private")


def _is_stepped_inside(name: str, analysis: LoopAnalysis) -> bool:
    """Whether a scalar is first named in `n = n + 1` or the like, under just loops that every iteration runs alike."""
    first = next(iter(analysis.statements_naming.get(name, ())), None)
    if not (isinstance(first, s.Assign) and first.target.name == name and _is_read_first(name, analysis)):
        return False
    home = next((each for each in analysis.loop.walk() if first in s.nested(each.statement)), None)
    if home is None or any(isinstance(x, s.Jump) for x, _ in analysis.statements):
        return False
    between = [*home.around[len(analysis.loop.around) + 1 :], home.statement]
    changing = {each.name for each in analysis.body.written} | {analysis.loop.variable}
    for x in between:
        if not (isinstance(x, s.Do) and x.variable):
            return False
        if any(ref.name in changing for ref in references(*s.expressions(x))):
            return False
    loops = (each for each in analysis.loop.walk() if each.statement in between)
    counts = (analysis_of(each, analysis.scope.program).trips for each in loops)
    return all(trips is None or trips.terms or trips.constant > 0 for trips in counts)


def _is_read_first(name: str, analysis: LoopAnalysis) -> bool:
    """Whether the first statement to name the variable reads it, with no call before that could have set it."""
    first = next(iter(analysis.statements_naming.get(name, ())), None)
    if not isinstance(first, s.Assign) or all(ref.name != name for ref in references(first.value)):
        return False
    return all(line >= first.line for _, line in analysis.callees)


def _is_neighbour(write: Section, read: Section, analysis: LoopAnalysis) -> bool:
    """Whether the read is of an element that the next or the previous iteration writes."""
    if write.path != read.path or len(write.flat) != len(read.flat):
        return False
    differing = [(ours, theirs) for ours, theirs in zip(write.flat, read.flat, strict=True) if ours != theirs]
    if len(differing) != 1:
        return False
    written_span, (low, high) = differing[0]
    other_ends = [end for span in write.flat if span != written_span for end in span]
    if any(analysis.sweep.factor(end) != 0 for end in other_ends):
        return False
    first, last = written_span
    stride = analysis.sweep.factor(first) * analysis.sweep.step
    if not (stride and first and low and high and first == last):
        return False
    return any(_between(low, first.plus(shift), high) for shift in (stride, -stride))


def _between(low: Linear, value: Linear, high: Linear) -> bool:
    gaps = value.above(low), high.above(value)
    return all(gap is not None and gap >= 0 for gap in gaps)


def _refuse_if_evident(name: str, analysis: LoopAnalysis) -> None:
    """Refuses the loop if a read and a write in its own statements show the race. Callees are left to the verifier."""
    writes = [assignment for assignment in analysis.assignments if assignment.target.name == name]
    targets = {write.target for write in writes}
    reads = (ref for ref, _, _ in analysis.references if ref.name == name and _is_beside(ref, targets, analysis))
    if read := next(reads, None):
        clash = f"{show(writes[0].target)} is written in one iteration while {show(read)} is read in another"
        raise Refusal(f"race on '{name}': {clash}", writes[0].line, "carried-dependence")


def _is_beside(read: Ref, targets: set[Ref], analysis: LoopAnalysis) -> bool:
    """Whether the read differs from the only target in just one subscript, which uses the loop's counter."""
    if len(targets) != 1:
        return False
    (target,) = targets
    if [part.name for part in read.parts] != [part.name for part in target.parts] or len(read.args) != len(target.args):
        return False
    differing = [ours for ours, theirs in zip(read.args, target.args, strict=True) if ours != theirs]
    return len(differing) == 1 and any(ref.name == analysis.loop.variable for ref in references(differing[0]))
