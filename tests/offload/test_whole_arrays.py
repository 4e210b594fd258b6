"""`where`, reductions, rearrangements and the source's own OpenMP loops run on the device, between other kernels."""

import re

import pytest

from offload.devices import Model
from support import psybuild

SWEEP = "do j = 2, m + 1; do i = -1, n - 2; a(i, j) = a(i, j) / 2 + b(i + 2, j - 1) + t * i; end do; end do"
LOOP = "do j = 1, m; do i = 1, n; {}; end do; end do"
HALVE, RAISE = LOOP.format("y = b(i, j) / 2; b(i, j) = y + t"), LOOP.format("p%x(i, j) = p%x(i, j) + b(i, j)")
REGION = "!$omp parallel private(y, k); {}; !$omp end parallel"

# Each runs after SWEEP in a time loop. The shapes are a(-1:n-2, 2:m+1), b(n, m), c(m, n), v(n * m) and w(3 * n * m).
STAYING = {
    "masked": "where (a > b) a = a - b",
    "branches": "where (a > 5); b = a / 4; elsewhere (b < 0); a = b; where (q > 1) b = 1; else where; b = t; end where",
    "masked_sections": "where (a(0:, :m) > q(2:, :m - 1)) b(:n - 1, 2:) = cshift(a(0:, 3:), 2)",
    "shifted": "b = cshift(a, 1) - 2 * a + cshift(a, shift=-t, dim=2)",
    "shifted_twice": "b = cshift(cshift(a + 1, -1, 2), 3 * n + 1) / 4",
    "transposed": "c = transpose(a) + c; b = transpose(c / 8)",
    "copies": "b = spread(a(:, 3), 2, m) / 4 - spread(a(0, :), dim=1, ncopies=n) / 8",
    "flat": "v = reshape(a, [n * m]); c = reshape(v, (/ m, n /)); b = reshape(c, shape(b)) / 4",
    "interleaved": "do k = 1, 3; w(k::3) = reshape(a / k, [n * m]); end do; k = 3; b = reshape(w(2::k), [n, m]) / 4",
    "strides": "v = w(1::3) + t; w(3 * n * m:1:-3) = v / 2; b(:, 1) = v(1:2 * n:2)",
    "allocating": "h = transpose(a); g = reshape(a, [n * m]); b(1, :) = h(:, 2) + g(:m)",
    "in_place": "a = (cshift(a, 1) + cshift(a, -1, 2) - a) / 4; b(2:, :) = b(:n - 1, :) / 2; p%x = p%x(n:1:-1, :) + b",
    "concurrent": "do concurrent (j = 1:size(b, 2), i = 1:n:2, i /= j); b(i, j) = a(i - 2, j + 1) / 4; end do",
    "concurrent_nest": "do concurrent (j = 1:m); do concurrent (i = 1:n); b(i, j) = t; end do; c(j, :) = j; end do",
    "foralls": "forall (i = 1:n, j = 1:m) c(j, i) = b(i, j); forall (j = 1:m); b(:, j) = c(j, :) / 2; end forall",
    "extremes": "s = s + maxval(abs(a) * 0.5) - minval(a - b, mask=b > -50); b = b / maxval(abs(p%x) + 1)",
    "tests": "if (any(a > 20) .and. .not. all(b < 3)) s = s + count(a > b); if (maxval(q) > 3) call bump(s, minval(q))",
    "integers": "q = int(a); s = s + sum(q) + sum(q * q, q > 2) + dot_product(q(:, 1), q(:, 2))",
    "printed": "print *, 'most', maxval(a), 'of maxval(b)'",
    "summed": "s = s + sum(a) + dot_product(v, v)",
    "threads": f"!$omp parallel do private(i, y) schedule(dynamic); {HALVE}; !$omp end parallel do",
    "region": REGION.format(f"!$omp do; {HALVE}; if (t > 2) then; !$omp do; {RAISE}; end if"),
}
LEAVING = {
    "index_kept": "k = 7; do concurrent (k = 1:m, i = 1:n); b(i, k) = a(i - 2, k + 1); end do; s = s + k",
    "forall_shifts": "forall (i = 2:n, j = 1:m) b(i, j) = b(i - 1, j) + a(i - 2, j + 1)",
    "mask_changes": "where (a(:n - 3, :) > 0) a(0:, :) = 1",
    "ordered": "s = s + sum(a)",
    "padded": "b = reshape(a(:, :3), [n, m], pad=[1d0])",
    "carried": "!$omp parallel do private(i) num_threads(1); " + LOOP.format("a(i - 2, 2) = a(i - 2, 2) + b(i, j)"),
    "replicated": REGION.format(f"k = 2; !$omp do; {HALVE}"),
}
# The answer for no elements, or none but NaNs, is the intrinsic's own.
EDGES = {
    "empty": "s = s + maxval(a(:, 3:t)) / huge(s) + min(minval(q(:, 3:t)), 7) + sum(q(:, 3:t)) + count(a(:, 3:t) > 0)",
    "not_numbers": "y = 0; if (t > 2) p%x = y / y; p%x(2, 2) = merge(y / y, 1d0, t > 3); print *, maxval(p%x); p%x = 1",
}
CASES = STAYING | LEAVING | EDGES
HINTS = """
- {at: {routines: summed}, hints: [reductions]}
- {at: {routines: tests}, hints: [{assume_pure: bump}]}
"""


def routine(name):
    body = f"do t = 1, steps; {SWEEP}; {CASES[name]}; end do".replace("; ", "\n")
    return f"""subroutine {name}(n, m, steps)
integer :: n, m, steps, i, j, k, t, q(n, m)
real(8) :: a(-1:n - 2, 2:m + 1), b(n, m), c(m, n), v(n * m), w(3 * n * m), s, y
real(8), allocatable :: h(:, :), g(:)
type(box) :: p
allocate (p%x(n, m))
call start(a, n * m); call start(b, n * m); call start(c, n * m); call start(p%x, n * m)
call start(v, n * m); call start(w, 3 * n * m)
s = 0; q = int(b)
{body}
print '(a, 6es20.11)', '{name}', s, digest(a, n * m), digest(b, n * m), digest(p%x, n * m), digest(w, 3 * n * m)
end subroutine
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    outside = """subroutine start(a, n); real(8) a(n); a = [(mod(7 * i, 13) - 4, i = 1, n)]; end
real(8) function digest(a, n); real(8) a(n); digest = sum(a * [(i, i = 1, n)]); end
subroutine bump(s, k); real(8) s; s = s + k; end
"""
    head = "module cases\nreal(8), external :: digest\ntype box\nreal(8), allocatable :: x(:, :)\nend type\ncontains\n"
    calls = "".join(f"if (name == '{name}' .or. name == 'all') call {name}(24, 17, steps)\n" for name in CASES)
    arguments = "call get_command_argument(1, name)\nread (name, *) steps\ncall get_command_argument(2, name)\n"
    tree = {
        "src/cases.f90": f"{head}{''.join(map(routine, CASES))}end module\n",
        "src/main.f90": f"use cases\ninteger :: steps\ncharacter(20) :: name\n{arguments}{calls}end\n",
        "outside/outside.f90": outside,
    }
    return Model(tmp_path_factory.mktemp("arrays"), tree).build("acc", HINTS, "--fflags=-fopenmp")


def text_of(model, name):
    return re.search(rf"(?s)subroutine {name}\(.*?end subroutine\n", model.text("acc", "cases"))[0]


def numbers(words):
    return [f"{float(each):.9e}" if re.match(r"-?\d", each) else each for each in words]


@pytest.mark.parametrize("device", ["acc", "flang"])
def test_the_answers_are_kept(device, model):
    if device != "acc":
        model.build(device, HINTS)
    assert numbers(model.run(device, 5, "all").answers) == numbers(model.serial(5, "all"))
    assert not [each for each in model.record(device, "cases")["findings"] if each["verdict"] == "violation"]


@pytest.mark.parametrize(("device", "is_queued"), [("flang", False), ("omp", True)])
def test_flang_queues_no_kernel_beside_threads_on_the_host(device, is_queued, tmp_path):
    steps = f"do t = 1, 99; {HALVE}; {HALVE}; end do; !$omp parallel; print *, b; !$omp end parallel"
    model = Model(
        tmp_path,
        {"src/a.f90": f"real :: b(99, 99); integer :: t; m = 99; n = 99; b = 1; {steps}; end\n".replace("; ", "\n")},
    )
    model.annotate(device, "", "--fflags=-fopenmp")
    assert "!$omp target" in model.text(device, "a") and ("nowait" in model.text(device, "a")) == is_queued


@pytest.mark.parametrize(("flags", "is_offloaded"), [("", True), ("-fopenmp", False)])
def test_openmp_that_no_flag_turns_on_is_no_obstacle(flags, is_offloaded, tmp_path):
    small = "!$omp do; do i = 1, 2; c = i; end do"
    steps = f"!$omp parallel private(t, c); !$ k = 2; do t = 1, 99; call halve(); end do; {small}; !$omp end parallel"
    head = "real :: b(99, 99); integer :: t; m = 99; n = 99; b = 1; k = 1"
    text = f"{head}; {steps}; print *, k, sum(b); contains; subroutine halve(); !$omp do; {HALVE}; end; end\n"
    model = Model(tmp_path, {"src/a.f90": text.replace("; ", "\n")})
    model.annotate("acc", "", f"--fflags={flags}", "--verify=warn")
    assert ("!$acc parallel" in model.text("acc", "a")) == is_offloaded
    assert "lost" not in psybuild("report", "acc", cwd=tmp_path).stdout
    model.link("acc")
    assert model.run("acc").answers == model.serial()


@pytest.mark.parametrize("name", STAYING)
def test_no_field_crosses(name, model):
    assert model.run("acc", 3, name).large() == model.run("acc", 6, name).large() != (0, 0)


@pytest.mark.parametrize("name", LEAVING)
def test_what_a_device_would_change_stays_as_it_was_written(name, model):
    lines = text_of(model, name).splitlines()
    assert all(each in lines for each in CASES[name].split("; "))
