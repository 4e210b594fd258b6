"""The order and the reach of calls."""

from psybuild.program.call_graph import CallGraph

CALLS = {"main": ["step", "unseen"], "step": ["even", "leaf"], "even": ["odd"], "odd": ["even", "leaf"], "leaf": []}


def test_callers_come_first_but_for_the_calls_that_close_a_cycle():
    graph = CallGraph(CALLS, {"main"})
    assert graph.callers_first == ["main", "step", "even", "odd", "leaf"]
    assert graph.back_edges == {("odd", "even")}
    assert graph.under_recursion == {"even", "odd", "leaf"}
    assert graph.without_back_edges().reached(["odd"]) == {"odd", "leaf"}


def test_a_routine_that_calls_itself_is_a_cycle():
    assert CallGraph({"main": ["again"], "again": ["again"]}).under_recursion == {"again"}


def test_a_search_stops_at_excluded_routines():
    assert CallGraph(CALLS).reached(["main", "unseen"], {"even"}) == {"main", "step", "leaf"}
