"""Finds the loops that a directive shares out."""

from psybuild.errors import UsageError
from psybuild.fortran.lexing.directives import Directive
from psybuild.fortran.statements import Body, Construct, Do
from psybuild.verify.model.directives import clauses
from psybuild.verify.model.state.builder import Builder


def shared_nest(builder: Builder, construct: Construct) -> list[Do]:
    """The loops whose iterations the directive declares independent."""
    directive = construct.directive
    body = construct.body
    if not (directive.takes_loop or directive.has("concurrent")):
        return []
    if directive.api == "acc" and not _is_independent(builder, directive):
        return []
    depth = max(1, len(directive.items("tile")))
    for item in directive.items("collapse"):
        count = clauses.value(builder, item)
        depth = count.constant if not count.terms else 0
    nest: list[Do] = []
    while (loop := _first_loop(body)) and (len(nest) < depth or not depth or (nest and loop.line == nest[-1].line)):
        nest.append(loop)
        body = loop.body
    if len(nest) < depth:
        raise UsageError(f"this directive covers {depth} loops, but only {len(nest)} follow it", line=construct.line)
    return nest


def _is_independent(builder: Builder, loop: Directive) -> bool:
    """Whether an OpenACC loop is independent on some device, by a clause or by default."""
    around = [region.directive for region in builder.regions]
    compute = [each for each in (*around, loop) if each.has("parallel", "kernels", "serial")]
    if compute and compute[-1].has("serial"):
        return False
    by_default = not (compute and compute[-1].has("kernels"))
    return any(not form.all("seq", "auto") and (by_default or form.all("independent")) for form in loop.by_device())


def _first_loop(body: Body) -> Do | None:
    for statement in body:
        if isinstance(statement, Do):
            return statement
        if isinstance(statement, Construct) and statement.directive.takes_loop:
            return _first_loop(statement.body)
    return None
