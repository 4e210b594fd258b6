"""Random callees and calls of them, which are compiled and run before and after inlining.

    cd tests && ../.venv/bin/python -m transform.random_calls FIRST_SEED COUNT

The values are integers, so any right result has the same bits. Subscripts are in bounds, and arguments do not overlap.
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from transform.inlining import inlined

CALLS = 25  # in a program
STATE = """module state
implicit none
integer :: g = 1, cursor = 1, base = 0
type box
  integer :: v(0:7), tag
end type
end module
"""
DECLARATIONS = """use state, only: box, cursor, gg => g, base
use callees
implicit none
integer, parameter :: four = 4
integer :: a(-1:10), b(4, 0:3), c(2:5, 4, 2), i, j, k, t, x, g, n
integer, allocatable, target :: h(:), q(:, :)
integer, pointer :: p(:)
type(box) :: s(6)
allocate (h(3:14), q(0:3, 2:5))
h = [(3 * i, i = 1, 12)]; a = h + 1; b = reshape([(i, i = 1, 16)], [4, 4]); q = -b; c = 7; c(:, :, 1) = 2 * b
do i = 1, 6
  s(i)%v = a(:6) * i; s(i)%tag = i
end do
p(-2:) => h(4:14:2)
i = 1; j = 2; k = 3; t = 4; x = 5; g = 6; n = 4; gg = 1; cursor = 1; base = 0
"""
SHOWN = "print '(*(i0,1x))', a, b, c, h, q, (s(k)%v, s(k)%tag, k = 1, 6), i, j, t, x, g, n, gg, cursor, base"
# Each has at least four elements in each dimension.
VECTORS = ["a", "a(j:)", "a(9:0:-3)", "a(::2)", "b(:, j)", "b(j, :)", "h", "h(4 + cursor:)", "p", "p(-1:)", "s%tag"]
VECTORS += ["s(j)%v", "s(cursor)%v(2:6)", "s(2:)%v(j)", "q(:, 3)", "c(j + 1, :, 2)"]
STARTS = ["a(j)", "a(cursor)", "b(1, j)", "h(5)", "s(j)%v(1)", "c(2, j, 1)", "b", "b(2, 0)", "q"]
MATRICES = ["b", "q", "c(:, :, j)", "c(:, :, cursor)", "b(4:1:-1, :)", "q(:, 5:2:-1)"]
SCALARS = ["x", "g", "t", "s(j)%tag", "s(cursor)%v(j)", "c(2 + cursor, j, 2)"]
VALUES = ["2", "four", "-3", "j + 1", "(x)", "a(j) * 2", "j", "size(h)", "twice(j)", "twice(twice(i) - 1)"]
SHAPES = ["(:)", "(0:)", "(-2:)", "(low:)", "(base:)", "(n)", "(0:n - 1)", "(4)", "(low:low + 3)", "(*)", "(2:*)"]
MATRIX_SHAPES = ["(:, :)", "(0:, low:)", "(4, 4)", "(n, *)", "(0:n - 1, n)", "(n, low:low + 3)"]


class Pair:
    """A callee, and a routine that calls it."""

    def __init__(self, number, chance):
        self.name, self.chance = f"f{number}", chance
        self.is_matrix = chance.random() < 0.3
        self.shape = chance.choice(MATRIX_SHAPES if self.is_matrix else SHAPES)
        self.is_function = chance.random() < 0.3
        self.labels = 0
        self.lowers = [each.partition(":")[0] if ":" in each else "" for each in self.shape[1:-1].split(", ")]
        self.lowers = ["low0" if "low" in each else "base0" if "base" in each else each or "1" for each in self.lowers]

    def element(self):
        offsets = (self.chance.choice(["0", "3", "i", "modulo(t, 4)", "3 - i"]) for _ in self.lowers)
        return f"x({', '.join(f'{lower} + {offset}' for lower, offset in zip(self.lowers, offsets, strict=True))})"

    def section(self, first, last, step=""):
        ends = [f"{lower} + {first}:{lower} + {last}{step}" for lower in self.lowers]
        return f"x({', '.join(ends)})"

    def value(self):
        operands = [self.element(), self.element(), "y", "v", "g", "t", "i", "cursor", "factor", "twice(t)", "n"]
        operands.append(f"sum({self.section(1, 3, ':2')})")
        if "*" not in self.shape:
            operands += ["size(x)", "sum(x)", "first(x)" if not self.is_matrix else "maxval(x)", "sum(lbound(x))"]
        left, right = self.chance.sample(operands, 2)
        return f"modulo({left} {self.chance.choice('+-*')} {right}, 97)"

    def statement(self, depth=0):
        pick, condition = self.chance.choice, f"modulo({self.value()}, 3) == 0"
        targets = ["t"] if self.is_function else [self.element(), self.element(), "y", "t", "g"]
        forms = [f"{pick(targets)} = {self.value()}"] * 4
        forms += [f"if ({condition}) return", "if (present(o)) t = t + o", f"if (.not. present(o)) t = {self.value()}"]
        forms.append(f"w = {self.value()}; w(i + 1) = t; t = sum(w)")
        if not self.is_function:
            forms += [f"{self.section(0, 2)} = {self.section(3, 1, ':-1')} + t", f"call bump({self.element()}, o)"]
            forms += ["cursor = 3 - cursor", "base = base + 1", "low = low + 1", "v = v + 1"]
            forms += [] if "*" in self.shape else [f"x = x + {self.value()}", "where (x > 20) x = 1"]
        if depth < 2:
            first, second = self.statement(depth + 1), self.statement(depth + 1)
            self.labels += 1
            forms += [f"if ({condition}) then; {first}; else; {second}; end if"]
            forms += [f"if ({condition}) then; {first}; return; end if"]
            forms += [f"if (present(o)) then; t = o; {first}; else; {second}; end if"]
            forms += [f"if ({condition}) goto {self.labels}; {first}; {self.labels} continue"]
            forms += [f"do i = 0, 3; {first}; {second}; end do; i = 1"] * 2 if not depth else []
        return pick(forms)

    def callee(self):
        opening = "integer function" if self.is_function else "subroutine"
        body = [self.statement() for _ in range(self.chance.randint(1, 4))]
        if self.is_function:
            body = [f"{self.name} = 1", *body, f"{self.name} = t"]
        return f"""{opening} {self.name}(x, n, low, y, v, o)
integer, intent(in) :: n
integer, value :: low, v
integer :: x{self.shape}, y
integer, intent(in), optional :: o
integer :: i, t, low0, base0, w({self.chance.choice(["4", "4", "n"])})
i = 2; t = 5; low0 = low; base0 = base
{chr(10).join(body)}
end {opening.split()[-1]}
"""

    def caller(self):
        pick = self.chance.choice
        arrays = MATRICES if self.is_matrix else VECTORS
        if not self.shape.endswith(":)"):
            arrays = arrays + (["c(2, 1, 1)", "c"] if self.is_matrix else STARTS)
        array = pick(arrays)
        scalar = pick([each for each in SCALARS if each[0] != array[0]])
        optional = pick(["", "", ", 3", ", o=four", ", o=n"])
        size = pick(["4", "n", "four", "j + 2"])
        call = f"{self.name}({array}, {size}, {pick(VALUES)}, {scalar}, {pick(VALUES)}{optional})"
        statement = f"call {call}"
        if self.is_function:
            statement = pick([f"t = {call} + 1", f"if ({call} > 9) x = 0", f"a(modulo({call}, 5)) = 0"])
        if not statement.startswith("if"):
            statement = pick([statement, f"if (x > 0) {statement}", f"do k = 1, 2\n{statement}\nend do"])
        return f"subroutine try_{self.name}()\n{DECLARATIONS}{statement}\n{SHOWN}\nend subroutine\n"


def program(seed):
    chance = random.Random(seed)
    pairs = [Pair(number, chance) for number in range(CALLS)]
    callees = f"""{STATE}module callees
use state, only: g, cursor, base
implicit none
private :: g, cursor, base, factor
integer, parameter :: factor = 3
contains
pure integer function twice(x)
integer, intent(in) :: x
twice = 2 * x
end function
pure integer function first(x)
integer, intent(in) :: x(2)
first = x(1) - x(2)
end function
subroutine bump(x, by)
integer, intent(inout) :: x
integer, intent(in), optional :: by
x = x + 1
if (present(by)) x = x + by
end subroutine
{"".join(each.callee() for each in pairs)}end module
"""
    calls = "".join(f"call try_{each.name}()\n" for each in pairs)
    return {
        "callees.f90": callees,
        "callers.f90": "".join(each.caller() for each in pairs),
        "main.f90": f"{calls}end\n",
    }


def answers(files, directory):
    directory.mkdir()
    for name, text in files.items():
        (directory / name).write_text(text)
    compiler = ["gfortran", "-w", "-ffree-line-length-none", "-fcheck=bounds", *files]
    compiled = subprocess.run(compiler, cwd=directory, capture_output=True, text=True, check=False)
    assert not compiled.returncode, compiled.stderr
    return subprocess.run(["./a.out"], cwd=directory, capture_output=True, text=True, check=True, timeout=20).stdout


def check(seed, directory):
    """Fails unless the answers are the same. Returns the outcome of inlining."""
    files = program(seed)
    outcome = inlined(files, "callers.f90")
    before = answers(files, directory / "before")
    after = answers(files | {"callers.f90": outcome.text}, directory / "after")
    for number, (old, new) in enumerate(zip(before.splitlines(), after.splitlines(), strict=True)):
        assert old == new, f"seed {seed}: try_f{number} differs, in {directory}"
    return outcome


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as name:
            outcome = check(seed, Path(name))
        print(f"seed {seed}: {len(outcome.inlined)} calls inlined, {len(outcome.refusals)} refused", flush=True)
