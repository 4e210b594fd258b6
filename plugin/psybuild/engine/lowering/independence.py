"""Whether a loop's iterations may run in any order, given its hints."""

import re
from dataclasses import dataclass, replace
from typing import Any

from psyclone.core import Signature
from psyclone.psyir import nodes
from psyclone.psyir.tools import DTCode

from psybuild.engine.hooks.compat import Dependences, variable_of
from psybuild.engine.lowering.footprints import declaration, is_indexed, spellings, user_calls, uses
from psybuild.engine.lowering.ledger import Refusal
from psybuild.engine.lowering.matching import HintedTree
from psybuild.hints.matching import Given
from psybuild.hints.values import matches

_OPERATORS = ("ADD", "MUL", "AND", "OR", "EQV", "NEQV", "MAX", "MIN", "IAND", "IOR", "IEOR")


@dataclass(frozen=True)
class Sharing:
    """What a directive must say for the iterations to be independent."""

    private: tuple[str, ...] = ()
    reductions: tuple[tuple[str, str], ...] = ()  # operator and variable


def check_structure(hinted: HintedTree, loop: Any) -> None:
    promised = "assume_safe_codeblocks" in hinted.of(loop)
    routine = loop.ancestor(nodes.Routine).symbol
    if routine.is_pure or routine.is_elemental:
        raise Refusal("a pure or elemental routine may not hold such a directive")
    if loop.walk(nodes.Return):
        raise Refusal("the loop holds a return statement")
    if not promised and (blocks := loop.walk(nodes.CodeBlock)):
        text = str(blocks[0].parse_tree_nodes[0]).strip().partition("\n")[0][:80]
        raise Refusal(f"the loop holds a CodeBlock, Fortran that PSyclone does not understand: {text}")
    if not promised and any(each.is_pointer for each in loop.walk(nodes.Assignment)):
        raise Refusal("the loop holds a pointer assignment, whose effects PSyclone does not follow")


def analyse(hinted: HintedTree, loop: Any, owner: Any) -> Sharing:
    """The clauses that make `loop` independent, or else a `Refusal`. The hints are those of `owner`, its nest's top."""
    pure = hinted.names(owner, "assume_pure")
    private = hinted.names(owner, "private")
    _check_intrinsics(loop, private, pure)
    _check_calls(loop, pure)
    excused = private + hinted.names(owner, "assume_independent")
    for use in (use for use in uses(loop) if use.written and not matches(excused, [use.name])):
        if re.search(r"\btarget\b.*::", declaration(use.reference.symbol)) and not is_indexed(use.reference):
            raise Refusal(f"{use.name} would be made private, and a pointer to it would not reach the copy")
    references = [spellings(each) for each in loop.walk(nodes.Reference)]
    ignored = {names[-1] for names in references if matches(excused, names)}
    ignored |= {spellings(call.routine)[-1] for call in loop.walk(nodes.Call)}
    found = _reductions(loop, excused)
    allowed = found if "reductions" in hinted.of(owner) else {}
    # PSyclone compares names as they were declared.
    signatures = [each.get_signature_and_indices()[0] for each in loop.walk(nodes.Reference)]
    skipped: list[Signature] = [each for each in signatures if str(each).lower() in ignored | allowed.keys()]
    tools = Dependences()
    hinted.element(loop).independent_iterations(dep_tools=tools, test_all_variables=True, signatures_to_ignore=skipped)
    # A scalar that is only written is the verifier's to judge: PSyclone's own transformations pass it too.
    if errors := [each for each in tools.get_all_messages() if each.code != DTCode.WARN_SCALAR_WRITTEN_ONCE]:
        reason = " ".join(dict.fromkeys(str(each).partition(": ")[2] or str(each) for each in errors))
        advice = f" The hint reductions would allow the reduction into {', '.join(found)}."
        raise Refusal(reason + (advice if found and not allowed else ""))
    names = {use.name for use in uses(owner)} | {variable_of(each) for each in owner.walk(nodes.Loop)}
    return Sharing(
        tuple(sorted(name for name in names if matches(private, [name]))),
        tuple((operator, name) for name, operator in sorted(allowed.items())),
    )


def _check_calls(loop: Any, pure: tuple[str, ...]) -> None:
    unknown = (spellings(call.routine) for call in user_calls(loop) if not call.is_pure)
    if impure := sorted({names[-1] for names in unknown if not matches(pure, names)}):
        verb = "is an array" if len(impure) == 1 else "are arrays"
        advice = "resolve_imports lets it look, and assume_pure is your word for it"
        raise Refusal(f"PSyclone cannot tell that {', '.join(impure)} {verb} or pure; {advice}")


def _check_intrinsics(loop: Any, private: tuple[str, ...], pure: tuple[str, ...]) -> None:
    for call in (call for call in loop.walk(nodes.IntrinsicCall) if not call.is_pure):
        name = call.routine.name.lower()
        if name in ("allocate", "deallocate"):
            subjects = (each for each, option in zip(call.arguments, call.argument_names, strict=True) if not option)
            if shared := [each.name for each in subjects if not matches(private, [each.name])]:
                raise Refusal(f"the loop {name}s {shared[0]}, which is shared; the hint private would allow it")
        elif not matches(pure, [name]):
            raise Refusal(f"the loop calls {name}, which is not pure")


def promises_for(hinted: HintedTree, loop: Any) -> tuple[Given, ...]:
    """The promises that bear on this loop, with globs spelt out."""
    hints = hinted.of(loop)
    found = []
    subjects = {
        "assume_independent": [spellings(use.reference) for use in uses(loop) if use.written],
        "assume_pure": [spellings(call.routine) for call in loop.walk(nodes.Call) if not call.is_pure],
    }
    for kind, references in subjects.items():
        if names := sorted({each[-1] for each in references if matches(hinted.names(loop, kind), each)}):
            found.append(replace(hints[kind], value=tuple(names)))
    opaque = loop.walk(nodes.CodeBlock) or any(each.is_pointer for each in loop.walk(nodes.Assignment))
    if opaque and "assume_safe_codeblocks" in hints:
        found.append(hints["assume_safe_codeblocks"])
    return tuple(found)


def _reductions(loop: Any, excused: tuple[str, ...]) -> dict[str, str]:
    """Scalars that the loop only accumulates into. PSyclone's own test passes `s = b - s` and misses `s + a + b`."""
    updates: dict[str, list[str | None]] = {}
    for assignment in loop.walk(nodes.Assignment):
        if type(assignment.lhs) is nodes.Reference and not is_indexed(assignment.lhs):
            updates.setdefault(assignment.lhs.name.lower(), []).append(_accumulation(assignment))
    names = [use.name for use in uses(loop)]
    found = {}
    for name, operators in updates.items():
        is_only_updated = names.count(name) == 2 * len(operators)  # each update reads it once and writes it once
        if operators[0] and len(set(operators)) == 1 and is_only_updated and not matches(excused, [name]):
            found[name] = operators[0]
    return found


def _is_exact(total: Any, operand: Any) -> bool:
    """Whether accumulating `operand` truncates nothing. An integer total of reals does, so its order matters."""
    return _type_of(total) in ("real", "complex") or _type_of(operand) == "integer"


def _type_of(expression: Any) -> str:
    datatype = expression.datatype
    datatype = getattr(datatype, "partial_datatype", None) or datatype
    return str(getattr(getattr(datatype, "intrinsic", None), "name", "")).lower()


def _accumulation(assignment: Any) -> str | None:
    own = [each for each in assignment.rhs.walk(nodes.Reference) if each.symbol is assignment.lhs.symbol]
    node = own[0] if own else assignment.rhs
    operators = set()
    while node is not assignment.rhs:
        operator = getattr(node.parent, "operator", None) or getattr(node.parent, "intrinsic", None)
        name = getattr(operator, "name", "")
        if name in ("ADD", "SUB", "MUL") and not _is_exact(assignment.lhs, node.siblings[1 - node.position]):
            return None
        operators.add("ADD" if name == "SUB" and node.position == 0 else name)
        node = node.parent
    return operators.pop() if len(operators) == 1 and operators <= set(_OPERATORS) else None
