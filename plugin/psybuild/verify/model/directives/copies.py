"""A construct's private copies: how they are initialised on entry, and what is written back at its end."""

from dataclasses import replace

from psybuild.fortran.expressions import named
from psybuild.fortran.text import split
from psybuild.program.names import Variable
from psybuild.program.summary import BOUNDS
from psybuild.verify.model.directives import clauses
from psybuild.verify.model.directives.sharing import IMPLICIT
from psybuild.verify.model.graph import Copy, Lock, Region
from psybuild.verify.model.state.accesses import touch
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.terms import Term


def make_copies(b: Builder, region: Region, wanted: dict[Variable, dict[str, str]]) -> dict[Variable, View]:
    copies = {}
    for declared, how in wanted.items():
        source = b.view(declared)
        original = source.variable
        variable = b.instance(original if source == View(original) else declared, (*b.regions, region))
        variable.symbol = replace(variable.symbol, attributes=variable.symbol.attributes - {"intent(in)"})
        copy = Copy(original, variable, set(how) - {IMPLICIT}, how.get("reduction", ""), IMPLICIT in how)
        region.copies.append(copy)
        copies[declared] = View(variable)
        b.path.values[variable, BOUNDS] = b.value(original, BOUNDS)
        if "linear" in copy.clauses and all(loop.variable != declared.name for loop in region.nest):
            clause = next((each for each in region.directive.all("linear") if declared.name in each.items), None)
            step = clauses.value(b, split(clause.argument, ":")[1]) if clause and clause.modifier else Term(1)
            b.linear[variable] = b.value(original), step
        if copy.clauses & {"firstprivate", "linear"}:
            touch(b, source, named(declared.name), False).copy = copy
            if source == View(original):
                b.path.values.update({(variable, part): v for (of, part), v in b.path.values.items() if of is original})
                b.path.values[variable, ""] = b.value(original)
            if original in b.path.targets:
                b.path.targets[variable] = b.path.targets[original]
    return copies


def copy_out(b: Builder, region: Region) -> None:
    for copy in region.copies:
        view = View(copy.original)
        name = named(copy.original.name)
        if "reduction" in copy.clauses:
            for write in (False, True):
                access = touch(b, view, name, write)
                access.copy = copy
                access.update = "+" if copy.operator == "-" else copy.operator
                # The threads of one team combine their partial results safely.
                access.lock = Lock(f"reduction {region.team.line}") if region.team and not region.thread else None
                access.lock = Lock("task reduction") if region.directive.all("in_reduction") else access.lock
        elif copy.clauses & {"lastprivate", "linear"}:
            # A `simd` loop's counter sets the private copy of a construct around it, whose value may then be lost.
            if copy.implicit and not (region.directive.has("simd") and copy.original.regions):
                b.forget(copy.original)
            else:
                touch(b, view, name, True).copy = copy
