"""Finds what is known of a routine's integers and index arrays: stated facts, LFRic dofmaps and packed lists."""

import re
from collections.abc import Iterator
from itertools import pairwise

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import ONE, Op, named
from psybuild.fortran.lexing.text import bracketed, split
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.scopes.constants import stated_value
from psybuild.program.scopes.names import Scope, Variable
from psybuild.verify.model.graph import Dofmap
from psybuild.verify.model.state.builder import Builder
from psybuild.verify.model.state.paths import View
from psybuild.verify.symbolic.lookups import INCREASING, Lookup
from psybuild.verify.symbolic.terms import Term, apply

DISCONTINUOUS = re.compile(r"w3|wtheta|w2v|w2vtrace|w2broken|any_discontinuous_space_\d+")
_OF_ELEMENTS = ("injective", "monotonic", "columns")
_EXTRA_LEVELS = {"w3": 0, "wtheta": 1}  # levels in a column, beyond the number of layers


def label(builder: Builder, view: View) -> str:
    """Register an index array's known properties, and return a suffix that names its elements; empty if none."""
    variable = view.variable
    rank = len(view.subscripts)
    name = "%".join((variable.name, *view.path))
    facts = [
        each for each in builder.graph.scope.program.facts_in(builder.graph.scope, name) if each.kind in _OF_ELEMENTS
    ]
    known = [Lookup(each.kind, rank, each) for each in facts] if variable.scope.unit.name else []
    if variable in builder.graph.dofmaps:
        known.append(Lookup("columns", rank))
    if not known or not rank or view.axes or not (variable.static or _is_own(variable, builder.graph.scope)):
        return ""
    text = f" of {name}/{rank}"
    builder.graph.lookups[f"part {'%'.join(view.path)}{text}"] = tuple(known)
    return text


def stated_constant(builder: Builder, variable: Variable) -> Term | None:
    scope = builder.graph.scope
    text = stated_value(variable.name, scope) if scope.find(variable.name) is variable else ""
    return Term({"true": 0, "false": -1}[text] if text.isalpha() else int(text)) if text else None


def _is_own(variable: Variable, scope: Scope) -> bool:
    """Whether the routine or its host declares the variable. A callee's variable of the same name does not count."""
    return variable.scope.unit in (scope.unit, scope.unit.host)


def dofmaps(builder: Builder) -> dict[Variable, Dofmap]:
    """The dofmaps of discontinuous spaces, whose columns share nothing, in a kernel that operates on a domain."""
    scope = builder.graph.scope
    spaces = _spaces(scope)
    names = scope.unit.arguments
    if not spaces:
        return {}
    # Each space that has a field adds three arguments: the dofs in a cell, the dofs in all, and the dofmap.
    triples = [
        (names[n - 1], x) for n, x in enumerate(map(scope.variable, names)) if n > 1 and x and _is_map(x, names[n - 2])
    ]
    layers = scope.variable(names[0])
    sizes = {size for size, _ in triples}
    if len(triples) != len(spaces) or layers is None:
        return {}
    found = {}
    for space, (size, variable) in zip(spaces, triples, strict=True):
        height = builder.value(layers) + _EXTRA_LEVELS[space] if space in _EXTRA_LEVELS else None
        if DISCONTINUOUS.fullmatch(space):
            found[variable] = Dofmap(builder.value(variable), height, frozenset(sizes - {size}))
    return found


def _is_map(variable: Variable, count: str) -> bool:
    shape = variable.symbol.shape
    return variable.symbol.type == "integer" and len(shape) == 2 and shape[0] == count and variable.has("intent(in)")


def _field_spaces(meta_args: str) -> Iterator[str]:
    """The function space of each field in a declaration of `meta_args`."""
    for entry in re.finditer(r"arg_type\((?=gh_)", meta_args):
        words = split(bracketed(meta_args[entry.start() :])[0])
        spaces = [word for word in words if not word.startswith("gh_")]
        if words[0].startswith("gh_field") and spaces:
            yield spaces[0]


def _spaces(kernel: Scope) -> list[str]:
    """The function spaces of a domain kernel's fields, in the order in which its metadata first names them."""
    for lines in kernel.host.unit.types.values() if kernel.host else ():
        texts = [line.text for line in lines]
        bound = [re.split("=>|::", text)[-1] for text in texts if text.startswith("procedure")]
        if any(text.endswith("operates_on=domain") for text in texts) and (kernel.unit.name in bound or not bound):
            declared = next((text for text in texts if "meta_args" in text), "")
            return list(dict.fromkeys(_field_spaces(declared)))
    return []


def packed_list(builder: Builder, loop: s.Do) -> tuple[Variable, Variable] | None:
    """The counter and the list of a loop that does `n = n + 1; list(n) = i` in some iterations; otherwise None."""
    scope = builder.frame.scope
    if loop.kind != "do" or not loop.variable or loop.step != ONE or builder.regions or builder.frame.caller:
        return None
    for body in _unrepeated(loop.body):
        for first, second in pairwise(body):
            if not (isinstance(first, s.Assign) and isinstance(second, s.Assign) and first.target.bare):
                continue
            steps = first.value in (Op("+", (first.target, ONE)), Op("+", (ONE, first.target)))
            stores = second.value == named(loop.variable) and second.target == named(second.target.name, first.target)
            count = scope.variable(first.target.name)
            packed = scope.variable(second.target.name)
            if steps and stores and count and packed and _are_left_alone({count, packed}, loop, (first, second), scope):
                return count, packed
    return None


def _unrepeated(body: s.Body) -> list[s.Body]:
    branches = (side for x in body if isinstance(x, s.If) and not x.where for side in (x.then, x.otherwise))
    return [body, *(inner for side in branches for inner in _unrepeated(side))]


def _are_left_alone(variables: set[Variable], loop: s.Do, own: tuple[s.Statement, ...], scope: Scope) -> bool:
    """Whether only the `own` statements can write these variables in the loop.

    A label rules that out, as a jump could run a statement twice in one iteration.
    """
    for variable in variables:
        is_local_integer = variable.kind == "local" and variable.symbol.type == "integer"
        if not is_local_integer or variable.has("pointer", "target", "equivalence", "volatile"):
            return False
    others: list[s.Statement] = []
    for statement in s.walk(loop.body):
        if statement in own:
            continue
        if isinstance(statement, s.Label | s.Block | s.Construct):
            return False
        if isinstance(statement, s.If):  # its branches may hold the `own` statements, and the walk comes to them
            statement = s.If(statement.line, statement.condition, (), ())
        others.append(statement)
    writes = effects_of(tuple(others), scope).writes
    return variables.isdisjoint(variable for variable, _ in writes)


def increasing(builder: Builder, before: Term, after: Term) -> Term:
    """The value of a list whose elements rise, from the position after `before` up to `after`."""
    return apply(INCREASING, builder.unknown(), before, after)
