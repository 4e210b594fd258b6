"""Finds work that every thread of a team repeats: storing one value, or adding the same terms to a reduction."""

from psybuild.fortran.expressions import references
from psybuild.fortran.statements import Assign, Call, If, Statement, expressions, walk
from psybuild.program.expressions.expression_types import type_of
from psybuild.program.scopes.names import Variable
from psybuild.records.finding import NOT_PROVEN, VIOLATION, Related
from psybuild.verify.checks import teams
from psybuild.verify.checks.results import Results, name_of
from psybuild.verify.model.graph import Access, Graph, Node, Region
from psybuild.verify.symbolic.solver import possible
from psybuild.verify.symbolic.terms import indices_in

_COUNTS_TWICE = ("+", "*", "ieor", ".eqv.", ".neqv.")


def check_replicated(graph: Graph, results: Results) -> None:
    """Report repeated stores and reduction terms. It marks stores `uniform`, so it runs before other race checks."""
    for team in graph.regions:
        if team.thread and not team.via and teams.runs_in_parallel(graph, team):
            if team.directive.has("distribute") and not team.directive.has("teams"):
                _check_league(results, team)
            elif not teams.divides(team, team) and not team.directive.has("master", "masked"):
                _check_team(graph, results, team)


def _check_team(graph: Graph, results: Results, team: Region) -> None:
    nodes = graph.inside(team)[:-1]
    shares = {copy.variable for copy in team.copies if copy.operator}
    by_all = (node for node in nodes if node.accesses and teams.unit_of(node, team) is None)
    writes = [a for node in by_all for a in node.accesses if a.write and (team.shares(a) or a.variable in shares)]
    if not writes:
        return
    varying = _varying(team, nodes, {write.variable for write in writes} - shares)
    reported: set[Variable] = set()
    for write in writes:
        node = write.node
        if node.statement in varying or not isinstance(node.statement, Assign) or write.doubt:
            continue
        if write.variable in shares:
            _check_share(results, team, write)
        elif _stores_once(team, write) and possible(*node.context.conditions):
            write.uniform = True
            _excuse_report(graph, write)
            if write.variable not in reported:
                _report_store(results, team, write)
            reported.add(write.variable)


def _varying(team: Region, nodes: list[Node], raced: set[Variable]) -> set[Statement | None]:
    """The statements that may not do the same in every thread."""
    statements = {node.statement for node in nodes if _stands_apart(team, node)}
    variables = set(raced)
    count = -1
    while count != len(variables) + len(statements):
        count = len(variables) + len(statements)
        for node in nodes:
            if any(not a.write and (a.variable in variables or a.variable.threadprivate) for a in node.accesses):
                statements.add(node.statement)
            if node.statement in statements:
                variables.update(a.variable for a in node.accesses if a.write and not team.shares(a))
    return statements


def _stands_apart(team: Region, node: Node) -> bool:
    context = node.context
    if context.regions[-1] is not team or context.locks or node.via or node.call or node.unseen or node.ordered:
        return True
    steering = [*context.conditions, *(end for loop in context.loops for end in (loop.lower, loop.step))]
    if any(team.thread in each.indices for each in steering if each not in team.thread_guards):
        return True
    named = references(*expressions(node.statement)) if node.statement else ()
    return any(ref.name.startswith(("omp_get_", "mpi_")) for ref in named) or any(a.indirect for a in node.accesses)


def _stores_once(team: Region, write: Access) -> bool:
    """Whether each element gets only one value. In a loop, a slower thread could store an earlier iteration's."""
    counters = {loop.counter for loop in write.node.context.loops[len(team.outer.loops) :]}
    moves = counters <= indices_in(write.subscript_values)
    return (moves or bool(write.constant)) and not (write.lock or write.reshapes or teams.caller_may_own(write, team))


def _excuse_report(graph: Graph, store: Access) -> None:
    """Exempt the call that passes a just-stored error code with a message, so that the fault is reported only once."""
    branches = (
        branch for x in walk(graph.scope.unit.body) if isinstance(x, If) for branch in (x.then, x.otherwise) if branch
    )
    call = next((branch[-1] for branch in branches if store.node.statement in branch), None)
    if isinstance(call, Call) and any(type_of(x, graph.scope).type == "character" for x in call.callee.args):
        for access in (a for node in graph.nodes if node.line == call.line for a in node.accesses):
            access.failing |= access.variable is store.variable


def _report_store(results: Results, team: Region, write: Access) -> None:
    name = name_of(write)
    message = f"race on '{name}': every thread stores the same value in {write.text}"
    fix = f"set it before the region or in a 'single', or make '{name}' private"
    results.add("same-value-write", VIOLATION, write.node.line, name, message, fix, team.anchor)


def _check_share(results: Results, team: Region, write: Access) -> None:
    """Report terms that every thread adds to a reduction. A constant outside a loop passes: it may count threads."""
    data = [a for a in write.node.accesses if not a.write and a.variable is not write.variable]
    in_loop = len(write.node.context.loops) > len(team.outer.loops)
    if write.update in _COUNTS_TWICE and (in_loop or data):
        name = name_of(write)
        sure = in_loop or any(access.variable.symbol.shape for access in data)
        message = f"every thread adds the same terms to its share of '{name}', so the reduction counts each many times"
        fix = f"share the work out with '!${team.directive.api} {'do' if team.directive.api == 'omp' else 'loop'}'"
        verdict = VIOLATION if sure else NOT_PROVEN
        results.add("wrong-reduction", verdict, write.node.line, name, message, fix, team.anchor)


def _check_league(results: Results, loop: Region) -> None:
    """Report a reduction on `distribute parallel do` that `teams` lacks: it combines threads only within each team."""
    league = teams.league_of(loop)
    for copy in loop.copies if league and not league.has_one("num_teams") else ():
        if copy.operator and league and league not in copy.original.regions:
            name = copy.original.name
            message = f"race on '{name}': every team adds its result to it"
            fix = f"add reduction({copy.operator}:{name}) to the 'teams' directive too"
            related = [Related(league.line, f"the teams share '{name}'")]
            results.add("missing-reduction", VIOLATION, loop.line, name, message, fix, loop.anchor, related)
