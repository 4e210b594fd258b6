"""Data-sharing attributes: which variables a construct copies, by its clauses or by the rules of its standard."""

import re

from psybuild.fortran.statements import Action, Construct, Do, walk
from psybuild.program.effects import effects_of
from psybuild.program.names import Variable
from psybuild.verify.model.builder import Builder
from psybuild.verify.model.graph import Region

_PRIVATISING = ("private", "firstprivate", "lastprivate", "reduction", "in_reduction", "linear")
MAPPING: tuple[str, ...] = (
    "map",
    "copy",
    "copyin",
    "copyout",
    "create",
    "present",
    "deviceptr",
    "no_create",
    "is_device_ptr",
)
MAPPING += ("pcopy", "pcopyin", "pcopyout", "pcreate", "present_or_copy", "present_or_copyin", "present_or_copyout")
IMPLICIT = "implicit"


def variables_in(b: Builder, items: list[str]) -> list[Variable]:
    scope, names = b.frame.scope, []
    for item in items:
        common = [
            name for name, symbol in scope.declarations.symbols.items() if item[:1] == "/" and item in symbol.common
        ]
        names += common or [re.split(r"[(%]", item)[0]]
    return [found for name in names if name and isinstance(found := scope.lookup(name), Variable)]


def privatised(b: Builder, construct: Construct, region: Region, loops: list[Do]) -> dict[Variable, dict[str, str]]:
    """For each copied variable, its clauses, each with its modifier."""
    directive, scope = construct.directive, b.frame.scope
    found: dict[Variable, dict[str, str]] = {}
    for clause in directive.all(*_PRIVATISING):
        for variable in variables_in(b, clause.items):
            found.setdefault(variable, {})[clause.name.removeprefix("in_")] = clause.modifier.split(",")[-1]
    listed = {*found, *variables_in(b, directive.items("shared", *MAPPING))}

    def imply(variables: list[Variable], *clauses: str) -> None:
        for variable in variables:
            if variable not in listed and not variable.threadprivate and not variable.has("parameter"):
                found.setdefault(variable, dict.fromkeys((*clauses, IMPLICIT), ""))

    starts_work = region.thread or directive.has("task", "taskloop", "target", "kernels", "serial")
    if starts_work or (directive.api == "acc" and loops):
        loops = [inner for inner in walk(construct.body) if isinstance(inner, Do) and inner.kind == "do"] + loops
    transfers = (inner for inner in walk(construct.body) if isinstance(inner, Action)) if starts_work else ()
    imply(variables_in(b, [name for each in transfers for name in each.counters]), "private")
    imply(variables_in(b, [loop.variable for loop in loops]), "lastprivate" if directive.has("simd") else "private")
    if not (starts_work or loops):
        return found
    default = directive.argument("default")
    if (
        directive.api == "omp"
        and default in (None, "shared", "none")
        and not directive.has("task", "taskloop", "target")
    ):
        return found
    effects = effects_of(construct.body, scope)
    # What only a callee names is out of the construct's reach.
    text = " ".join(line.text for line in scope.unit.lines if construct.line <= line.number <= construct.end_line)
    written = [variable for variable, _ in effects.writes if _declared_outside(b, variable) and variable.name in text]
    used = written + [v for v in effects.reads if _declared_outside(b, v) and v.name in text and v.symbol.type]
    if default in ("private", "firstprivate"):
        imply(used, default)
    elif directive.has("task", "taskloop") and not default:
        teams = [outer for outer in b.regions if outer.thread and not outer.orphaned]
        imply([v for v in used if _task_copies(b, v, teams[-1] if teams else None)], "firstprivate")
    elif directive.api == "acc" and (loops or starts_work):
        resident = [item for outer in b.regions for item in outer.directive.items("reduction", *MAPPING)]
        scalars = [v for v in written if v.scalar and v not in variables_in(b, resident)]
        in_kernels = any(outer.directive.has("kernels") for outer in (*b.regions, region))
        if region.loops or directive.has("loop") or not in_kernels:
            imply(scalars, "firstprivate", *(["lastprivate"] if in_kernels else []))
    elif directive.leaves == ("target",) and "tofrom" not in (directive.argument("defaultmap") or ""):
        imply([v for v in written if v.scalar and not v.has("allocatable", "pointer")], "firstprivate")
    return found


def _declared_outside(b: Builder, variable: Variable) -> bool:
    return b.frame.scope.lookup(variable.name) is variable


def _task_copies(b: Builder, declared: Variable, team: Region | None) -> bool:
    """A task shares what its whole team shares, and copies the rest."""
    variable = b.view(declared).variable
    if team is None or (b.frame.caller and not declared.static and b.frame.regions == b.regions):
        return not declared.static
    return team in variable.regions
