"""What statements and calls read and write, and that each domain sees the same."""

import pytest

from program.routines import routine
from psybuild.device.summary.facts import GlobalFacts
from psybuild.device.summary.statements import AccessCollector
from psybuild.fortran.printer import show
from psybuild.program.dataflow.access import Access
from psybuild.program.dataflow.accesses import accesses_of
from psybuild.program.dataflow.call_sites import ResolvedCall
from psybuild.program.dataflow.effects import effects_of
from psybuild.program.linked.surveyor import survey
from psybuild.program.summaries.flow import Flow

DECLARATIONS = """\
real, allocatable :: w(:), v(:)
real, pointer :: p(:)
real, target :: q(9)
integer, allocatable :: codes(:)
character(80) :: text(9), message
type(box) :: x
"""


def listed(statement):
    """Each access as `mode designator`, with `?` if it is not certain."""
    scope = routine(DECLARATIONS + statement)
    found = []
    for event in accesses_of(scope.unit.body[0], scope):
        for access in event.variables if isinstance(event, ResolvedCall) else [event]:
            if isinstance(access, Access):
                found.append(f"{access.mode.name.lower()} {show(access.expr)}{'' if access.certain else '?'}")
    return ", ".join(found)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("a(i) = b(j) + t", "read j, read b(j), read t, read i, write a(i)"),
        ("do i = 1, n; t = 0; end do", "read n, write i"),
        ("do concurrent (i = 1:n); a(i) = 0; end do", "read n"),
        ("associate (y => a(i), z => t + 1); end associate", "read i, bind a(i), read t"),
        ("p(1:k) => q", "point_at q, read k, repoint p(1:k)"),
        ("allocate (w(n), stat=codes(k))", "read n, allocate w(n), read k, write codes(k)"),
        ("deallocate (w, stat=x%status, errmsg=message)", "deallocate w, write x%status, write message?"),
        ("error stop k, quiet=flag", "read k, read flag"),
        ("nullify (p)", "nullify p"),
        ("read (5, *) t", "write t?"),
        ("write (text(k), *) t", "read t, read k, write text(k)"),
        ("open (7, iostat=k, iomsg=message)", "write k, write message?"),
        ("i = size(dim=k, array=a)", "read k, inquire a, write i"),
        ("flag = associated(p, q)", "inquire p, inquire q, write flag"),
        ("call random_number(t)", "write t"),
        ("call move_alloc(w, v)", "update w?, write v"),
        ("call mpi_comm_rank(j, i, k)", "read j, write i, write k"),
        ("call unseen(a(i), t + 1)", "read i, read t, update a(i)?"),
    ],
)
def test_a_statement_lists_its_accesses_in_order(statement, expected):
    assert listed(statement) == expected


@pytest.mark.parametrize(
    ("statement", "expected"),
    [("w = a", True), ("x%held = a", True), ("w = 0", False), ("w = abs(w) + a", False), ("w(:) = a", False)],
)
def test_an_assignment_may_reallocate_unless_the_shapes_must_agree(statement, expected):
    scope = routine(DECLARATIONS + statement)
    assert accesses_of(scope.unit.body[0], scope)[-1].may_reallocate == expected


def walked(scope):
    flow = Flow(scope, whole=False)
    return flow, flow.walk(scope.unit.body, scope)


def on_host(scope):
    """What the plan for a device sees: the arrays that are used, and those that are allocated or freed."""
    collector = AccessCollector(GlobalFacts())
    collector.statement(scope.unit.body[0], scope)
    uses = {collector.named[datum].name: use for datum, use in collector.found.uses.items()}
    return uses, {collector.named[datum].name for datum in collector.found.allocations}


@pytest.mark.parametrize("statement", ["p(k:) => q", "p(1:k) => q", "i = size(dim=k, array=a)"])
def test_sections_have_the_reads_in_a_pointers_bounds_and_in_keywords(statement):
    scope = routine(DECLARATIONS + statement)
    assert scope.variable("k") in walked(scope)[1].exposed


def test_a_status_in_an_allocatable_array_is_written_and_not_allocated():
    scope = routine(DECLARATIONS + "allocate (w(n), stat=codes(2))")
    assert {part for variable, part in effects_of(scope.unit.body, scope).writes if variable.name == "codes"} == {""}
    assert {section.variable.name for section, _ in walked(scope)[0].accesses.parts} == {"w"}
    uses, allocated = on_host(scope)
    assert uses["codes"].writes
    assert allocated == {"w"}


def test_the_host_reads_the_subscript_of_an_internal_file():
    assert on_host(routine(DECLARATIONS + "write (text(codes(1)), *) t"))[0]["codes"].reads


def test_unseen_code_may_write_the_target_of_an_intent_in_pointer():
    interface = "interface\nsubroutine unseen(r)\nreal, pointer, intent(in) :: r(:)\nend subroutine\nend interface"
    assert on_host(routine(DECLARATIONS + "call unseen(p)", interface))[0]["p"].writes


FINALISED = "type guard\ncontains\nfinal :: close\nend type\ninteger :: level"
CLOSE = "subroutine close(g)\ntype(guard) :: g\nlevel = level + 1\nend subroutine"


def test_leaving_a_block_runs_its_finalisers():
    scope = routine("block\ntype(guard) :: g\nend block", FINALISED, CLOSE)
    assert effects_of(scope.unit.body, scope).changes_anything


def test_a_finaliser_may_change_a_module_variable_that_a_later_subscript_uses():
    scope = routine("type(guard), allocatable :: g\ndeallocate (g)\na(level) = 0", FINALISED, CLOSE)
    (write,) = (use for use in scope.program.summary(scope).uses if use.name == "a")
    assert show(write.ref) == "a"


def test_a_scalar_of_a_common_block_that_is_taken_for_an_array_reaches_what_follows():
    fill = "subroutine fill(r)\nreal :: r(4)\nr = 0\nend subroutine"
    scope = routine("common /c/ first, second\ncall fill(first)", procedures=fill)
    assert effects_of(scope.unit.body, scope).changes_anything


def test_a_size_that_a_procedure_with_only_an_interface_may_set_is_unknown():
    interface = "interface\nsubroutine unseen(m)\ninteger, intent(out) :: m\nend subroutine\nend interface"
    scope = routine("k = 2\ncall unseen(k)", interface)
    assert list(survey([scope]).stores[scope.variable("k").identity]) == [2, None]
