"""From a routine's text to its summary."""

import math
from dataclasses import replace

from psybuild.costs import RECURSIVE_CALL_WORK
from psybuild.fortran import statements as s
from psybuild.fortran.expressions import Expr
from psybuild.fortran.lexing.text import NOT_ANALYSABLE
from psybuild.fortran.printer import show
from psybuild.program import work
from psybuild.program.arrays.automatic import automatic_bytes, in_order
from psybuild.program.arrays.sections import MAX_SECTIONS, Section, contains, widened
from psybuild.program.arrays.temporaries import temporary_bytes
from psybuild.program.dataflow.callee_summaries import from_interface
from psybuild.program.dataflow.error_stops import fails
from psybuild.program.dataflow.side_effects import SideEffects
from psybuild.program.integers.linear import linear_of
from psybuild.program.scopes.names import GLOBAL, Scope, Variable
from psybuild.program.scopes.stack_use import block_storage, local_storage
from psybuild.program.summaries.flow import Flow
from psybuild.program.summaries.footprint import Footprint
from psybuild.program.summary import ASSOCIATION, BOUNDS, Summary, Unseen, Use, Work

MAX_GLOBALS = 600  # so that summaries do not grow with the program
_SMALL_FRAME = 1 << 14  # bytes
_MAX_UNSEEN = 8


def summarise(routine: Scope) -> Summary:
    """Make a routine's summary. If its body cannot be read, only its interface is used."""
    try:
        found = _summarise(routine)
    except NOT_ANALYSABLE:
        return from_interface(routine)
    return in_a_cycle(routine) if found.recursive else found


def in_a_cycle(routine: Scope) -> Summary:
    """The summary of a routine in a call cycle: its interface alone, which is the same wherever the cycle starts."""
    return replace(from_interface(routine), recursive=True)


def of_own_call(routine: Scope) -> Summary:
    """The summary for a routine's direct call of itself: only what that call adds to the rest of its body."""
    uses = tuple(use._replace(certain=False, by="") for use in from_interface(routine).uses)
    return Summary(uses, work=(((), RECURSIVE_CALL_WORK),))


def gives_a_pointer(routine: Scope) -> bool:
    """Whether a function returns a pointer, so that a reference to it reads or writes storage that it does not name."""
    result = routine.variable(routine.unit.result) if routine.unit.result else None
    return bool(result and result.has("pointer"))


def _summarise(routine: Scope) -> Summary:
    unit = routine.unit
    flow = Flow(routine, whole=True)
    side_effects = flow.side_effects
    footprint = _footprint(flow, routine)
    uses = _uses(flow, footprint, blur="recursive" in unit.prefix)
    if fails(unit.body, routine):
        return _always_failing(side_effects, uses)
    unseen = sorted(side_effects.unseen, key=lambda each: (each.pure, each.maybe_data, side_effects.unseen[each]))
    if len({use.ref.name for use in uses if use.ref.name[0] == GLOBAL}) > MAX_GLOBALS:
        uses = [use for use in uses if use.ref.name[0] != GLOBAL or "#" in use.ref.name]
        unseen.insert(0, Unseen(unit.name))
    if gives_a_pointer(routine):
        unseen.insert(0, Unseen(f"what '{unit.name}' points at"))
    if len(unseen) > _MAX_UNSEEN:
        unseen[_MAX_UNSEEN:] = [Unseen(unit.name)]
    automatic = automatic_bytes(routine)
    work.add(automatic, side_effects.automatic)
    return Summary(
        uses=tuple(uses),
        unseen=tuple(unseen),
        ordered=side_effects.ordered[0] if side_effects.ordered else "",
        outside=side_effects.outside,
        stops=side_effects.stops,
        directives=side_effects.directives,
        recursive=side_effects.recursive,
        result=_result(flow, routine),
        work=work.rounded(_settled(footprint.work)),
        stack=side_effects.stack + _frame_bytes(routine),
        library_calls=tuple(sorted(side_effects.library_calls)),
        failing_calls=tuple(sorted(side_effects.failing_calls)),
        failing_order=side_effects.failing_order[0] if side_effects.failing_order else "",
        automatic=in_order(_settled(automatic)),
        doubted=tuple(sorted(side_effects.doubted)),
    )


def _footprint(flow: Flow, routine: Scope) -> Footprint:
    """That of the routine's body and of what is done on entry to it."""
    flow.accesses.declarations(routine)
    on_entry = flow.accesses.here
    found = flow.walk(routine.unit.body, routine)
    found.may_do(on_entry)
    for name in routine.unit.arguments:
        dummy = routine.variable(name) if name != "*" else None
        if dummy and dummy.has("intent(out)") and (dummy.has("allocatable", "pointer") or dummy.symbol.type == "type"):
            found.may_do(Footprint(written={dummy: (Section(dummy),)}))  # it is freed, or given its defaults
            flow.accesses.parts[Section(dummy), BOUNDS] = None
    return found


def _frame_bytes(routine: Scope) -> int:
    """The routine's own stack, rounded up to a power of two so that few edits change it. A small frame counts as 0."""
    variables = sum(block_storage(routine).values()) + sum(local_storage(routine).values())
    size = variables + temporary_bytes(routine.unit.body, routine)
    return 1 << math.ceil(math.log2(size)) if size > _SMALL_FRAME else 0


def _always_failing(side_effects: SideEffects, uses: list[Use]) -> Summary:
    called = {each.name for each in side_effects.unseen if not each.pure}
    ordered = side_effects.ordered or side_effects.failing_order
    return Summary(
        tuple(use for use in uses if not use.write),
        outside=True,
        stops=True,
        fails=True,
        failing_calls=tuple(sorted({*called, *side_effects.library_calls, *side_effects.failing_calls})),
        failing_order=ordered[0] if ordered else "",
    )


def _uses(flow: Flow, found: Footprint, blur: bool) -> list[Use]:
    """List a footprint's uses. `blur` drops subscripts, since a recursive routine repeats its accesses elsewhere."""
    accesses = flow.accesses

    def use(section: Section, write: bool, certain: bool, part: str = "") -> Use:
        variable = section.variable
        ref = (section.blurred if blur else section).reference(flow.values.name_of(variable))
        by = accesses.writers.get(variable, "") if write else ""
        return Use(ref, accesses.spellings.get(variable, variable.name), write, certain and not blur, by, part)

    uses = []
    for sections in found.exposed.values():
        uses += [use(each, False, each.exact) for each in widened(map(_on_entry, sections))]
    for variable, sections in found.written.items():
        sure = _surely_set(found, variable)
        maybe = widened(_on_entry(each) for each in sections if not any(contains(one, each) for one in sure))
        uses += [use(each, True, True) for each in sure] + [use(each, True, False) for each in maybe]
    for kind in (ASSOCIATION, BOUNDS):
        parts = (
            _on_entry(each) for each, part in accesses.parts if part == kind and flow.values.arrives(each.variable)
        )
        uses += [use(each, True, False, kind) for each in widened(parts)]
    uses += [use(each, False, False, BOUNDS) for each in widened(map(_on_entry, accesses.asked))]
    return sorted(set(uses), key=lambda each: (each.write, show(each.ref), each.part, each.certain))


def _surely_set(found: Footprint, variable: Variable) -> list[Section]:
    known = [each for each in found.certain.get(variable, ()) if _on_entry(each).exact]
    return sorted(known, key=lambda each: sum(low == high for low, high in each.flat))[:MAX_SECTIONS]


def _on_entry(section: Section) -> Section:
    """The section in terms of values on entry. A bound that is known only inside the routine is left open."""
    before = section.flat
    after = [(None if a and a.temporaries else a, None if b and b.temporaries else b) for a, b in before]
    return section.with_spans(after, after == before)


def _settled(found: Work) -> Work:
    total: Work = {}
    for factors, count in found.items():
        trips = (linear_of(factor) for factor in factors)
        work.add(total, work.repeated({(): count}, (None if each.temporaries else each for each in trips)))
    return total


def _result(flow: Flow, routine: Scope) -> Expr | None:
    body = routine.unit.body
    result = routine.variable(routine.unit.result) if routine.unit.result else None
    value = flow.values.held.get(result) if result else None
    if value is None or value.temporaries:
        return None
    jumps_before_last = any(isinstance(x, s.Jump) for x in s.walk(body[:-1]))
    jumps_inside_last = bool(body and s.nested(body[-1]) and flow.jumps)
    return None if jumps_before_last or jumps_inside_last else value.expr
