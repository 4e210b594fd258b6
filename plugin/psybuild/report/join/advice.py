"""What the user can do about a verdict. The identifiers are public, and each has a test that follows the advice."""

import re
from collections.abc import Callable, Iterator

from psybuild.fortran.expressions import Expr, Literal, Op, named, references
from psybuild.fortran.lexing.source import Line
from psybuild.fortran.parsing import lenient
from psybuild.fortran.statements import Assign
from psybuild.program.expressions.updates import accumulation
from psybuild.program.scopes.names import Scope
from psybuild.records.origins import Origins, Place
from psybuild.report import wording
from psybuild.report.code import statements
from psybuild.report.code.loop import Loop as CodeLoop
from psybuild.report.code.loop_forest import LoopForest
from psybuild.report.model import Advice, Edit, Loop
from psybuild.toolchain.families import family_named
from psybuild.toolchain.flags import is_fixed_form

TOPICS = {
    "hint": "A hint would let the loop be threaded",
    "recurrence": "An iteration needs what the one before it wrote",
    "contiguous": "Assumed-shape arrays may have a stride",
    "call-in-loop": "A call in the loop was not inlined",
    "io-in-loop": "The loop does input or output",
    "alias-checks": "The loop needs too many run-time checks for overlap",
    "cost-model": "The cost model of -O2 refuses the loop",
    "fp-reduction": "A floating-point reduction may not be reordered",
    "min-max": "A minimum or maximum must allow for NaNs",
    "code-block": "A statement that PSyclone cannot analyse is in the way",
    "vectoriser-off": "The vectoriser never ran",
    "directives-off": "The compiler ignored the directives",
}
_NO_NANS = {"gnu": "-ffinite-math-only -fno-signed-zeros", "llvm": "-ffast-math"}
_ROUNDING = "results may change in the last bits, and NaNs are no longer honoured"


def advise(
    loop: Loop, family: str, forest: LoopForest, written: CodeLoop, origins: Origins, line_at: Callable[[Place], str]
) -> Iterator[Advice]:
    vector = loop.vector
    body = forest.body(written)
    yield from _for_threading(loop, family)
    if vector.state == "off":
        flag = "-O3 -ftree-loop-vectorize" if family == "gnu" else "-O3"
        yield Advice("vectoriser-off", "turn the vectoriser on", flag)
    if arrays := _costly_strides(loop, body, written.scope):
        text = f"declare {', '.join(arrays)} contiguous, so that the compiler need not allow for a stride"
        patch = _contiguous(arrays, written.scope, forest, origins, line_at)
        yield Advice("contiguous", f"{text}; a caller that passes a strided section then makes a copy", patch=patch)
    if vector.cause == "dependence" and _is_recurrence(body, vector.subject, loop.variable):
        text = f"'{vector.subject}' is a recurrence over {loop.variable}: move other statements to a loop of their own"
        yield Advice("recurrence", f"{text}, or loop innermost over another index and make that the array's first")
    if vector.cause in ("carried-scalar", "control-flow") and family in _NO_NANS and _is_extreme(body, vector.cause):
        text = "let the compiler assume that there is no NaN, which a minimum or maximum must otherwise test for"
        yield Advice("min-max", f"{text}; tests for NaNs then stop working", _NO_NANS[family])
    yield from _for_cause(loop, family)


def _for_threading(loop: Loop, family: str) -> Iterator[Advice]:
    if step := wording.hinted_refusal(loop):
        yield Advice("hint", f"add that hint to the end of the site's hint file only if {step.promise}")
    if loop.parallel.state == "ignored":
        is_acc = "!$acc" in (loop.parallel.directive or "".join(loop.parallel.regions))
        compiler = family_named(family)
        flag = compiler.openacc_flag if is_acc else compiler.openmp_flag
        yield Advice("directives-off", "compile and link with the flag that turns the directives on", flag)
    if loop.code_blocks and loop.parallel.state == "serial" and any("CodeBlock" in step.reason for step in loop.steps):
        target = loop.code_blocks[0].target
        text = f"move the statement at {target.file}:{target.line} out of the loop"
        yield Advice("code-block", f"{text}, or write it in a form that PSyclone can analyse")


def _costly_strides(loop: Loop, body: list[Line], scope: Scope) -> list[str]:
    """The arrays whose unknown stride cost the loop a second version, or its vectorisation."""
    if "stride" in loop.vector.versions:
        return statements.strided_arrays(body, scope)
    if loop.vector.cause not in ("unprofitable", "cheap-cost-model"):
        return []
    # Only an array whose first index is the loop variable can make vectorising too costly.
    index = named(loop.variable)
    costly = []
    for name in statements.strided_arrays(body, scope):
        if any(element.args[0] == index for element in statements.elements_of(name, body)):
            costly.append(name)
    return costly


def _for_cause(loop: Loop, family: str) -> Iterator[Advice]:
    cause = loop.vector.cause
    is_gnu = family == "gnu"
    refused = [call for call in loop.calls if not call.inlined and loop.vector.subject in ("", call.callee)]
    if cause == "call" and refused:
        callee = refused[0].callee
        if re.search("not available|unavailable", refused[0].reason):
            text = f"let the compiler see '{callee}': move it into this file, or optimise at link time"
            yield Advice("call-in-loop", text, "-flto" if is_gnu else "")
        else:
            flag = "-finline-limit=4000" if is_gnu and re.search("limit reached", refused[0].reason) else ""
            yield Advice("call-in-loop", f"have '{callee}' inlined, or move the loop into it", flag)
    elif cause == "io":
        yield Advice("io-in-loop", "move the input or output to a loop of its own")
    elif cause == "alias-checks":
        text = "pass the arrays to a routine as plain arguments, which may not overlap, or allow more checks"
        yield Advice("alias-checks", text, "--param=vect-max-version-for-alias-checks=100" if is_gnu else "")
    elif cause == "cheap-cost-model":
        yield Advice("cost-model", "use the cost model of -O3", "-fvect-cost-model=dynamic")
    elif cause == "fp-reduction":
        yield Advice("fp-reduction", f"allow the sum to be reordered; {_ROUNDING}", "-ffast-math")


def _is_extreme(body: list[Line], cause: str) -> bool:
    """Whether it is a `minval` or `maxval`, or a loop whose only updates of scalars are like `x = max(x, ...)`."""
    if len(body) == 1:
        names = {ref.name for ref in statements.references_in(body[0])}
        return bool(names & {"minval", "maxval"}) and not names & {"minloc", "maxloc"}
    operators = set()
    for line in body:
        for each in lenient.parsed(line.text):
            if isinstance(each, Assign) and each.target.bare and each.target in references(each.value):
                operators.add(accumulation(each))
    return cause == "carried-scalar" and bool(operators) and operators <= {"min", "max"}


def _is_recurrence(body: list[Line], array: str, variable: str) -> bool:
    elements = statements.elements_of(array, body)
    return len(elements) > 1 and any(_is_offset(index, variable) for element in elements for index in element.args)


def _is_offset(index: Expr, variable: str) -> bool:
    """Whether a subscript is like `i - 1`."""
    if not isinstance(index, Op) or index.op not in ("+", "-"):
        return False
    return index.operands[0] == named(variable) and isinstance(index.operands[-1], Literal)


def _contiguous(
    arrays: list[str], scope: Scope, forest: LoopForest, origins: Origins, line_at: Callable[[Place], str]
) -> tuple[Edit, ...]:
    """A patch that adds `contiguous`, or none if that would not suit every name that the declarations have."""
    edits = {}
    for array in arrays:
        statement = _type_declaration(array, scope, forest)
        place = origins.place(statement.number) if statement else None
        if statement is None or place is None:
            return ()
        declared = [statements.declaration(name, scope) for name in lenient.declared(statement.text)]
        old = line_at(place)
        before, colons, after = old.partition("::")
        is_as_built = bool(colons) and statement.text.startswith("".join(before.split()).lower() + "::")
        new = f"{before.rstrip()}, contiguous :: {after.lstrip()}"
        fits = len(new) <= (72 if is_fixed_form(place.file) else 132)
        if not (all(map(statements.may_be_strided, declared)) and is_as_built and fits) or "\ufffd" in old:
            return ()
        edits[place] = Edit(place, old, new)
    return tuple(sorted(edits.values(), key=lambda edit: edit.place.line))


def _type_declaration(name: str, scope: Scope, forest: LoopForest) -> Line | None:
    """The statement that first declares a variable, if it also gives its type."""
    symbol = statements.declaration(name, scope)
    index = forest.index_at(symbol.line) if symbol else None
    if index is None:
        return None
    statement = forest.statements[index]
    here = lenient.declared(statement.text).get(name)
    return statement if here and here.typed else None
