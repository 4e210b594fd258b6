"""The data that a kernel needs, and the associate names through which it must use them.

A kernel sees only plain arrays and values. Each component gets an associate name, so that no structure goes to the
device, and no host address is dereferenced there.
"""

from dataclasses import dataclass, field

from psybuild.costs import MAX_DEVICE_PRIVATE_BYTES
from psybuild.device.arrays.conditions import use_conditions
from psybuild.device.arrays.local_names import Tests, can_test_contiguity, has_inquiries, tests_for
from psybuild.device.dialect import Syntax, has_associate
from psybuild.device.kernels import legality
from psybuild.device.kernels.host_frame import captured, maps_frame
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Part, Ref, children, named, references, value_of
from psybuild.fortran.printer import Unwritable, printed, with_brackets
from psybuild.program.callees import callee_of
from psybuild.program.data import ARRAY, STRUCTURE, Datum, Located, has_no_known_end, is_plain, locate, may_have_gaps
from psybuild.program.expression_types import declarations_along, type_of
from psybuild.program.formulas import statement_functions
from psybuild.program.names import Scope, Variable
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.refusal import Refusal


@dataclass
class Array:
    designator: Ref  # of the whole array
    located: Located
    written: bool
    is_renamed: bool
    refs: list[tuple[Ref, Scope]] = field(default_factory=list)


@dataclass
class Needs:
    arrays: dict[str, Array] = field(default_factory=dict)  # by their text in the source
    values: dict[str, Ref] = field(default_factory=dict)  # scalars that need an associate name, likewise
    constants: dict[str, Ref] = field(default_factory=dict)  # parameter arrays that it indexes, likewise
    structures: set[str] = field(default_factory=set)  # structures of scalars alone, which it reads
    scalars: dict[str, str] = field(default_factory=dict)  # the other static scalars: names by identity
    tests: Tests = field(default_factory=Tests)  # unless they hold, the loop runs on the host
    gapped: dict[str, Datum] = field(default_factory=dict)  # arrays that may not be contiguous
    conditions: dict[Datum, str] = field(default_factory=dict)  # of the arrays that only some switches make it use
    maps_frame: bool = False  # scalars that the host may change come back with it, so it cannot be queued
    may_map_none: set[str] = field(default_factory=set)  # arrays of which a clause can name an empty section

    @property
    def renamed(self) -> dict[str, Ref]:
        arrays = {text: each.designator for text, each in self.arrays.items() if each.is_renamed}
        return arrays | self.values | self.constants

    @property
    def hidden(self) -> set[str]:
        """The variables that the kernel may use only by their associate names."""
        designators = [each for each in self.renamed.values() if each.name != "present" or not each.args]
        return {each.name for each in designators} - self.structures


def needs_of(analysis: LoopAnalysis, own: set[str], syntax: Syntax) -> Needs:
    """The data that a kernel needs, or raises Refusal. `own` names the variables that are private or reduced."""
    loop, found = analysis.loop, Needs(conditions=use_conditions((analysis.loop.statement,), analysis.scope))
    header = [(ref, loop.statement, analysis.scope) for ref in references(*s.expressions(loop.statement))]
    changing = {name for variable, name in analysis.names.items() if variable in analysis.body.written} | own
    asked: list[Expr] = []
    for ref, x, scope in (*header, *analysis.references):
        variable = scope.variable(ref.name)
        if callee := callee_of(ref, scope, isinstance(x, s.Call) and ref == x.callee):
            if callee.library and callee.name == "present":
                found.values[_text(ref, x.line)] = ref
                asked.append(value_of(ref.args[0]))
            continue
        if ref in asked:
            asked.remove(ref)
        elif variable and variable.has("parameter"):
            _add_constant(found, ref, variable, scope, analysis, x.line)
        elif variable and (variable is analysis.scope.find(ref.name) or variable in analysis.names):
            legality.check_variable(variable, x.line)
            if ref.name not in own:
                _add(found, ref, variable, scope, analysis, changing, syntax, x.line)
            elif syntax.needs_alias(variable.identity):
                raise Refusal(f"it sets '{ref.name}', which is in a common block", x.line)
    switched = {text for text in found.may_map_none if found.arrays[text].located.datum in found.conditions}
    if len(switched) > 1:  # libgomp takes any two empty sections of one construct for the same one, and stops
        found.may_map_none.clear()
    found.maps_frame = maps_frame(analysis, own, syntax)
    if found.renamed and not has_associate(analysis.scope):
        raise Refusal(f"a device needs an associate name for '{min(found.renamed)}', which Fortran 95 lacks")
    formulas = statement_functions(analysis.scope.routine)
    if any(ref.name in formulas for x in s.walk((loop.statement,)) for ref in references(*s.expressions(x))):
        used = {ref.name for each in formulas.values() for ref in references(each.value) if ref not in each.target.args}
        if renamed := sorted(used & found.hidden):
            raise Refusal(f"a device needs another name for '{renamed[0]}', which a statement function uses")
    private = [variable for variable, name in analysis.names.items() if name in own]
    if common := next((each for each in private if each.symbol.common), None):
        raise Refusal(f"each of a device's threads would need its own '{common.name}', which is in a common block")
    if sum(legality.own_bytes(each, 0) for each in private) > MAX_DEVICE_PRIVATE_BYTES:
        raise Refusal("its scratch arrays are too large for each of a device's threads to have")
    return found


def _add_constant(found: Needs, ref: Ref, variable: Variable, scope: Scope, analysis: LoopAnalysis, line: int) -> None:
    """A parameter array needs storage on the device, and no data clause may name a parameter."""
    if not legality.needs_storage(ref, variable, scope):
        return
    legality.check_variable(variable, line)
    if variable is not analysis.scope.find(ref.name) or not is_plain((variable.symbol, variable.scope)):
        raise Refusal(f"the parameter '{ref.name}' cannot be copied to the device", line)
    found.constants[ref.name] = named(ref.name)


def _add(
    found: Needs,
    ref: Ref,
    variable: Variable,
    scope: Scope,
    analysis: LoopAnalysis,
    changing: set[str],
    syntax: Syntax,
    line: int,
) -> None:
    located, name = locate(ref, scope), ref.name
    if located is None and type_of(Ref((Part(name),)), scope).rank != 0:
        raise Refusal(f"'{name}' stands for an array expression", line)
    if located and located.kind == ARRAY:
        return _add_array(found, ref, located, scope, analysis, changing, syntax, line)
    along = declarations_along(ref, variable)
    if len(along) < len(ref.parts) or type_of(ref, scope).rank != 0 or not is_plain(along[-1], arrays=False):
        raise Refusal(f"'{_text(ref, line)}' would need a deep copy to the device", line)
    if _is_written(ref, variable, analysis):
        raise Refusal(f"it sets '{_text(ref, line)}', which would not come back from the device", line)
    is_indirect = variable.associate is not None or variable.has("pointer", "allocatable", "optional")
    if ref.parts[1:] or is_indirect or _needs_alias(variable, scope, syntax):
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
    found: Needs,
    ref: Ref,
    located: Located,
    scope: Scope,
    analysis: LoopAnalysis,
    changing: set[str],
    syntax: Syntax,
    line: int,
) -> None:
    variable, leaf = scope.variable(ref.name), located.symbols[-1]
    assert variable
    legality.check_variable(located.variable, line)
    at = max(located.at, 0)
    whole = Ref((*ref.parts[:at], Part(ref.parts[at].name)))
    entire, text = locate(whole, scope), _text(whole, line)
    if not (entire and entire.contiguous and type_of(whole, scope).rank):
        raise Refusal(f"'{text}' stands for scattered parts of '{located.name}'", line)
    if has_no_known_end(leaf, located.variable) and located.at >= 0:
        raise Refusal(f"the size of '{text}' is not known here, so it cannot be copied to the device", line)
    if located.variable.name == scope.unit.result and located.variable.kind == "dummy":
        raise Refusal(f"'{text}' is the function's result", line)
    if at:
        _check_steady(whole, scope, changing, line)
    if text not in found.arrays:
        if may_have_gaps(leaf) and "pointer" in leaf.attributes and not can_test_contiguity(scope):
            raise Refusal(f"'{text}' may have gaps, and is_contiguous cannot be used here to tell", line)
        is_renamed = bool(at) or _needs_alias(variable, scope, syntax)
        found.arrays[text] = Array(whole, located, _is_written(whole, variable, analysis), is_renamed)
        # Compilers themselves leave out an allocatable variable that is not allocated.
        found.tests.add(
            tests_for(whole, scope) if is_renamed or not variable.has("allocatable") else tests_for(whole, scope)[:-1]
        )
        if located.at == 0 and not leaf.shape[0].endswith(":") and has_inquiries(scope):
            found.may_map_none.add(text)
        found.gapped |= {text: located.datum} if may_have_gaps(leaf) else {}
    found.arrays[text].refs.append((ref, scope))


def _needs_alias(variable: Variable, scope: Scope, syntax: Syntax) -> bool:
    return syntax.needs_alias(variable.identity) or variable in captured(scope, syntax)


def _is_written(ref: Ref, variable: Variable, analysis: LoopAnalysis) -> bool:
    path = tuple(part.name for part in ref.parts[1:])
    parents = {each[0].name for each in declarations_along(ref, variable)[1:] if not each[0].line}
    path = tuple(name for name in path if name not in parents)
    return any(each.path[: len(path)] == path[: len(each.path)] for each in analysis.body.written.get(variable, ()))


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
        return printed(with_brackets(ref))
    except Unwritable:
        raise Refusal(f"'{ref.name}' would need a deep copy to the device", line) from None
