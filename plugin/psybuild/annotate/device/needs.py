"""The data that a kernel needs, and the associate names through which it must use them.

A kernel sees only plain arrays and values. Each component gets an associate name, so that no structure goes to the
device, and no host address is dereferenced there.
"""

import re
from dataclasses import dataclass, field

from psybuild.annotate.device import fitness
from psybuild.annotate.device.spelling import Tests, tests_for
from psybuild.annotate.ledger import Refusal
from psybuild.annotate.study import Study
from psybuild.annotate.writing import Unwritable, bracketed, spelt
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Part, Ref, children, references
from psybuild.program.callees import callee_of
from psybuild.program.data import ARRAY, STRUCTURE, Datum, Located, has_no_known_end, is_plain, locate, may_have_gaps
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.names import Scope, Variable


@dataclass
class Array:
    designator: Ref  # of the whole array
    located: Located
    written: bool
    refs: list[tuple[Ref, Scope]] = field(default_factory=list)


@dataclass
class Needs:
    arrays: dict[str, Array] = field(default_factory=dict)  # by their text in the source
    values: dict[str, Ref] = field(default_factory=dict)  # scalars that need an associate name, likewise
    structures: set[str] = field(default_factory=set)  # structures of scalars alone, which it reads
    scalars: dict[str, str] = field(default_factory=dict)  # the other static scalars: names by identity
    tests: Tests = field(default_factory=Tests)  # unless they hold, the loop runs on the host
    gapped: dict[str, Datum] = field(default_factory=dict)  # arrays that may not be contiguous

    @property
    def renamed(self) -> dict[str, Ref]:
        return {text: each.designator for text, each in self.arrays.items() if each.designator.parts[1:]} | self.values


def needs_of(study: Study, own: set[str]) -> Needs:
    """The data that a kernel needs, or raises Refusal. `own` names the variables that are private or reduced."""
    loop, found = study.loop, Needs()
    header = [(ref, loop.statement, study.scope) for ref in references(*s.expressions(loop.statement))]
    changing = {name for variable, name in study.names.items() if variable in study.body.written} | own
    for ref, x, scope in (*header, *study.references):
        variable = scope.variable(ref.name)
        if variable is None or callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee):
            continue
        if variable.has("parameter") or (variable is not study.scope.find(ref.name) and variable not in study.names):
            continue
        fitness.check_variable(variable, x.line)
        if ref.name not in own:
            _add(found, ref, variable, scope, study, changing, x.line)
    private = [variable for variable, name in study.names.items() if name in own]
    if common := next((each for each in private if each.symbol.common), None):
        raise Refusal(f"each of a device's threads would need its own '{common.name}', which is in a common block")
    if sum(fitness.own_bytes(each, 0) for each in private) > fitness.OWN_BYTES:
        raise Refusal("its scratch arrays are too large for each of a device's threads to have")
    return found


def _add(found: Needs, ref: Ref, variable: Variable, scope: Scope, study: Study, changing: set[str], line: int) -> None:
    located, name = locate(ref, scope), ref.name
    if located is None and type_of(Ref((Part(name),)), scope).rank != 0:
        raise Refusal(f"'{name}' stands for an array expression", line)
    if located and located.kind == ARRAY:
        return _add_array(found, ref, located, scope, study, changing, line)
    along = declarations_along(ref, variable)
    if len(along) < len(ref.parts) or type_of(ref, scope).rank != 0 or not is_plain(along[-1], arrays=False):
        raise Refusal(f"'{_text(ref, line)}' would need a deep copy to the device", line)
    if _is_written(ref, variable, study):
        raise Refusal(f"it sets '{_text(ref, line)}', which would not come back from the device", line)
    if ref.parts[1:] or variable.associate is not None or variable.has("pointer", "allocatable", "optional"):
        if located and located.kind == STRUCTURE:
            raise Refusal(f"'{_text(ref, line)}' would need a deep copy to the device", line)
        _check_steady(ref, scope, changing, line)
        found.values[_text(ref, line)] = ref
        found.tests.add(tests_for(ref, scope))
    elif variable.symbol.type == "type":
        found.structures.add(name)
    elif variable.static:
        found.scalars[variable.identity] = name
    return None


def _add_array(
    found: Needs, ref: Ref, located: Located, scope: Scope, study: Study, changing: set[str], line: int
) -> None:
    variable, leaf = scope.variable(ref.name), located.symbols[-1]
    assert variable
    fitness.check_variable(located.variable, line)
    at = max(located.at, 0)
    whole = Ref((*ref.parts[:at], Part(ref.parts[at].name)))
    named, text = locate(whole, scope), _text(whole, line)
    if not (named and named.contiguous and type_of(whole, scope).rank):
        raise Refusal(f"'{text}' stands for scattered parts of '{located.name}'", line)
    if has_no_known_end(leaf, located.variable) and located.at >= 0:
        raise Refusal(f"the size of '{text}' is not known here, so it cannot be copied to the device", line)
    if located.variable.name == scope.unit.result and located.variable.kind == "dummy":
        raise Refusal(f"'{text}' is the function's result", line)
    if at:
        _check_steady(whole, scope, changing, line)
    if text not in found.arrays:
        found.arrays[text] = Array(whole, located, _is_written(whole, variable, study))
        # Compilers themselves leave out an allocatable variable that is not allocated.
        found.tests.add(
            tests_for(whole, scope) if at or not variable.has("allocatable") else tests_for(whole, scope)[:-1]
        )
        found.gapped |= {text: located.datum} if may_have_gaps(leaf) else {}
    found.arrays[text].refs.append((ref, scope))


def _is_written(ref: Ref, variable: Variable, study: Study) -> bool:
    path = tuple(part.name for part in ref.parts[1:])
    parents = {each[0].name for each in declarations_along(ref, variable)[1:] if not each[0].line}
    path = tuple(name for name in path if name not in parents)
    return any(each.path[: len(path)] == path[: len(each.path)] for each in study.body.written.get(variable, ()))


def _check_steady(ref: Ref, scope: Scope, changing: set[str], line: int) -> None:
    """Refuses subscripts that are not loop-invariant scalars.

    They are evaluated once, on the host, whether or not the loop would reach them.
    """
    for inner in references(*children(ref)):
        variable = scope.variable(inner.name)
        if not (inner.bare and variable and variable.scalar) or inner.name in changing:
            raise Refusal(f"'{_text(ref, line)}' would need a deep copy to the device", line)


def _text(ref: Ref, line: int) -> str:
    try:
        return spelt(bracketed(ref))
    except Unwritable:
        raise Refusal(f"'{ref.name}' would need a deep copy to the device", line) from None


def pattern_of(designator: str) -> str:
    """A regular expression that finds the designator in a statement, with any blanks between its tokens."""
    spaced = r"\s*".join(map(re.escape, re.findall(r"[\w$]+|\S", designator)))
    return rf"(?<![\w%$])(?<!% ){spaced}(?![\w$])"
