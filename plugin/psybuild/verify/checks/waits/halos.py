"""LFRic halos: a loop may read only as deep as the field is known to be clean."""

from psybuild.fortran.statements import Call, If, nested
from psybuild.program.scopes.names import Variable
from psybuild.records.finding import Related
from psybuild.verify.checks.results import Results, name_of, verdict_of
from psybuild.verify.model.calls.kernels import is_field_data, origin
from psybuild.verify.model.dataflow import solve
from psybuild.verify.model.graph import Access, Graph, Node
from psybuild.verify.symbolic.solver import Answer, decide
from psybuild.verify.symbolic.terms import Term, apply, at_least, negate, term, unknowns

Field = tuple[Variable, tuple[Term, ...]]
History = tuple[frozenset[Term], int]  # depths to which it is clean, and the line that last made it dirty
State = dict[Field, frozenset[History]] | None  # one history for each path to here; None if unreachable
_ON_ENTRY: frozenset[History] = frozenset([(frozenset(), 0)])
_WHOLE_HALO = apply("call get_halo_depth", integer=None)
# A marker among a history's depths: even the annexed values, which owned cells share with other ranks, are stale.
_ANNEXED_STALE = Term(-1)
_OWNED = ("get_last_dof_owned", "get_last_dof_annexed", "get_last_edge", "get_last_inner", "get_ncell", "get_undf")


def loop_depth(node: Node) -> Term | None:
    """How far into the halo the node's loop runs; None if its bound is not one of LFRic's."""
    for loop in reversed(node.context.loops):
        bound = loop.upper.atom
        found = origin(loop.upper, "get_last_halo", "get_last_dof_halo")
        if bound and found:
            if bound == found:
                return found.args[-1] if len(found.args) > 1 + ("colour" in found.function) else _WHOLE_HALO
            return bound.args[-1]  # a table of bounds, by colour and depth
        if origin(loop.upper, *_OWNED):
            return Term(0)
    return None


def depth_needed(access: Access) -> Term | None:
    """The depth to which the halo must be clean for this access; None if that is not known."""
    depth = loop_depth(access.node)
    use = access.kernel
    if use is None:
        return Term(0) if access.write else depth
    if not use.field or use.mode == "gh_write":
        return Term(0)
    if depth is None or not use.mode:
        return None
    if use.mode == "gh_inc":  # increments to the outermost cells are discarded
        return depth - 1 if depth != Term(0) else depth
    return depth + (use.stencil or 0)


def _field(access: Access) -> Field:
    return access.variable, tuple(value for slot, value in access.subscripts if slot[0] == "")


def check_halos(graph: Graph, results: Results) -> None:
    if not any(node.call and node.call.target and node.call.callee.library for node in graph.nodes):
        return  # built without distributed memory
    tests = {negate(at_least(n.call.result)): n for n in graph.nodes if n.call and n.call.callee.name == "is_dirty"}
    start: State = {}
    states = solve(graph.nodes, start, lambda node, state: _transfer(node, state, tests), _join)
    by_hand = any(not _guards_exchange(node) for node in tests.values())
    for node, state in states.items():
        for access in node.accesses if state is not None else ():
            if is_field_data(access) and access.path == ("data",) and loop_depth(node) is not None:
                _check_read(results, access, (state or {}).get(_field(access), _ON_ENTRY), by_hand)


def _guards_exchange(test: Node) -> bool:
    """Whether an `is_dirty` test only guards a halo exchange. Any other use picks a depth in a way not modelled."""
    if not isinstance(test.statement, If):
        return False
    guarded = nested(test.statement)
    return all(isinstance(x, Call) and x.callee.parts[-1].name.startswith("halo_exchange") for x in guarded)


def _join(left: State, right: State) -> State:
    if left is None or right is None:
        return right if left is None else left
    return {field: left.get(field, _ON_ENTRY) | right.get(field, _ON_ENTRY) for field in left | right}


def _transfer(node: Node, state: State, tests: dict[Term, Node]) -> State:
    if state is None or node.skips:  # ignore the path that skips a loop, as no cells are then computed
        return None
    call = tests[node.assumes].call if node.assumes in tests else node.call
    if call and call.target:
        name = call.callee.name
        field = _field(call.target)
        histories = state.get(field, _ON_ENTRY)
        if name == "set_dirty":
            dirtied = frozenset((clean & {_ANNEXED_STALE}, node.line) for clean, _ in histories)
            return {**state, field: dirtied}
        if call.arguments and (name in ("set_clean", "halo_exchange", "halo_exchange_finish") or node.assumes):
            depth = call.arguments[0].value
            cleaned = frozenset((clean - {_ANNEXED_STALE} | {depth}, line) for clean, line in histories)
            return {**state, field: cleaned}
    for access in node.accesses:
        use = access.kernel
        if access.write and is_field_data(access) and (use is None or use.mode) and (computed := loop_depth(node)):
            history = (_clean_after(access, computed), node.line)
            state = {**state, _field(access): frozenset([history])}
    return state


def _clean_after(write: Access, computed: Term) -> frozenset[Term]:
    """The depths to which a field is clean once a loop has written it to the depth `computed`."""
    clean = computed - 1 if _increments(write) else computed
    # The loop's other iterations still find the halo as clean as this one needed it.
    depths = {clean, depth_needed(write) or clean}
    if write.node.context.loops[-1].upper.function == "call get_last_dof_owned":
        depths.add(_ANNEXED_STALE)
    return frozenset(depths)


def _increments(access: Access) -> bool:
    return access.kernel is not None and access.kernel.mode in ("gh_inc", "gh_readinc")


def _check_read(results: Results, access: Access, histories: frozenset[History], by_hand: bool) -> None:
    node = access.node
    needed = depth_needed(access)
    anchor = node.context.loops[-1].line
    if needed is None and loop_depth(node) != Term(0):
        _report_no_metadata(results, access, anchor)
    _check_annexed(results, access, histories, anchor)
    if needed is None or (not needed.terms and needed.constant <= 0):
        return
    results.checked(anchor, "halo read")
    for clean, line in sorted(histories, key=lambda history: (history[1], len(history[0]))):
        answer = _is_deeper(needed, sorted(clean, key=str))
        if not answer:
            continue
        # A loop over the halo alone relies on what the caller has put there.
        halo_only = any(origin(loop.lower, *_OWNED) for loop in node.context.loops)
        if by_hand or halo_only or (not line and access.variable.kind == "dummy"):
            answer = Answer.PERHAPS
        name = name_of(access)
        proxy = access.variable.name
        depth_text = "" if needed.terms else f" to depth {needed.constant}"
        message = f"the halo of '{name}' is read{depth_text}, but may be out of date"
        fix = f"call {proxy}%halo_exchange{depth_text or ' deep enough'} before the loop"
        related = [Related(line, f"'{proxy}' is last changed here")] if line else []
        results.add("dirty-halo", verdict_of(answer), node.line, name, message, fix, anchor, related)


def _is_deeper(needed: Term, clean: list[Term]) -> Answer:
    """Whether the depth that is needed passes every depth that is clean. Unknown depths are at least one."""
    given = [at_least(_WHOLE_HALO, needed)]
    given += [at_least(term(atom), 1) for atom in sorted(unknowns([needed, *clean]))]
    deeper = [at_least(needed, depth + 1) for depth in (Term(0), *clean)]
    return decide(tuple(given), tuple(deeper))


def _report_no_metadata(results: Results, access: Access, anchor: int) -> None:
    if any(finding.loop_line == anchor for finding in results.findings.values()):
        return
    name = name_of(access)
    message = f"the kernel's metadata cannot be seen, so whether it reads the halo of '{name}' is not known"
    fix = "verify this file together with the kernel's module"
    results.add("dirty-halo", verdict_of(Answer.PERHAPS), access.node.line, name, message, fix, anchor)


def _check_annexed(results: Results, access: Access, histories: frozenset[History], anchor: int) -> None:
    stale = [line for clean, line in histories if _ANNEXED_STALE in clean]
    if stale and access.kernel and access.kernel.continuous and _increments(access):
        name = name_of(access)
        proxy = access.variable.name
        message = f"the kernel adds to the annexed values of '{name}', but only its owned values have been set"
        fix = f"call {proxy}%halo_exchange to depth 1 before the loop"
        related = [Related(min(stale), f"'{proxy}' is last changed here")]
        results.add("dirty-halo", verdict_of(Answer.CERTAIN), access.node.line, name, message, fix, anchor, related)
