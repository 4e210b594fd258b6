"""Which loop of a nest gets the threads, and how."""

import re

import pytest

from annotate.driving import Model, routine, sample, samples

FIXED_SIZE = "real :: c(300, 300, 3), d(4, 4), e(300, 300, 8)"


def nest(body, j="1, n", i="1, n"):
    return f"do j = {j}; do i = {i}; {body}; end do; end do"


# The body, and the outline of what it becomes.
CASES = {
    "tiny": (nest("d(i, j) = 0", "1, 4", "1, 4"), "j | i"),
    "few_outside": (
        f"do k = 1, 3; {nest('c(i, j, k) = i + j', '1, 300', '1, 300')}; end do; s = c(n, n, 1)",
        "parallel do collapse(2) private(i,j,k) | k | j | simd | i",
    ),
    "divides": (nest("a(i, j) = 1 / sqrt(a(i, j))"), "parallel do private(i,j) | j | simd | i"),
    "divides_a_neighbour": (nest("a(i, j) = 1 / a(i - 1, j)", i="2, n"), "parallel do private(i,j) | j | i"),
    "counter_of_an_empty_loop": (
        "do j = 1, n; do i = 1, j - 3; a(i, j) = 1 / a(i, j); end do; a(n, j) = i; end do",
        "parallel do private(i,j) schedule(static,8) | j | i",
    ),
    "halves": (nest("a(i, j) = a(i, j) / 2"), "parallel do private(i,j) | j | i"),
    "few_inside": ("do j = 2, n; do i = 1, 4; a(i, j) = a(i, j - 1); end do; end do", "j | i"),
    "triangle": (nest("a(i, j) = 1", i="1, j"), "parallel do private(i,j) schedule(static,8) | j | i"),
    "neighbours": (
        "; ".join(map(nest, ["a(i, j) = 1", "b(i, j) = 2", "b(i, j) = b(i, j) + a(j, i)"])),
        "parallel private(i,j) | do | j | i | end do nowait | do | j | i | do | j | i | end do nowait | end parallel",
    ),
    "in_a_block": (
        f"block; real :: u; {nest('u = b(i, j); a(i, j) = u')}; end block",
        "parallel do private(i,j,u) | j | i",
    ),
    "associated": (
        f"associate (z => a); {nest('z(i, j) = b(i, j)')}; end associate",
        "parallel do private(i,j) | j | i",
    ),
    "error_stop": (
        nest("if (b(i, j) < 0) error stop 'negative'; a(i, j) = sqrt(b(i, j))"),
        "parallel do private(i,j) | j | i",
    ),
    "saved_state": (nest("call count_it(a(i, j))"), "j | i"),
}
COUNTING = "subroutine count_it(x)\ninteger, save :: calls = 0\ncalls = calls + 1\nx = calls\nend\n"
LAYERS = {
    "top.f90": routine("top", "do j = 1, n; call middle(n, a(:, j), j); end do", "external middle"),
    "middle.f90": "subroutine middle(n, column, j)\nuse bottom_mod\nreal column(n)\ncall bottom(column, j)\nend\n",
    "bottom.f90": """module bottom_mod
interface
module subroutine bottom(column, j)
real :: column(:)
end subroutine
end interface
end module
""",
    "body.f90": """submodule (bottom_mod) body
contains
module procedure bottom
do i = 1, size(column)
column(i) = i * j
end do
end procedure
end submodule
""",
    "main.f90": """program main
real :: a(700, 700), b(700, 700), x(700)
integer :: map(700)
call top(700, a, b, x, map, s)
print *, a(3, 5), a(700, 700)
end program
""",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    sources = {f"{name}.f90": routine(name, body, FIXED_SIZE) for name, (body, _) in CASES.items()}
    return Model(tmp_path_factory.mktemp("choices"), sources | {"count_it.f90": COUNTING}, "--verify=error")


@pytest.mark.parametrize("name", CASES)
def test_what_is_chosen(name, model):
    assert model.outline(name) == CASES[name][1]


def test_it_all_compiles_and_sizes_that_only_a_run_knows_are_tested_then(model):
    assert model.prints() == "" and model.only_adds()
    assert re.search(r"if\(\d+d0\*n\*n >= \d+\)", model.text("neighbours")) and " if(" not in model.text("few_outside")
    assert "!$omp" not in model.text("tiny")


@pytest.mark.parametrize("name", samples("threadable"))
def test_the_outer_loop_is_won(name, tmp_path):
    model = Model(tmp_path, sample("threadable", name), "--verify=error")
    outer = [each for each in model.loops().values() if each["depth"] == 0 and each["routine"] != "col"]
    assert outer and {each["parallel"]["state"] for each in outer} == {"threaded"}
    assert model.only_adds() and model.prints() == ""


@pytest.mark.parametrize("kind", ["allocatable", "pointer", "optional"])
def test_statements_on_arrays_that_may_not_be_there_are_threaded(kind, tmp_path):
    statements = ["p = 0", "p(:, 2:) = a(:, 2:)", "p = p + a", "a(:, :) = q(2:, :)"]
    text = f"subroutine s(a, p, q)\nreal :: a(:, :)\nreal, {kind} :: p(:, :), q(:, :)\n" + "\n".join(
        [*statements, "end\n"]
    )
    model = Model(tmp_path, {"s.f90": text})
    assert model.refusals("s") == "" and len(model.entries("s", "applied")) == len(statements)


def test_calls_are_followed_across_files_and_their_routines_do_not_fork(tmp_path):
    model = Model(tmp_path, LAYERS, "--verify=error")
    assert model.outline("top") == "parallel do private(j) | j" and model.outline("body") == "i"
    assert "'bottom' runs on threads already, under a parallel loop or region of 'top'" in model.refusals("body")
    assert model.prints() == model.prints_as_written()
