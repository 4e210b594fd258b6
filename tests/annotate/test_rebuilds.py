"""A file rests on what its callees do and on how it is called, and not on their text."""

import random

import pytest

TOP = """subroutine top(n, a)
real a(n, n)
do j = 1, n
{}
call middle(n, a(1, j))
end do
end
"""
MIDDLE = "subroutine middle(n, column)\nreal column(n)\ncall bottom(n, column)\n{}\nend\n"
BOTTOM = """subroutine bottom(n, column)
use state
real column(n)
do i = 1, n
column(i) = {} * column(i)
end do
{}
end
"""
STATE = "module state\nreal :: last\n{}\nend module\n"
OTHER = "subroutine other(n, x)\nreal x(n)\ndo i = 1, n\nx(i) = 0\nend do\n{}\nend\n"
# Each file's possible contents. None is its absence.
FILES = {
    "src/top.f90": [TOP.format(each) for each in ("", "print *, j", "a(1, j) = 0")],
    "src/middle.f90": [*(MIDDLE.format(each) for each in ("", "call other(n, column)", "column(n + 1) = 0")), None],
    "src/bottom.f90": [
        BOTTOM.format(*each) for each in ((2, ""), (3, ""), (2, "last = last + 1"), (2, "column(1) = last"))
    ],
    "src/state.f90": [STATE.format(each) for each in ("", "!$omp threadprivate(last)", "integer :: i")],
    "src/other.f90": [OTHER.format(each) for each in ("", "call top(n, x)", "call bottom(n, x)")],
    "src/main.f90": [None, "real a(4)\ncall top(2, a)\nend\n", "real a(999, 999)\ncall top(999, a)\nend\n"],
    "site/site.yaml": ["extends: cpu-openmp", "extends: cpu-openmp\ntransmute: {exclude: [top]}"],
}


@pytest.fixture
def built(project):
    project.write({name: contents[0] for name, contents in FILES.items() if contents[0]}).build()
    assert "!$omp" in project.text("top.f90") and "!$omp" not in project.text("bottom.f90")
    return project


def test_editing_a_body_reruns_one_file(built):
    assert built.write({"src/bottom.f90": "! a comment\n" + BOTTOM.format(3, "")}).rebuilt() == {"bottom"}
    assert built.write({"src/top.f90": TOP.format("a(1, j) = 0")}).rebuilt() == {"top"}
    assert built.rebuilt() == set()
    built.assert_equals_a_clean_build()


def test_changing_what_a_routine_writes_reruns_its_callers(built):
    rerun = built.write({"src/bottom.f90": BOTTOM.format(2, "last = last + 1")}).rebuilt()
    assert {"bottom", "top"} <= rerun and rerun.isdisjoint({"other", "state"})
    assert "!$omp" not in built.text("top.f90") and "!$omp" in built.text("bottom.f90")
    assert "what 'middle' reads, writes or costs changed" in built.why("top")
    built.assert_equals_a_clean_build()


def test_changing_an_allocation_reruns_the_loops_that_rest_on_it(project):
    main = "use grid\nread *, n\nallocate(u({}, n))\ncall shift(n)\nend\n"
    shift = "subroutine shift(n)\nuse grid\ndo j = 1, n - 1\ndo i = 1, n\nu(i, j) = u(i + 1, j)\nend do\nend do\nend\n"
    files = {"src/grid.f90": "module grid\nreal, allocatable :: u(:, :)\nend\n", "src/shift.f90": shift}
    project.write({**files, "src/main.f90": main.format("n + 1"), "site/site.yaml": "extends: cpu-openmp"}).build()
    assert "!$omp" in project.text("shift.f90")
    assert project.write({"src/main.f90": "! a comment\n" + main.format("n + 1")}).rebuilt() == {"main"}
    assert project.write({"src/main.f90": main.format("n")}).rebuilt() == {"main", "shift"}
    assert "!$omp" not in project.text("shift.f90")
    assert "the sizes of the arrays and loops in 'shift' changed" in project.why("shift")


@pytest.mark.parametrize("seed", [1, 2])
def test_never_stale(built, seed):
    chance = random.Random(seed)
    for _ in range(12):
        name = chance.choice(sorted(FILES))
        if text := chance.choice(FILES[name]):
            built.write({name: text})
        else:
            (built / name).unlink(missing_ok=True)
        built.build()
        built.assert_equals_a_clean_build()


def test_a_name_that_appears_far_down_a_chain_of_modules_reruns_the_file_that_it_reaches(built):
    chain = {"src/state.f90": "module state\nuse middle_state\nend module\n"}
    chain["src/middle_state.f90"] = "module middle_state\nuse deep_state\nend module\n"
    built.write(chain | {"src/deep_state.f90": "module deep_state\nend module\n"}).build()
    assert "!$omp" in built.text("top.f90")
    built.write({"src/deep_state.f90": "module deep_state\ninteger :: i\nend module\n"}).build()
    assert "!$omp" not in built.text("top.f90")
    built.assert_equals_a_clean_build()
