"""The routine that a call runs, if its statements can be copied into another."""

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import references
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.program.scopes.formulas import own_statement_functions
from psybuild.program.scopes.names import Scope
from psybuild.transform.inline.call_sites import CallSite
from psybuild.transform.refusal import Refusal


def callee_at(site: CallSite) -> Scope:
    name = site.callee.name
    specifics = site.callee.specifics
    if site.callee.abstract and (specifics or site.scope.is_dummy(name)):
        raise Refusal(f"only the run knows which procedure '{name}' is")
    if len(specifics) > 1:
        raise Refusal(f"the types of the arguments do not show which procedure '{name}' is")
    if not specifics or specifics[0].unit.interface_only:
        raise Refusal(f"the source of '{name}' is not in the build")
    callee = specifics[0]
    program = site.scope.program
    program.others.depend_on_text(program.file_of(callee.unit))
    if _is_recursive(callee, site):
        raise Refusal(f"'{callee.unit.name}' is recursive")
    if obstacle := _obstacle_in_declarations(callee) or _obstacle_in_statements(callee):
        raise Refusal(f"'{callee.unit.name}' has {obstacle}")
    return callee


def _is_recursive(callee: Scope, site: CallSite) -> bool:
    unit = callee.unit
    if unit is site.routine.unit or callee.program.summary(callee).recursive:
        return True
    mentioned = (ref.name for x in s.walk(unit.body) for ref in references(*s.expressions(x)))
    return unit.name != unit.result and unit.name in mentioned


def _obstacle_in_declarations(callee: Scope) -> str:
    unit = callee.unit
    if unit.entries:
        return "an 'entry'"
    if "*" in unit.arguments:
        return "an alternate return"
    if unit.kind == "procedure":
        return "its arguments declared in a separate interface"
    if callee.declarations.incomplete:
        return "an included file that cannot be seen"
    if unit.pragmas or any(line.directive or line.conditional for line in (*unit.specification, *unit.lines)):
        return "directives of its own"
    if own_statement_functions(callee):
        return "a statement function"
    for name, symbol in callee.declarations.symbols.items():
        if marks := symbol.attributes & {"volatile", "asynchronous", "codimension", "cray"}:
            return f"'{name}', which is '{min(marks)}'"
    return ""


def _obstacle_in_statements(callee: Scope) -> str:
    for line in callee.unit.lines:
        kind = kind_of(line.text)
        if kind == "block":
            return "a 'block' or a 'critical' construct"
        if kind == "select" and not line.text.startswith("selectcase"):
            return "a 'select type' or a 'select rank'"
    for x in s.walk(callee.unit.body):
        if isinstance(x, s.Action) and x.keyword == s.UNMODELLED:
            return "a statement whose effect is not known"
        if isinstance(x, s.Call) and x.callee.name == "invoke":
            return "an 'invoke', which PSyclone replaces"
    return ""
