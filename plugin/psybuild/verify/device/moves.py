"""The data movements that a directive, or a call of OpenACC's library, asks for."""

from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Ref, value_of
from psybuild.fortran.lexing.directives import Clause, Directive
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.fortran.parsing.units import Unit
from psybuild.fortran.statements import Construct, walk
from psybuild.program import intrinsics
from psybuild.program.arrays.data import Datum
from psybuild.program.scopes.names import Variable

# From a routine's key, the arrays that it accepts on the device on entry; None if it has no updates of its own.
Allowance = Callable[[str], Collection[Datum] | None]
KERNEL = "kernel"
REGION = "region"
ENTER = "enter"
EXIT = "exit"
UPDATE = "update"
_KINDS = {"data": REGION, "enter data": ENTER, "exit data": EXIT, "update": UPDATE}
_WAYS = {
    "copy": "tofrom",
    "copyin": "to",
    "copyout": "from",
    "create": "alloc",
    "delete": "release",
    "no_create": "alloc",
}
_WAYS |= {
    "present": "present",
    "device": "to",
    "self": "from",
    "host": "from",
    "to": "to",
    "from": "from",
    "attach": "alloc",
}


class Move(NamedTuple):
    """What a data clause asks for one item."""

    ref: Ref
    way: str  # the OpenMP map type, or "present"
    is_always: bool = False
    must_be_there: bool = False

    @property
    def enters(self) -> bool:
        return self.way in ("to", "tofrom")

    @property
    def leaves(self) -> bool:
        return self.way in ("from", "tofrom")


def kind_of(directive: Directive) -> str:
    """KERNEL, REGION, ENTER, EXIT or UPDATE; empty if the directive is not for a device."""
    leaf = directive.leaves[0]
    if directive.api == "acc":
        return KERNEL if leaf in ("parallel", "kernels", "serial") else _KINDS.get(leaf, "")
    return KERNEL if leaf == "target" else _KINDS.get(leaf.removeprefix("target "), "")


def as_directive(statement: s.Statement) -> s.Statement:
    """The directive that a call such as `acc_copyin(a)` equals. Any other statement is returned unchanged."""
    if not (
        isinstance(statement, s.Call) and statement.callee.name in intrinsics.ACC_TRANSFERS and statement.callee.args
    ):
        return statement
    leaf, name = intrinsics.ACC_TRANSFERS[statement.callee.name]
    subject = value_of(statement.callee.args[0])
    whole = "%".join(part.name for part in subject.parts) if isinstance(subject, Ref) else ""
    clauses = [Clause(name, whole)]
    if "finalize" in statement.callee.name:
        clauses.append(Clause("finalize", ""))
    return s.Construct(statement.line, Directive("acc", (leaf,), tuple(clauses)))


def uses_a_device(unit: Unit) -> bool:
    return any((line.directive and kind_of(line.directive)) or line.text.startswith("callacc_") for line in unit.lines)


def moves_of(directive: Directive) -> Iterator[Move]:
    kind = kind_of(directive)
    for clause in directive.clauses:
        name = clause.name.removeprefix("present_or_")
        name = name[1:] if name in ("pcopy", "pcopyin", "pcopyout", "pcreate") else name
        words = clause.modifier.split(",")
        if name == "map":
            way = "tofrom" if "(" in clause.modifier else clause.map_type  # mappers and iterators are not modelled
        elif name in _WAYS and (kind == UPDATE or name not in ("device", "self", "host", "to", "from")):
            way = "delete" if name == "delete" and directive.all("finalize") else _WAYS[name]
        else:
            continue
        needs = (
            way == "present"
            or "present" in words
            or ((directive.api, kind) == ("acc", UPDATE) and not directive.all("if_present"))
        )
        for item in (each for each in clause.items if each[:1].isalpha()):
            if isinstance(ref := parse_expression(item), Ref):
                yield Move(ref, way, any(word.startswith("always") for word in words), needs)


@lru_cache(maxsize=1000)
def declared_on_device(unit: Unit) -> set[str]:
    """The names that a unit's `declare` and `declare target` directives put on the device."""
    directives = (line.directive for line in unit.specification if line.directive)
    lists = (
        x for each in directives if each.has("declare", "declare target") for x in each.clauses if x.name != "link"
    )
    return {item.partition("(")[0] for each in lists for item in each.items}


def is_declared(variable: Variable) -> bool:
    return variable.static and variable.name in declared_on_device(variable.scope.unit)


def shared_scalars(kernel: Construct, regions: list[Construct]) -> set[str] | None:
    """The scalars whose copies on the device a kernel uses, or None for all of them. The rest are `firstprivate`."""
    directive = kernel.directive
    if directive.has("kernels") or "tofrom" in (directive.argument("defaultmap") or ""):
        return None
    visible = [kernel, *regions] if directive.api == "acc" else [kernel]
    mapped = {move.ref.name for each in visible for move in moves_of(each.directive)}
    return mapped | set(directive.items("reduction", "lastprivate"))


def privates_of(kernel: Construct) -> set[str]:
    """The names that are private anywhere in a kernel."""
    return {name for x in walk((kernel,)) if isinstance(x, Construct) for name in x.directive.items("private")}
