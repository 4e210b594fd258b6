"""Lowers the clauses that hold expressions or move data."""

import re

from psybuild.fortran.expressions import Part, Ref
from psybuild.fortran.lexing.directives import Clause, Directive
from psybuild.fortran.lexing.text import words
from psybuild.fortran.parsing.expression_parser import parse_expression, parse_reference
from psybuild.verify.model.calls.evaluate import evaluate
from psybuild.verify.model.directives.sharing import MAPPING
from psybuild.verify.model.graph import Region
from psybuild.verify.model.state import views
from psybuild.verify.model.state.accesses import record_access
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.symbolic.terms import Term

_VALUED = words("""
    async wait if final priority safelen simdlen filter num_threads num_teams thread_limit num_gangs num_workers
    vector_length grainsize num_tasks device_num
""")
# What each kind of transfer does, as (side, write), on entering its construct and on leaving it.
_TO = (("host", False), ("device", True))
_FROM = (("device", False), ("host", True))
_FREE = (("device", True),)
_MOVES = {"copy": (_TO, _FROM + _FREE), "copyin": (_TO, _FREE), "copyout": ((), _FROM + _FREE), "create": ((), _FREE)}
_MOVES |= {"delete": ((), _FREE), "host": (_FROM, ()), "self": (_FROM, ()), "device": (_TO, ())}
_MAP_TYPES = {"tofrom": "copy", "to": "copyin", "from": "copyout", "alloc": "create", "release": "delete"}


def value(builder: Builder, text: str) -> Term:
    return evaluate(builder, parse_expression(text))


def evaluate_clauses(builder: Builder, region: Region) -> None:
    directive = region.directive
    for clause in directive.clauses:
        is_device = clause.name == "device" and directive.api == "omp"
        if clause.name in _VALUED or is_device or (not clause.name and directive.has("wait")):
            region.values[clause] = [value(builder, item) for item in clause.items]
        elif clause.name in ("schedule", "dist_schedule"):
            region.values[clause] = [value(builder, item) for item in clause.items[1:]]
        elif clause.name == "depend" and clause.modifier.isalpha() and clause.modifier != "sink":
            for ref in map(parse_reference, clause.items):
                if view := views.designate(builder, ref):
                    region.depends.append((clause.modifier, views.access(builder, view, ref, False)))


def transfer(builder: Builder, region: Region, entering: bool) -> None:
    """Record the accesses with which data clauses copy and free data, on entering or on leaving the construct."""
    directive = region.directive
    if directive.has("enter data", "target enter data") and not entering:
        return
    for clause in directive.clauses:
        for ref in _transferred(clause) if _move(directive, clause) in _MOVES else ():
            view = views.designate(builder, ref)
            if view is None or (_resident(builder, region, ref.name) and not directive.has("update", "target update")):
                continue
            for side, write in _MOVES[_move(directive, clause)][not entering]:
                access = (
                    views.access(builder, view, ref, write)
                    if side == "device"
                    else record_access(builder, view, ref, write)
                )
                access.side = side
                access.defines = False
                if side == "device":
                    builder.pending.append(access)


def _move(directive: Directive, clause: Clause) -> str:
    if directive.api == "acc":
        name = re.sub("^p(?=c)|^present_or_", "", clause.name)
        return name if directive.has("update") or name not in ("self", "device") else ""
    if clause.name == "map":
        return _MAP_TYPES.get(clause.map_type, clause.map_type)
    return {"to": "device", "from": "host"}.get(clause.name, "") if directive.has("target update") else ""


def _transferred(clause: Clause) -> list[Ref]:
    return [parse_reference(item) if item[:1] != "/" else Ref((Part(item.strip("/")),)) for item in clause.items]


def _resident(builder: Builder, region: Region, name: str) -> bool:
    """Whether an enclosing construct has already put this variable on the device, so that it is not moved again."""
    outer = (item for other in builder.regions if other is not region for item in other.directive.items(*MAPPING))
    return any(re.split(r"[(%]", item)[0] == name for item in outer)
