"""Quick checks for obvious dependences. Refusing such a loop at once saves the verifier a walk over its routine."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, references
from psybuild.fortran.printer import show
from psybuild.program.accesses import side_effects_of
from psybuild.program.constants import constant_condition
from psybuild.program.error_stops import fails
from psybuild.program.linear import Linear
from psybuild.program.names import Scope
from psybuild.program.sections import Section, contains
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.threads.analysis.sharing import COPIES, SHARED, line_of
from psybuild.transform.refusal import Refusal
from psybuild.transform.routines import Loop


def check_no_ordered_effects(loop: Loop) -> None:
    """Refuses a loop that does I/O itself. This comes before its callees' summaries, which may span the whole model."""
    if action := _input_or_output(s.nested(loop.statement), loop.scope):
        raise Refusal(
            f"it does {'input' if action.keyword == 'read' else 'output'}, which must keep its order", action.line
        )


def _input_or_output(body: s.Body, scope: Scope) -> s.Action | None:
    for x in body:
        if isinstance(x, s.Action) and side_effects_of(x, scope).ordered:
            return x
        inner = scope.block(x) if isinstance(x, s.Block) else scope
        for part in (x.then, x.otherwise) if isinstance(x, s.If) else (s.nested(x),):
            found = _input_or_output(part, inner)
            if found and not (
                isinstance(x, s.If) and (constant_condition(x.condition, scope) is not None or fails(part, scope))
            ):
                return found
    return None


def check_recurrences(analysis: LoopAnalysis, ways: dict[str, list[str]]) -> None:
    """Refuses a loop with an obvious loop-carried dependence. `ways` leaves out the names that hints vouch for."""
    body = analysis.body
    for variable, name in analysis.names.items():
        surely_read = [each for each in body.exposed.get(variable, ()) if each.exact]
        if (
            name not in ways
            or variable not in body.written
            or not surely_read
            or not analysis.accesses.writers.get(variable)
        ):
            continue
        rewritten = any(contains(w, read) for w in body.written[variable] for read in surely_read)
        if ways[name][0] in COPIES and rewritten and (variable.scalar or _is_read_first(name, analysis)):
            line = line_of(variable, analysis)
            raise Refusal(f"'{name}' takes its value from an earlier iteration", line, "carried-private")
        if ways[name] == [SHARED] and any(
            _follows(w, read, analysis) for w in body.certain.get(variable, ()) for read in surely_read
        ):
            _explain(name, analysis)


def _is_read_first(name: str, analysis: LoopAnalysis) -> bool:
    """Whether the first statement to name the variable reads it, with no call before that could have set it."""
    first = next((x for ref, x, _ in analysis.references if ref.name == name), None)
    reads = isinstance(first, s.Assign) and any(ref.name == name for ref in references(first.value))
    return bool(first and reads and all(line >= first.line for _, line in analysis.callees))


def _follows(write: Section, read: Section, analysis: LoopAnalysis) -> bool:
    """Whether the read is of an element that the next or the previous iteration writes."""
    if write.path != read.path or len(write.flat) != len(read.flat):
        return False
    differing = [(ours, theirs) for ours, theirs in zip(write.flat, read.flat, strict=True) if ours != theirs]
    if len(differing) != 1 or not all(
        analysis.sweep.factor(end) == 0 for span in write.flat if span != differing[0][0] for end in span
    ):
        return False
    (first, last), (low, high) = differing[0]
    stride = analysis.sweep.factor(first) * analysis.sweep.step
    if not (stride and first and low and high and first == last):
        return False
    return any(_between(low, first.plus(shift), high) for shift in (stride, -stride))


def _between(low: Linear, value: Linear, high: Linear) -> bool:
    gaps = value.above(low), high.above(value)
    return all(gap is not None and gap >= 0 for gap in gaps)


def _explain(name: str, analysis: LoopAnalysis) -> None:
    """Refuses the loop if a read and a write in its own statements show the race. Callees are left to the verifier."""
    writes = [x for x, _ in analysis.statements if isinstance(x, s.Assign) and x.target.name == name]
    targets = {x.target for x in writes}
    reads = (ref for ref, _, _ in analysis.references if ref.name == name and _is_beside(ref, targets, analysis))
    if read := next(reads, None):
        clash = f"{show(writes[0].target)} is written in one iteration while {show(read)} is read in another"
        raise Refusal(f"race on '{name}': {clash}", writes[0].line, "carried-dependence")


def _is_beside(read: Ref, targets: set[Ref], analysis: LoopAnalysis) -> bool:
    """Whether the read differs from the only target in just one subscript, which uses the loop's counter."""
    target = next(iter(targets)) if len(targets) == 1 else read
    if [part.name for part in read.parts] != [part.name for part in target.parts] or len(read.args) != len(target.args):
        return False
    differing = [ours for ours, theirs in zip(read.args, target.args, strict=True) if ours != theirs]
    return len(differing) == 1 and any(ref.name == analysis.loop.variable for ref in references(differing[0]))
