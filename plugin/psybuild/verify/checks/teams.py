"""How a team divides a region: into units that each thread runs part of, and statements that all of them run."""

from psybuild.verify.model.graph import Access, Graph, Node, Region


def divides(region: Region, team: Region) -> bool:
    if region is team:
        return bool(region.loops) or region.directive.has("sections", "workshare")
    if team.directive.has("teams") and region.directive.has("distribute"):
        return team in region.outer.regions
    return region.team is team and not region.directive.has("barrier")


def unit_of(node: Node, team: Region) -> Region | None:
    """The work-sharing construct that the node belongs to; None if every thread of the team runs it."""
    return next((region for region in node.context.regions if divides(region, team)), None)


def runs_in_parallel(graph: Graph, team: Region) -> bool:
    """A team of one has no races. An OpenACC region with no gang loop gets one gang."""
    sizes = [v for clause, values in team.values.items() if clause.name.startswith("num_") for v in values]
    switches = [v for clause, values in team.values.items() if clause.name == "if" for v in values]
    if any(not size.parts and size.constant == 1 for size in sizes) or any(
        not v.parts and v.constant for v in switches
    ):
        return False
    return team.directive.api == "omp" or bool(sizes) or any(divides(region, team) for region in graph.regions)


def ends_with_barrier(region: Region) -> bool:
    directive = region.directive
    if directive.api != "omp" or not region.team or not region.team.directive.has("parallel"):
        return False
    waits = directive.has("do", "loop", "single", "sections", "workshare") and not directive.all("nowait")
    return waits or directive.has("barrier", "parallel")


def caller_may_own(access: Access, team: Region) -> bool:
    """In an orphaned routine, an argument that all threads write may be private in the caller."""
    replicated = access.write and unit_of(access.node, team) is None
    return team.orphaned and replicated and access.variable.kind == "dummy"
