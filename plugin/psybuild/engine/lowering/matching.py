"""Which hints reach which loops and routines."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from psyclone.psyGen import BuiltIn, InvokeSchedule, Kern
from psyclone.psyir.nodes import Call, Loop, Reference, Routine

from psybuild import script
from psybuild.engine.lowering.compat import bounds, is_psy_layer, variable_of
from psybuild.engine.lowering.footprints import declaration, spellings, uses
from psybuild.engine.lowering.ledger import Given, Ledger
from psybuild.errors import UsageError, did_you_mean
from psybuild.hints import Rule, Scope
from psybuild.hints.kinds import KINDS
from psybuild.hints.values import matches

_WHOLE = ("routines", "invokes")
_CRITERIA = ("names", "routine", "writes", "bound", "calls", "inside")


class Hinted:
    """A tree with its hints. Of two rules that give a loop the same hint, the later wins; lists of names add up."""

    def __init__(self, rules: list[Rule], psyir: Any, ledger: Ledger) -> None:
        self.psyir, self.ledger, self.layer = psyir, ledger, is_psy_layer(psyir)
        self._hints: dict[int, tuple[Any, dict[str, Given]]] = {}
        self._elements: dict[int, Any] = {}
        for rule in rules:
            for node in select(rule, psyir):
                # To profile a routine is not to profile each of its loops.
                inherited = rule.scope.kind in _WHOLE and isinstance(node, Loop)
                for hint in rule.hints:
                    if not (inherited and hint.kind == "profile"):
                        self.give(node, Given(hint.kind, hint.value, hint.place, rule.required))

    def of(self, node: Any) -> dict[str, Given]:
        return self._hints.setdefault(id(node), (node, {}))[1]

    def give(self, node: Any, given: Given) -> None:
        if (earlier := self.of(node).get(given.kind)) and KINDS[given.kind].lists_names:
            given = replace(given, value=tuple(dict.fromkeys(earlier.value + given.value)))
        self.of(node)[given.kind] = given

    def names(self, node: Any, kind: str) -> tuple[str, ...]:
        return self.of(node)[kind].value if kind in self.of(node) else ()

    def having(self, kind: str, node_type: Any = Loop) -> list[tuple[Any, Given]]:
        return [(node, self.of(node)[kind]) for node in self.psyir.walk(node_type) if kind in self.of(node)]

    def around(self, node: Any, kind: str) -> Given | None:
        """The hint of the node itself, or of the nearest loop or routine around it."""
        while node is not None and kind not in self.of(node):
            node = node.ancestor((Loop, Routine))
        return None if node is None else self.of(node)[kind]

    def swap(self, first: Any, second: Any) -> None:
        """For a loop that has taken another's place."""
        ours, theirs = self.of(first), self.of(second)
        self._hints[id(first)], self._hints[id(second)] = (first, theirs), (second, ours)

    def stands_for(self, blocks: Any, element: Any) -> None:
        self._elements[id(blocks)] = element

    def element(self, loop: Any) -> Any:
        """A loop over blocks is as independent as the loop that was split, which is the one that PSyclone can judge."""
        return self._elements.get(id(loop), loop)


def select(rule: Rule, psyir: Any) -> list[Any]:
    skipped = {id(node) for node in _within(rule.skip, psyir)} if rule.skip else set()
    return [node for node in _within(rule.scope, psyir) if id(node) not in skipped]


def _within(scope: Scope, psyir: Any) -> Iterator[Any]:
    wanted = scope.names if scope.kind in _WHOLE else scope.routine
    for routine in psyir.walk(InvokeSchedule if is_psy_layer(psyir) else Routine):
        if wanted and not matches(wanted, _routine_names(routine)):
            continue
        if scope.kind == "kernels" and not isinstance(routine, InvokeSchedule):
            if _is_kernel(routine, scope):
                yield from (routine, *routine.walk(Loop))
            continue
        if scope.kind in _WHOLE:
            yield from (routine, *routine.walk(Loop))
            continue
        found = [loop for loop in routine.walk(Loop) if _fits(scope, loop)]
        for index, loop in enumerate(found):
            if not scope.position or index + 1 in scope.position or index - len(found) in scope.position:
                yield loop


def _is_kernel(routine: Any, scope: Scope) -> bool:
    """For plain Fortran: whether the routine's module holds a kernel's metadata."""
    module = routine.parent
    for symbol in module.symbol_table.datatypesymbols:
        described = "meta_args" in declaration(symbol) or "meta_args" in getattr(symbol.datatype, "components", ())
        if described and matches(scope.names or ["*"], [symbol.name, routine.name, module.name]):
            return True
    return False


def _fits(scope: Scope, loop: Any) -> bool:
    return (
        (scope.kind == "loops" or bool(_offered(scope.kind, "names", loop)))
        and (not scope.depth or len(enclosing(loop)) + 1 in scope.depth)
        and (scope.innermost is None or scope.innermost != bool(loop.loop_body.walk(Loop)))
        and all(matches(wanted, _offered(scope.kind, key, loop)) for key in _CRITERIA if (wanted := vars(scope)[key]))
    )


def enclosing(node: Any) -> list[Any]:
    loop = node.ancestor(Loop)
    return [loop, *enclosing(loop)] if loop else []


def _offered(kind: str, criterion: str, loop: Any) -> list[str]:
    """The names by which a criterion knows this loop."""
    kernels = loop.walk(Kern)
    if criterion == "routine" or kind in _WHOLE:
        return _routine_names(loop.ancestor(Routine, include_self=True))
    if criterion == "names" and kind != "loops":
        own = [kernel for kernel in kernels if isinstance(kernel, BuiltIn) == (kind == "builtins")]
        return [name for kernel in own for name in kernel_names(kernel)]
    if criterion in ("names", "inside"):
        return [variable_of(each) for each in ([loop] if criterion == "names" else enclosing(loop))]
    if criterion == "calls":
        called = [name for call in loop.walk(Call) for name in spellings(call.routine)]
        return called + [name for kernel in kernels for name in kernel_names(kernel)]
    if criterion == "bound":
        return [name for bound in bounds(loop) for each in bound.walk(Reference) for name in spellings(each)]
    if kernels:
        written = (arg for kernel in kernels for arg in kernel.arguments.args if arg.access.name != "READ")
        return [name for arg in written for name in (arg.name, arg.text) if name]
    return [name for use in uses(loop.loop_body) if use.written for name in spellings(use.reference)]


def _routine_names(routine: Any) -> list[str]:
    name = routine.name.lower()
    return [name, name.removeprefix("invoke_")] if isinstance(routine, InvokeSchedule) else [name]


def kernel_names(kernel: Any) -> list[str]:
    if isinstance(kernel, BuiltIn):
        return [kernel.name]
    stem = kernel.module_name.lower().removesuffix("_mod")
    return [kernel.name, kernel.module_name, f"{stem}_type", stem]


def check_scopes(rules: list[Rule], unmatched: list[Rule], psyir: Any, ledger: Ledger, shared: bool) -> None:
    """A script for one file must fit that file. One that serves many need not fit each."""
    for rule in unmatched:
        if not select(rule, psyir):
            message = f"{rule.scope} matches nothing in {script.context().source or psyir.root.name}"
            if not shared:
                raise UsageError(message + _near_miss(rule.scope, psyir), rule.scope.place.file, rule.scope.place.line)
            ledger.note(rule.scope.place, message)
    for rule in () if shared else rules:
        for hint in (hint for hint in rule.hints if KINDS[hint.kind].lists_names):
            nodes = select(rule, psyir)
            known = {name for node in nodes for each in node.walk(Reference) for name in spellings(each)}
            known |= {name for node in nodes for kernel in node.walk(Kern) for name in kernel_names(kernel)}
            known |= {variable_of(loop) for node in nodes for loop in node.walk(Loop)}
            if unused := [name for name in hint.value if not matches([name], known)]:
                message = f"{hint.kind} names {', '.join(map(repr, unused))}, which {rule.scope} does not use"
                raise UsageError(message + did_you_mean(unused[0], known), hint.place.file, hint.place.line)


def _near_miss(scope: Scope, psyir: Any) -> str:
    nodes = psyir.walk(Routine if scope.kind in _WHOLE else Loop)
    for criterion in (key for key in _CRITERIA if vars(scope)[key]):
        known = sorted({name.lower() for node in nodes for name in _offered(scope.kind, criterion, node)} - {""})
        if not matches(vars(scope)[criterion], known):
            listed = f"; it has {', '.join(known[:12])}{', ...' * (len(known) > 12)}" if known else ""
            return did_you_mean(vars(scope)[criterion][0], known) or listed
    return ""
