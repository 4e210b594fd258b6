"""A construct's private copies: how they are initialised on entry, and what is written back at its end."""

from dataclasses import replace

from psybuild.fortran.expressions import named
from psybuild.fortran.lexing.text import split
from psybuild.program.scopes.names import Variable
from psybuild.program.summary import BOUNDS
from psybuild.verify.model.directives import clauses
from psybuild.verify.model.directives.sharing import IMPLICIT
from psybuild.verify.model.graph import Copy, Lock, Region
from psybuild.verify.model.state.accesses import record_access
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.terms import Term


def make_copies(builder: Builder, region: Region, wanted: dict[Variable, dict[str, str]]) -> dict[Variable, View]:
    copies = {}
    for declared, how in wanted.items():
        source = builder.view(declared)
        original = source.variable
        variable = builder.instance(original if source == View(original) else declared, (*builder.regions, region))
        variable.symbol = replace(variable.symbol, attributes=variable.symbol.attributes - {"intent(in)"})
        copy = Copy(original, variable, set(how) - {IMPLICIT}, how.get("reduction", ""), IMPLICIT in how)
        region.copies.append(copy)
        copies[declared] = View(variable)
        builder.path.values[variable, BOUNDS] = builder.value(original, BOUNDS)
        if "linear" in copy.clauses and all(loop.variable != declared.name for loop in region.nest):
            step = _linear_step(builder, region, declared.name)
            builder.linear[variable] = builder.value(original), step
        if copy.clauses & {"firstprivate", "linear"}:
            record_access(builder, source, named(declared.name), False).copy = copy
            if source == View(original):
                _inherit_values(builder, copy)
            if original in builder.path.targets:
                builder.path.targets[variable] = builder.path.targets[original]
    return copies


def _linear_step(builder: Builder, region: Region, name: str) -> Term:
    clause = next((linear for linear in region.directive.all("linear") if name in linear.items), None)
    if not (clause and clause.modifier):
        return Term(1)
    return clauses.value(builder, split(clause.argument, ":")[1])


def _inherit_values(builder: Builder, copy: Copy) -> None:
    """Start a copy with all that is known of its original."""
    for (variable, part), value in list(builder.path.values.items()):
        if variable is copy.original:
            builder.path.values[copy.variable, part] = value
    builder.path.values[copy.variable, ""] = builder.value(copy.original)


def copy_out(builder: Builder, region: Region) -> None:
    for copy in region.copies:
        view = View(copy.original)
        name = named(copy.original.name)
        if "reduction" in copy.clauses:
            for write in (False, True):
                access = record_access(builder, view, name, write)
                access.copy = copy
                access.update = "+" if copy.operator == "-" else copy.operator
                # The threads of one team combine their partial results safely.
                access.lock = Lock(f"reduction {region.team.line}") if region.team and not region.thread else None
                access.lock = Lock("task reduction") if region.directive.all("in_reduction") else access.lock
        elif copy.clauses & {"lastprivate", "linear"}:
            # A `simd` loop's counter sets the private copy of a construct around it, whose value may then be lost.
            if copy.implicit and not (region.directive.has("simd") and copy.original.regions):
                builder.forget(copy.original)
            else:
                record_access(builder, view, name, True).copy = copy
