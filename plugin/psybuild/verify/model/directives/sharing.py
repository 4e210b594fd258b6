"""Data-sharing attributes: which variables a construct copies, by its clauses or by the rules of its standard."""

from collections.abc import Iterator

from psybuild.fortran.lexing.directives import Directive
from psybuild.fortran.statements import Action, Body, Construct, Do, nested, walk
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.scopes.names import Variable
from psybuild.verify.model.graph import Region
from psybuild.verify.model.state.builder import Builder

_PRIVATISING = ("private", "firstprivate", "lastprivate", "reduction", "in_reduction", "linear")
MAPPING: tuple[str, ...] = ("map", "copy", "copyin", "copyout", "create", "present", "deviceptr", "no_create")
MAPPING += ("is_device_ptr", "has_device_addr", "pcopy", "pcopyin", "pcopyout", "pcreate")
MAPPING += ("present_or_copy", "present_or_copyin", "present_or_copyout", "present_or_create")
IMPLICIT = "implicit"

Wanted = dict[Variable, dict[str, str]]  # for each copied variable, its clauses, each with its modifier


def variables_in(builder: Builder, items: list[str]) -> list[Variable]:
    scope = builder.frame.scope
    names = []
    for item in items:
        symbols = scope.declarations.symbols.values() if item[:1] == "/" else ()
        members = [symbol.name for symbol in symbols if item in symbol.common]
        names += members or [item.partition("(")[0].partition("%")[0]]
    return [found for name in names if name and isinstance(found := scope.lookup(name), Variable)]


def privatised(builder: Builder, construct: Construct, region: Region, loops: list[Do]) -> Wanted:
    directive = region.directive
    found: Wanted = {}
    for clause in directive.all(*_PRIVATISING):
        for variable in variables_in(builder, clause.items):
            found.setdefault(variable, {})[clause.name.removeprefix("in_")] = clause.modifier.split(",")[-1]
    if directive.has("concurrent"):
        builder.privatised.update(_written(builder, construct))  # any of them may be scratch
        return found
    listed = {*found, *variables_in(builder, directive.items("shared", *MAPPING))}

    def imply(variables: list[Variable], *clauses: str) -> None:
        for variable in variables:
            if variable not in listed and not variable.threadprivate and not variable.has("parameter"):
                found.setdefault(variable, dict.fromkeys((*clauses, IMPLICIT), ""))

    starts_work = region.thread or directive.has("task", "taskloop", "target", "kernels", "serial")
    if starts_work or (directive.api == "acc" and loops):
        loops = [*_counted_loops(directive, construct.body), *loops]
    if starts_work:
        transfers = (inner for inner in walk(construct.body) if isinstance(inner, Action))
        implied_do_counters = [name for transfer in transfers for name in transfer.counters]
        imply(variables_in(builder, implied_do_counters), "private")
    counters = variables_in(builder, [loop.variable for loop in loops if loop.kind == "do"])
    imply(counters, "lastprivate" if directive.has("simd") else "private")
    if starts_work or loops:
        variables, clauses = _copied_by_default(builder, construct, region)
        imply(variables, *clauses)
    return found


def _copied_by_default(
    builder: Builder, construct: Construct, region: Region
) -> tuple[list[Variable], tuple[str, ...]]:
    """The variables that a construct copies unless a clause names them, and as if by which clauses."""
    directive = region.directive
    default = directive.argument("default")
    if default in ("private", "firstprivate"):
        return _used(builder, construct), (default,)
    if directive.has("task", "taskloop") and not default:
        team = next((outer for outer in reversed(builder.regions) if outer.thread and not outer.orphaned), None)
        return [variable for variable in _used(builder, construct) if _task_copies(builder, variable, team)], (
            "firstprivate",
        )
    if directive.api == "acc":
        resident = [item for outer in builder.regions for item in outer.directive.items("reduction", *MAPPING)]
        written = _written(builder, construct)
        scalars = [
            variable for variable in written if variable.scalar and variable not in variables_in(builder, resident)
        ]
        if not any(outer.directive.has("kernels") for outer in (*builder.regions, region)):
            return scalars, ("firstprivate",)
        if directive.has("loop"):
            return scalars, ("firstprivate", "lastprivate")
    elif directive.leaves == ("target",):
        written = _written(builder, construct)
        return [variable for variable in written if _device_copies(directive, variable)], ("firstprivate",)
    return [], ()


def copied_to_device(builder: Builder, construct: Construct, inner: Wanted) -> Wanted:
    """What the `target` of a combined construct copies once, for all of its teams and threads to share."""
    directive = construct.directive
    if not directive.has("target") or len(directive.leaves) == 1:
        return {}
    listed = {*inner, *variables_in(builder, directive.items(*MAPPING))}
    copied = (v for v in _written(builder, construct) if v not in listed and _device_copies(directive, v))
    return {variable: {"firstprivate": "", IMPLICIT: ""} for variable in copied}


def _counted_loops(directive: Directive, body: Body) -> Iterator[Do]:
    """Yield the loops whose variable is private to the construct.

    In OpenMP that excludes a variable that an inner directive makes `lastprivate` or `linear`.
    """
    for statement in body:
        inside = nested(statement)
        if isinstance(statement, Do):
            yield statement
        elif isinstance(statement, Construct) and directive.api == statement.directive.api == "omp":
            kept = statement.directive.items("lastprivate", "linear")
            yield from (loop for loop in _counted_loops(directive, inside) if loop.variable not in kept)
            continue
        yield from _counted_loops(directive, inside)


def _is_named(builder: Builder, construct: Construct, variables: list[Variable]) -> list[Variable]:
    """Keep the variables that the construct's own text names. Data-sharing rules do not reach those of a callee."""
    scope = builder.frame.scope
    text = " ".join(line.text for line in scope.unit.lines if construct.line <= line.number <= construct.end_line)
    return [variable for variable in variables if variable.name in text and scope.lookup(variable.name) is variable]


def _written(builder: Builder, construct: Construct) -> list[Variable]:
    return _is_named(
        builder, construct, [variable for variable, _ in effects_of(construct.body, builder.frame.scope).writes]
    )


def _used(builder: Builder, construct: Construct) -> list[Variable]:
    read = [variable for variable in effects_of(construct.body, builder.frame.scope).reads if variable.symbol.type]
    return _written(builder, construct) + _is_named(builder, construct, read)


def _device_copies(directive: Directive, variable: Variable) -> bool:
    """Whether a variable that no clause names is firstprivate on a `target`, and not mapped."""
    scalar = variable.scalar and variable.symbol.type != "character"
    category = next((name for name in ("allocatable", "pointer") if variable.has(name)), "")
    category = category or ("scalar" if scalar else "aggregate")
    if variable.threadprivate or not variable.seen or _is_declared_target(variable):
        return False
    for clause in directive.all("defaultmap"):
        behaviour, _, of = clause.argument.partition(":")
        if of in ("", "all", category) and behaviour != "default":
            return behaviour == "firstprivate"
    return category == "scalar" and not variable.has("target")


def _is_declared_target(variable: Variable) -> bool:
    directives = (line.directive for line in variable.scope.unit.specification if line.directive)
    clauses = (clause for directive in directives if directive.has("declare target") for clause in directive.clauses)
    names = {item for clause in clauses for item in clause.items}
    return not names.isdisjoint((variable.name, variable.symbol.common))


def _task_copies(builder: Builder, declared: Variable, team: Region | None) -> bool:
    """Whether a variable is implicitly firstprivate in a task, as it is unless the whole team shares it."""
    variable = builder.view(declared).variable
    if team is None or (builder.frame.caller and not declared.static and builder.frame.regions == builder.regions):
        return not (declared.static and variable.static)
    return team in variable.regions
