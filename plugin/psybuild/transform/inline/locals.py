"""Declares the callee's local variables in the caller."""

from psybuild.fortran import statements as s
from psybuild.fortran.lexing.text import split, unsqueeze
from psybuild.fortran.syntax import Syntax
from psybuild.program.scopes.names import Variable
from psybuild.program.summaries.statics import is_made_on_entry
from psybuild.toolchain.faults.threads import Fault, has_fault
from psybuild.transform.edit import Edit
from psybuild.transform.inline.arguments import Arguments
from psybuild.transform.inline.call_sites import CallSite
from psybuild.transform.inline.names import Names
from psybuild.transform.refusal import Refusal

_KEPT_ATTRIBUTES = ("allocatable", "pointer", "target", "contiguous")
_BLOCKS_SINCE = 2008


def declare_locals(site: CallSite, names: Names, arguments: Arguments, edit: Edit) -> list[str]:
    """Adds them to the caller's declarations, but for those that each call makes anew, which need a `block`.

    Returns the declarations for that block.
    """
    in_block = []
    for name, variable in list(names.locals.items()):
        symbol = variable.symbol
        callee = variable.scope
        if name == names.found.get(callee.unit.result) and (symbol.shape or is_made_on_entry(variable)):
            raise Refusal(f"the result of '{callee.unit.name}' is not a plain scalar")
        type_text = ", ".join([names.type_text(symbol, callee), *filter(variable.has, _KEPT_ATTRIBUTES)])
        if is_made_on_entry(variable):
            in_block.append(f"{type_text} :: {name}{_shape_on_entry(variable, site, arguments)}")
        else:
            edit.declare(site.routine, f"{type_text} :: {name}{names.shape_text(symbol, callee)}")
    if in_block:
        _check_block_is_allowed(site, edit)
    return in_block


def _shape_on_entry(variable: Variable, site: CallSite, arguments: Arguments) -> str:
    if not variable.symbol.shape:
        return ""
    shape = ",".join(_dimension_on_entry(each, arguments) for each in variable.symbol.shape)
    for name in Syntax(f"print *, ({shape})").names:
        used = site.scope.find(name)
        if isinstance(used, Variable) and used.has("optional", "intent(out)"):
            raise Refusal(f"the size of '{variable.name}' would depend on '{name}', which no declaration may use")
    return f"({shape})"


def _dimension_on_entry(dimension: str, arguments: Arguments) -> str:
    if dimension == ":":
        return dimension
    return ":".join(arguments.local_bound(unsqueeze(bound)) for bound in split(dimension, ":"))


def _check_block_is_allowed(site: CallSite, edit: Edit) -> None:
    compilation = edit.source.compilation
    needs = f"the locals of '{site.callee.name}' need a 'block'"
    if compilation.standard < _BLOCKS_SINCE:
        raise Refusal(f"{needs}, which the flags do not allow")
    if any(isinstance(x, s.Do) for x in site.around):
        if has_fault(compilation.family, Fault.BLOCK_IN_REGION):
            raise Refusal(f"{needs}, and {Fault.BLOCK_IN_REGION.value}")
        if compilation.stack_arrays:
            raise Refusal(f"{needs}, whose arrays a thread's stack might not hold")
