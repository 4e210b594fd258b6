"""What goes to the device and what crosses, case by case. All the cases are one program, run on one device."""

import re

import pytest

from offload.devices import Model

SWEEP = "do j = 1, n; do i = 1, n; {0}(i, j) = 3 * {0}(i, j) + {1}(i, j) / 7 + i; end do; end do"
AB, BA = SWEEP.format("a", "b"), SWEEP.format("b", "a")
REMESH = "if (t == 4) then; deallocate (h); allocate (h(n + 1, n), source=2); end if"


def steps(*statements):
    return f"do t = 1, 9; {'; '.join(statements)}; end do"


CASES = {
    "once": AB,
    "printed_each_step": steps("do j = 1, n; do i = 1, n; a(i, j) = b(i, j); end do; end do", "call unseen(a, b)"),
    "copied_each_step": steps("do j = 1, n; do i = 1, n; p%x(i, j) = b(i, j); end do; end do", "q = p"),
    "now_and_then": steps(AB, BA, "if (t == 5) s = s + sum(matmul(a, a))"),
    "under_a_test": steps(AB, BA, "do j = 1, n; if (t == 5) s = 3 * s + a(j, j); end do"),
    "one_column": steps(AB, "s = s + sum(eoshift(a(:, t), 1))", "a(1, 2) = s"),
    "corners": steps(AB, "do k = 1, 2; a(k, k) = a(n, k); end do"),
    "scratch": steps("w = a + t", SWEEP.format("a", "w")),
    "crosswise": steps("do i = 1, n; do j = 1, n; a(i, j) = a(i, j) * 3 + b(i, j) * t; end do; end do"),
    "directed": steps(
        "!dir$ ivdep; do i = 1, n; !dir$ ivdep; do j = 1, n; p%x(j, i) = a(j, i) * 3 + t * i; end do; end do",
        SWEEP.format("a", "p%x"),
    ),
    "levels": steps("do j = 1, n; k = j * t; do i = 1, n; a(i, j) = a(i, j) * k + b(i, j); end do; end do"),
    "summed": steps(AB, "do j = 1, n; do i = 1, n; r = r + a(i, j); end do; end do"),
    "remeshed": f"allocate (h(n, n)); h = 1; {steps(SWEEP.format('h', 'a'), REMESH)}; a = h(:n, :)",
    "masked_on_host": f"h = a; {steps(SWEEP.format('h', 'b'), 'if (t == 5) where (b > 3) h = eoshift(b, 1)')}; a = h",
    "reshaped": f"allocate (h(2, 2)); {steps('h = a', SWEEP.format('h', 'b'), SWEEP.format('a', 'h'))}",
    "lasting": steps("call spin(n, 20)", "call spin(n, 20 + t)", "call spin(n, 20 + t)") + "; s = sum(kept(:9, 2))",
    "two_components": "allocate (p%y(n, n), p%z(0, n)); p%x = 1; p%y = 2; "
    + steps(SWEEP.format("p%x", "p%y"), "p%z = t", "if (t == 6) return", "s = sum(p%x)"),
    "pointed_at": "z => p; p%x = 1; " + steps(SWEEP.format("p%x", "a"), "if (t > 7) q = z") + "; s = sum(q%x)",
    "left_early": steps(AB, "if (t == 6) return", BA),
    "jumping": f"t = 0; 10 t = t + 1; {AB}; if (t == 7) goto 20; {BA}; goto 10; 20 continue",
    "gapped": steps(AB, "call halve(a(1:n:2, :))"),
    "pinned": steps(AB, SWEEP.format("w", "b")),
    "forced": AB,
    "texts": steps("do j = 1, n; if (word == 'x') a(1, j) = 0; end do"),
}
HINTS = """
- {at: {routines: inner_pinned}, hints: [{on_host: a}]}
- {at: {routines: spin}, hints: [{on_device: kept}]}
- {at: {routines: inner_forced}, hints: [{on_device: a}, {vector_length: 64}]}
"""
BOX = "type box\ninteger, allocatable :: x(:, :), y(:, :), z(:, :)\nend type\ninteger, allocatable :: kept(:, :)"
HALVE = """subroutine halve(x)
integer :: x(:, :), i, j
do j = 1, size(x, 2); do i = 1, size(x, 1); x(i, j) = x(i, j) / 2 + i * j - 3 * j; end do; end do
end subroutine
subroutine spin(n, m)
integer :: n, m, i, j
if (allocated(kept)) then
if (size(kept, 2) /= m) deallocate (kept)
end if
if (.not. allocated(kept)) allocate (kept(n, m), source=m)
do j = 1, m; do i = 1, n; kept(i, j) = kept(i, j) * 3 / 2 + i * j - 3 * j; end do; end do
end subroutine"""


def routine(name, body):
    return f"""subroutine {name}(n)
integer :: n, i, j, t, s, a(n, n), b(n, n), w(n, n)
integer, allocatable :: h(:, :)
type(box), target :: p, q
type(box), pointer :: z
real :: r
character(4) :: word
s = 0; r = 0; word = 'y'; allocate (p%x(n, n))
call start(a, b)
call inner_{name}()
print *, '{name}', s, int(r / 1e9), digest(a), digest(b)
contains
subroutine inner_{name}()
integer :: k
{"w = 0" * (name == "pinned")}
{body.replace("; ", chr(10))}
end subroutine
end subroutine
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    outside = """subroutine start(a, b); integer a(400), b(400); a = [(mod(7 * i, 13), i = 1, 400)]; b = 9 - a; end
integer function digest(a); integer a(400); digest = sum(a * [(i, i = 1, 400)]); end
subroutine unseen(a, b); integer a(400), b(400); b = b + cshift(a, 1); end
"""
    routines = "".join(routine(name, body) for name, body in CASES.items())
    tree = {
        "src/cases.f90": f"module cases\ninteger, external :: digest\n{BOX}\ncontains\n{routines}{HALVE}\nend module\n"
    }
    tree["src/main.f90"] = "use cases\n" + "".join(f"call {name}(20)\n" for name in CASES) + "end\n"
    return Model(tmp_path_factory.mktemp("plans"), tree | {"outside/outside.f90": outside}).build("acc", HINTS)


class Case:
    def __init__(self, model, name):
        source, record = (model.directory / "src/cases.f90").read_text(), model.record("acc", "cases")
        first = source[: source.index(f"subroutine {name}(")].count("\n") + 1
        lines = range(first, first + routine(name, CASES[name]).count("\n"))
        steps = [each for each in record["transformations"] if each["targets"][0]["line"] in lines]
        self.kernels = [x["options"] for x in steps if (x["name"], x["outcome"]) == ("offload", "applied")]
        self.refusals = "\n".join(each["reason"] for each in steps)
        moves = [each for each in record["transfers"] if each["place"]["line"] in lines]
        self.once, self.repeated = (
            [
                f"{x['direction']} {x['name']}{x['section']}{'?' * x['conditional']}"
                for x in moves
                if x["repeated"] == each
            ]
            for each in (False, True)
        )
        self.text = re.search(rf"(?s)subroutine {name}\(.*?end subroutine\nend subroutine", model.text("acc", "cases"))[
            0
        ]


def test_the_answers_are_kept(model):
    assert model.run("acc").answers == model.serial()


@pytest.mark.parametrize("name", ["once", "printed_each_step", "copied_each_step"])
def test_a_loop_that_costs_more_to_move_than_to_run_is_left_as_it_was(name, model):
    case = Case(model, name)
    assert "moving its arrays would cost more" in case.refusals
    assert case.text == routine(name, CASES[name]).rstrip()


@pytest.mark.parametrize(
    ("name", "repeated"),
    [
        ("now_and_then", ["from a?"]),
        ("one_column", ["from a(:,t)", "to a(1:1,2)"]),
        ("corners", []),
        ("scratch", []),
        ("left_early", []),
        ("reshaped", []),
        ("masked_on_host", ["from b?", "from h?", "to h?"]),
        ("remeshed", ["from h?", "to h?"]),
        ("summed", ["from a"]),
    ],
)
def test_what_crosses_inside_the_time_loop(name, repeated, model):
    case = Case(model, name)
    assert case.kernels and case.repeated == repeated


def test_an_update_keeps_the_test_that_it_is_taken_out_of(model):
    assert re.search(r"update.*self\(a.*(&\n.*)?if\(\(t == 5\)", Case(model, "under_a_test").text)


def test_scratch_is_never_copied(model):
    assert not [each for each in Case(model, "scratch").once if each.endswith(" w")]


def test_the_contiguous_index_is_innermost(model):
    assert Case(model, "crosswise").kernels == [{"model": "acc", "collapse": "2", "order": "j, i"}]
    assert Case(model, "directed").text.count("!$acc loop") == 3, "a compiler's own directive displaces none"
    assert Case(model, "levels").kernels == [{"model": "acc", "lanes": "i"}]


def test_refusals_name_their_cause(model):
    assert "order of the sum into 'r'" in Case(model, "summed").refusals
    assert "a jump backwards" in Case(model, "jumping").refusals
    assert "text" in Case(model, "texts").refusals


def test_hints_pin_an_array_to_either_side(model):
    assert "'a' stays on the host: a hint keeps it" in Case(model, "pinned").refusals
    assert len(Case(model, "forced").kernels) == 1 and "vector_length(64)" in Case(model, "forced").text
