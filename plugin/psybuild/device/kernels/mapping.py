"""Finds a kernel's data environment from its references, and refuses what cannot be mapped."""

from psybuild.costs import MAX_DEVICE_PRIVATE_BYTES
from psybuild.device.arrays.conditions import use_conditions
from psybuild.device.arrays.existence import can_test_contiguity, existence_tests, has_inquiries, whole_part
from psybuild.device.dialect import Dialect, has_associate
from psybuild.device.kernels.data import KernelData, MappedArray
from psybuild.device.kernels.host_frame import captured, maps_frame
from psybuild.device.kernels.legality import callee_in
from psybuild.device.kernels.variables import check_variable, needs_storage, private_bytes
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr, Ref, children, named, references, value_of
from psybuild.fortran.printer import Unwritable, printed, with_brackets
from psybuild.program.arrays.data import ARRAY, STRUCTURE, Located, has_no_known_end, is_plain, locate, may_have_gaps
from psybuild.program.expressions.expression_types import declarations_along, type_of
from psybuild.program.scopes.formulas import statement_functions
from psybuild.program.scopes.names import Scope, Variable
from psybuild.threads.analysis.loop import LoopAnalysis
from psybuild.transform.refusal import Refusal


def kernel_data(analysis: LoopAnalysis, private: set[str], dialect: Dialect) -> KernelData:
    """Raises Refusal if a device cannot be given it. `private` names the variables that are private or reduced."""
    data = _Mapper(analysis, private, dialect).mapped()
    if len(data.may_map_none & data.switched) > 1:
        data.may_map_none.clear()  # libgomp takes any two empty sections of one construct for the same one, and stops
    data.maps_frame = maps_frame(analysis, private, dialect)
    if data.renamed and not has_associate(analysis.scope):
        raise Refusal(f"a device needs an associate name for '{min(data.renamed)}', which Fortran 95 lacks")
    _check_statement_functions(analysis, data.hidden)
    _check_private([variable for variable, name in analysis.names.items() if name in private])
    return data


def _check_statement_functions(analysis: LoopAnalysis, hidden: set[str]) -> None:
    functions = statement_functions(analysis.scope.routine)
    named_in_loop = {ref.name for x in s.walk((analysis.loop.statement,)) for ref in references(*s.expressions(x))}
    if named_in_loop.isdisjoint(functions):
        return
    used = set[str]()
    for function in functions.values():
        used.update(ref.name for ref in references(function.value) if ref not in function.target.args)
    if renamed := used & hidden:
        raise Refusal(f"a device needs another name for '{min(renamed)}', which a statement function uses")


def _check_private(variables: list[Variable]) -> None:
    for variable in variables:
        if variable.symbol.common:
            raise Refusal(
                f"each of a device's threads would need its own '{variable.name}', which is in a common block"
            )
    if sum(private_bytes(variable, 0) for variable in variables) > MAX_DEVICE_PRIVATE_BYTES:
        raise Refusal("its scratch arrays are too large for each of a device's threads to have")


class _Mapper:
    def __init__(self, analysis: LoopAnalysis, private: set[str], dialect: Dialect) -> None:
        self._analysis = analysis
        self._private = private
        self._dialect = dialect
        self._data = KernelData(conditions=use_conditions((analysis.loop.statement,), analysis.scope))
        written = {name for variable, name in analysis.names.items() if variable in analysis.body.written}
        self._changing = written | private

    def mapped(self) -> KernelData:
        analysis = self._analysis
        do = analysis.loop.statement
        in_header = [(ref, do, analysis.scope) for ref in references(*s.expressions(do))]
        inquired: list[Expr] = []  # the arguments of `present`, which come next and are not uses
        for ref, statement, scope in (*in_header, *analysis.references):
            variable = scope.variable(ref.name)
            if callee := callee_in(statement, ref, scope):
                if callee.library and callee.name == "present":
                    self._data.values[_text(ref, statement.line)] = ref
                    inquired.append(value_of(ref.args[0]))
            elif ref in inquired:
                inquired.remove(ref)
            elif variable and variable.has("parameter"):
                self._add_constant(ref, variable, scope, statement.line)
            elif variable and (variable is analysis.scope.find(ref.name) or variable in analysis.names):
                self._add_variable(ref, variable, scope, statement.line)
        return self._data

    def _add_constant(self, ref: Ref, parameter: Variable, scope: Scope, line: int) -> None:
        """A parameter array needs storage on the device, and no data clause may name a parameter."""
        if not needs_storage(ref, parameter, scope):
            return
        check_variable(parameter, line)
        if parameter is not self._analysis.scope.find(ref.name) or not is_plain((parameter.symbol, parameter.scope)):
            raise Refusal(f"the parameter '{ref.name}' cannot be copied to the device", line)
        self._data.constants[ref.name] = named(ref.name)

    def _add_variable(self, ref: Ref, variable: Variable, scope: Scope, line: int) -> None:
        check_variable(variable, line)
        if ref.name in self._private:
            if self._dialect.needs_alias(variable.identity):
                raise Refusal(f"it sets '{ref.name}', which is in a common block", line)
            return
        located = locate(ref, scope)
        if located is None and type_of(named(ref.name), scope).rank != 0:
            raise Refusal(f"'{ref.name}' stands for an array expression", line)
        if located and located.kind == ARRAY:
            self._add_array(ref, variable, located, scope, line)
        else:
            self._add_scalar(ref, variable, located, scope, line)

    def _add_scalar(self, ref: Ref, variable: Variable, located: Located | None, scope: Scope, line: int) -> None:
        along = declarations_along(ref, variable)
        if len(along) < len(ref.parts) or type_of(ref, scope).rank != 0 or not is_plain(along[-1], arrays=False):
            raise _deep_copy(_text(ref, line), line)
        if self._is_written(ref, variable):
            raise Refusal(f"it sets '{_text(ref, line)}', which would not come back from the device", line)
        is_indirect = variable.associate is not None or variable.has("pointer", "allocatable", "optional")
        if len(ref.parts) > 1 or is_indirect or self._needs_alias(variable, scope):
            if located and located.kind == STRUCTURE:
                raise _deep_copy(_text(ref, line), line)
            self._check_invariant_subscripts(ref, scope, line)
            self._data.values[_text(ref, line)] = ref
            self._data.tests.add(existence_tests(ref, scope))
        elif variable.symbol.type == "type":
            self._data.structures.add(ref.name)
        elif variable.static:
            self._data.scalars[variable.identity] = ref.name

    def _add_array(self, ref: Ref, variable: Variable, located: Located, scope: Scope, line: int) -> None:
        check_variable(located.variable, line)
        whole = whole_part(ref, max(located.at, 0))
        text = _text(whole, line)
        _check_is_one_block(whole, text, located, scope, line)
        if located.at > 0:
            self._check_invariant_subscripts(whole, scope, line)
        if text not in self._data.arrays:
            self._map(whole, text, variable, located, scope, line)
        self._data.arrays[text].refs.append((ref, scope))

    def _map(self, whole: Ref, text: str, variable: Variable, located: Located, scope: Scope, line: int) -> None:
        data = self._data
        leaf = located.symbols[-1]
        if may_have_gaps(leaf) and "pointer" in leaf.attributes and not can_test_contiguity(scope):
            raise Refusal(f"'{text}' may have gaps, and is_contiguous cannot be used here to tell", line)
        is_renamed = located.at > 0 or self._needs_alias(variable, scope)
        data.arrays[text] = MappedArray(whole, located, self._is_written(whole, variable), is_renamed)
        tests = existence_tests(whole, scope)
        if variable.has("allocatable") and not is_renamed:
            tests = tests[:-1]  # compilers themselves leave out an allocatable variable that is not allocated
        data.tests.add(tests)
        if located.at == 0 and not leaf.shape[0].endswith(":") and has_inquiries(scope):
            data.may_map_none.add(text)
        if may_have_gaps(leaf):
            data.noncontiguous[text] = located.datum

    def _needs_alias(self, variable: Variable, scope: Scope) -> bool:
        return self._dialect.needs_alias(variable.identity) or variable in captured(scope, self._dialect)

    def _is_written(self, ref: Ref, variable: Variable) -> bool:
        parent_types = {symbol.name for symbol, _ in declarations_along(ref, variable)[1:] if not symbol.line}
        path = tuple(part.name for part in ref.parts[1:] if part.name not in parent_types)
        written = self._analysis.body.written.get(variable, ())
        return any(section.path[: len(path)] == path[: len(section.path)] for section in written)

    def _check_invariant_subscripts(self, ref: Ref, scope: Scope, line: int) -> None:
        """Refuses subscripts that are not loop-invariant scalars.

        They are evaluated once, on the host, whether or not the loop would reach them.
        """
        for inner in references(*children(ref)):
            variable = scope.variable(inner.name)
            if not (inner.bare and variable and variable.scalar) or inner.name in self._changing:
                raise _deep_copy(_text(ref, line), line)


def _check_is_one_block(whole: Ref, text: str, located: Located, scope: Scope, line: int) -> None:
    """Refuses an array that is not one block of storage whose size is known."""
    entire = locate(whole, scope)
    if not (entire and entire.contiguous and type_of(whole, scope).rank):
        raise Refusal(f"'{text}' stands for scattered parts of '{located.name}'", line)
    if has_no_known_end(located.symbols[-1], located.variable) and located.at >= 0:
        raise Refusal(f"the size of '{text}' is not known here, so it cannot be copied to the device", line)
    if located.variable.name == scope.unit.result and located.variable.kind == "dummy":
        raise Refusal(f"'{text}' is the function's result", line)


def _text(ref: Ref, line: int) -> str:
    try:
        return printed(with_brackets(ref))
    except Unwritable:
        raise _deep_copy(ref.name, line) from None


def _deep_copy(designator: str, line: int) -> Refusal:
    return Refusal(f"'{designator}' would need a deep copy to the device", line)
