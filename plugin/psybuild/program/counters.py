"""Recognising a host's or module's variable, such as `i`, that routines share but use only as a loop counter."""

import re

from psybuild.errors import UsageError
from psybuild.fortran.expressions import references
from psybuild.fortran.statements import Do, expressions, walk
from psybuild.fortran.text import Malformed
from psybuild.fortran.units import Unit
from psybuild.program.names import Scope, Variable


def only_counts(variable: Variable, user: Scope) -> bool:
    """Whether the variable appears only inside loops that it controls, so its value after a loop is never read."""
    owner, name = variable.scope, variable.name
    if owner.unit.top is not user.unit.top or variable.kind not in ("local", "saved", "module"):
        return False
    if not variable.scalar or owner.lookup(name) is not variable:  # a private copy is another variable
        return False
    if variable.symbol.common or variable.symbol.attributes - {"save", "private"} or owner.block_line:
        return False
    if not owner.unit.is_routine and (owner.exported(name) or owner.unit.kind != "module" or _has_submodules(owner)):
        return False
    if ("only counts", name) not in owner.known:
        users = (each for each in owner.unit.walk() if owner.program.scope(each).find(name) in (variable, None))
        owner.known["only counts", name] = all(_is_counter_in(each, name, each is owner.unit) for each in users)
    return bool(owner.known["only counts", name])


def _has_submodules(module: Scope) -> bool:
    return any("module" in each.prefix for each in module.unit.routines.values())


def _is_counter_in(unit: Unit, name: str, declares: bool) -> bool:
    word = re.compile(rf"(?i)(?<![a-z_$]){re.escape(name)}(?![\w$])")
    declarations = ("integer", "private", "save") if declares else ()
    if any(word.search(x.source.text) and not x.text.startswith(declarations) for x in unit.specification):
        return False
    try:
        loops = [x for x in walk(unit.body) if isinstance(x, Do) and (x.kind, x.variable) == ("do", name)]
    except (UsageError, Malformed):
        return False
    spans = [unit.spans[each] for each in loops if each in unit.spans]
    inside, headers = {at for span in spans for at in span[1:]}, {span.start for span in spans}
    outside = ((at, line) for at, line in enumerate(unit.lines) if at not in inside and not line.directive)
    if any(len(word.findall(line.source.text)) > (at in headers) for at, line in outside):
        return False
    # In fixed form the word search above can miss a name, so check the parsed statements too.
    counted = {x for loop in loops for x in walk(loop.body)}
    return all(ref.name != name for x in walk(unit.body) if x not in counted for ref in references(*expressions(x)))
