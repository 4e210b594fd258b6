"""Routines whose storage is relocated, each with its original and its claims, and a hunt among their mutants.

python -m verify.relocations COUNT [FIRST_SEED], from tests/, runs a longer hunt.
"""

import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import product
from pathlib import Path

from psybuild.errors import UsageError
from psybuild.fortran.lexing.text import Malformed
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.fortran.tree import print_tree
from psybuild.transform.refusal import Refusal
from psybuild.transform.storage import ClosedForm, Contracted, Expanded
from psybuild.transform.variables.close_induction import close_induction
from psybuild.transform.variables.contract_array import contract_array
from psybuild.transform.variables.expand_array import expand_array
from psybuild.transform.variables.expand_scalar import expand_scalar
from transform.driving import source_of
from verify.texts import verify_text

WORK = "work_mod.work"
_MODULE = """\
module work_mod
implicit none
contains
subroutine work(n, m, a, b, u, v, s)
integer, intent(in) :: n, m
real, intent(inout) :: a(-60:60), b(-60:60), u(-9:9, -9:9), v(-9:9, -9:9), s
integer :: i, j, k
real :: t, w(m), x(n)
{}
end subroutine work
subroutine fill(y, m, z)
integer, intent(in) :: m
real :: y(m), z
integer :: k
do k = 1, m; y(k) = z + k; end do
end subroutine fill
subroutine twice(y, z)
real :: y, z
y = 2 * z
end subroutine twice
end module work_mod
"""


def expanded(old, new, *subscripts):
    return Expanded(WORK, old, new, tuple(map(parse_expression, subscripts)))


def contracted(old, new, *subscripts):
    return Contracted(WORK, old, new, tuple(each and parse_expression(each) for each in subscripts))


def closed(value, counter="i"):
    return ClosedForm(WORK, "k", "k0", counter, parse_expression(value.replace(" ", "")))


def module(statements):
    return _MODULE.format(statements).replace("; ", "\n")


@dataclass(frozen=True)
class Case:
    old: str
    new: str
    claims: tuple

    def verify(self):
        return verify_text(module(self.new), original=module(self.old), storage=self.claims)

    def edited(self, old, new):
        """The case with the same edit to both texts."""
        assert old in self.old + self.new, old
        return replace(self, old=self.old.replace(old, new), new=self.new.replace(old, new))


def _case(old, new, *claims):
    return Case(old, new, claims)


def _closing(before, after, value, counter="i"):
    """`before` ends with the header of the loop."""
    start, _, header = before.rpartition("; ")
    new = f"integer(8) :: k0; {start}; k0 = k; {header}; k = {value}; {after}"
    return _case(f"{before}; {after}", new, closed(value, counter))


T, TI = "real, allocatable :: t1(:); ", expanded("t", "t1", "i")
W, WJ = "real, allocatable :: w1(:, :); ", expanded("w", "w1", "j")
PASSED = "(int(i, kind(k0)) - 1)"
CASES = {
    "scalar": _case(
        "do i = 1, n; t = a(i) + 1; b(i) = t * t; end do",
        "real :: t1(n); do i = 1, n; t1(i) = a(i) + 1; b(i) = t1(i) * t1(i); end do",
        TI,
    ),
    "scalar, distributed": _case(
        "do i = 1, n; t = a(i) + 1; a(i) = 0; b(i) = b(i - 1) + t; end do",
        T + "allocate (t1(1:n)); do i = 1, n; t1(i) = a(i) + 1; a(i) = 0; end do; "
        "do i = 1, n; b(i) = b(i - 1) + t1(i); end do; deallocate (t1)",
        TI,
    ),
    "scalar, needed afterwards": _case(
        "t = s; do i = n, 1, -1; t = a(i) + 1; b(i) = t; end do; s = t",
        T + "t = s; allocate (t1(1:n)); do i = n, 1, -1; t1(i) = a(i) + 1; end do; "
        "do i = n, 1, -1; b(i) = t1(i); end do; if (n >= 1) t = t1(1); deallocate (t1); s = t",
        TI,
    ),
    "scalar, in one loop of two": _case(
        "do i = 1, n; t = a(i); a(i) = t * t; end do; do i = 1, n; t = a(i); b(i) = t + 1; end do",
        "real :: t1(n); do i = 1, n; t = a(i); a(i) = t * t; end do; "
        "do i = 1, n; t1(i) = a(i); b(i) = t1(i) + 1; end do",
        TI,
    ),
    "scalar, in branches and a call": _case(
        "do i = 1, n; if (a(i) > 0) then; t = 1; else; call twice(t, a(i)); end if; b(i) = t; end do",
        "real :: t1(n); do i = 1, n; if (a(i) > 0) then; t1(i) = 1; else; call twice(t1(i), a(i)); end if; "
        "b(i) = t1(i); end do",
        TI,
    ),
    "scalar, over a nest": _case(
        "do j = 1, m; do i = 0, n; t = u(i, j) * 2; v(i, j) = t + v(i, j - 1); end do; end do",
        "real, allocatable :: t1(:, :); allocate (t1(0:n, 1:m)); do j = 1, m; do i = 0, n; t1(i, j) = u(i, j) * 2; "
        "end do; end do; do i = 0, n; do j = 1, m; v(i, j) = t1(i, j) + v(i, j - 1); end do; end do; deallocate (t1)",
        expanded("t", "t1", "i", "j"),
    ),
    "array, distributed": _case(
        "do j = 1, n; do k = 1, m; w(k) = u(k, j) + 1; end do; do k = 2, m; v(k, j) = w(k) - w(k - 1); end do; end do",
        W + "allocate (w1(1:m, 1:n)); do j = 1, n; do k = 1, m; w1(k, j) = u(k, j) + 1; end do; end do; "
        "do j = 1, n; do k = 2, m; v(k, j) = w1(k, j) - w1(k - 1, j); end do; end do; deallocate (w1)",
        WJ,
    ),
    "array, whole and in a call": _case(
        "do j = 1, n; call fill(w, m, a(j)); v(1:m, j) = w(1:m) * size(w); b(j) = sum(w); end do; w = 1; s = sum(w)",
        W + "allocate (w1(lbound(w, 1):ubound(w, 1), 1:n)); do j = 1, n; call fill(w1(:, j), m, a(j)); "
        "v(1:m, j) = w1(1:m, j) * size(w); b(j) = sum(w1(:, j)); end do; deallocate (w1); w = 1; s = sum(w)",
        WJ,
    ),
    "array, with a recurrence": _case(
        "if (m < 1) return; do j = 1, n; w(1) = a(j); do k = 2, m; w(k) = w(k - 1) + u(k, j); end do; "
        "do k = m, 1, -1; v(k, j) = w(k); end do; end do",
        "real :: w1(m, n); if (m < 1) return; do j = 1, n; w1(1, j) = a(j); do k = 2, m; "
        "w1(k, j) = w1(k - 1, j) + u(k, j); end do; do k = m, 1, -1; v(k, j) = w1(k, j); end do; end do",
        WJ,
    ),
    "contracted": _case(
        "do i = 1, n; x(i) = a(i) + 1; b(i) = x(i) * x(i); end do",
        "real :: x1; do i = 1, n; x1 = a(i) + 1; b(i) = x1 * x1; end do",
        contracted("x", "x1", "i"),
    ),
    "fused, contracted": _case(
        "do i = 1, n; x(i) = a(i) + a(i - 1); end do; do j = 1, n; b(j) = x(j) * b(j - 1); end do",
        "real :: x1; do i = 1, n; x1 = a(i) + a(i - 1); b(i) = x1 * b(i - 1); end do",
        contracted("x", "x1", "i"),
    ),
    "fused, contracted to a column": _case(
        "real :: y(m, n); do j = 1, n; do k = 1, m; y(k, j) = u(k, j) + 1; end do; end do; "
        "do j = 1, n; do k = 2, m; v(k, j) = y(k, j) - y(k - 1, j); end do; end do",
        "real :: y1(m); do j = 1, n; do k = 1, m; y1(k) = u(k, j) + 1; end do; "
        "do k = 2, m; v(k, j) = y1(k) - y1(k - 1); end do; end do",
        contracted("y", "y1", None, "j"),
    ),
    "closed": _closing("k = m; do i = 1, n", "a(k) = b(i); k = k + 2; end do; s = k", f"k0 + {PASSED} * 2"),
    "closed, stepped twice and backwards": _closing(
        "k = 3; do i = n, 1, -2",
        "k = k - m; a(k) = b(i); k = 1 + k; b(k) = 0; end do; s = k",
        "k0 + (int(i, kind(k0)) - n) / (-2) * (1 - int(m, kind(k0)))",
    ),
    "closed, over a nest": _closing(
        "k = 0; do i = 1, n",
        "do j = 1, m; k = k + 1; a(k) = u(j, i); end do; end do; s = k",
        f"k0 + {PASSED} * max(int(m, kind(k0)), int(0, kind(k0)))",
    ),
}

_TRANSFORMATIONS = expand_scalar, expand_array, contract_array, close_induction
_TOKEN = re.compile(r"(?<![\w.])(?:[ijkmn]|[ts]|\d+|[abx]\(i\))(?![\w(.])")
_OTHERS = ["i", "j", "k", "m", "n", "0", "1", "2", "(i - 1)", "(i + 1)", "(n - 1)", "(m + 1)", "(k - 1)", "t", "s"]
_ADDED = ["s = s + {}", "{} = s", "if (a(1) > 0) {} = b(2)", "k = k + 1", "if (b(i) > 0) cycle", "if (b(i) > 0) exit"]
_RENAMED = {"t1(i)": "t", "t1(i, j)": "t", "w1(k, j)": "w(k)", "x1": "x(i)", "y1(k)": "y(k, j)"}


def mutant(seed):
    """A case with one or two changes: to the result alone, to both texts alike, or to the claim as well.

    For every third seed the result is instead what a transformation makes of the changed original.
    """
    chance = random.Random(seed)
    case = chance.choice(list(CASES.values()))
    for _ in range(chance.choice((1, 1, 2))):
        case = _mutated(case, chance)
    return case if seed % 3 else _transformed(case, chance)


def _transformed(case, chance):
    source = source_of(module(case.old))
    edits = []
    for loop in (each for each in source.routines[0].loops if each.counts):
        for transformation, name in product(_TRANSFORMATIONS, sorted(loop.names)):
            with suppress(Refusal):
                edits.append(transformation(source, loop, name))
    if not edits:
        return case
    result = chance.choice(edits).apply()
    body = print_tree(result.tree).partition("x(n)\n")[2].partition("\nend subroutine work")[0]
    return Case(case.old, body, result.storage)


def _mutated(case, chance):
    old, new = case.old.split("; "), case.new.split("; ")
    at = chance.randrange(len(new))
    line = new[at]
    twins = [n for n, each in enumerate(old) if _narrowed(each) == _narrowed(line)] if chance.random() < 0.6 else []
    kind = chance.choice(["token"] * 4 + ["drop", "swap", "guard", "add", "add"])
    tokens = list(_TOKEN.finditer(line))
    token, other = chance.choice(tokens or [None]), chance.choice(_OTHERS)
    added = chance.choice(_ADDED).format(chance.choice([*(x for x in _RENAMED if x in case.new), "t", "w(1)", "x(1)"]))

    def change(lines, n, spell):
        if kind == "token" and token:
            lines[n] = spell(line[: token.start()] + other + line[token.end() :])
        elif kind == "drop":
            del lines[n]
        elif kind == "swap":
            lines[n : n + 2] = lines[n : n + 2][::-1]
        elif kind == "guard":
            lines[n] = f"if (a(2) > b(n)) {lines[n]}"
        else:
            lines.insert(n + 1, spell(added))

    change(new, at, str)
    if twins:
        change(old, chance.choice(twins), _narrowed)
    claims = case.claims
    if new[at:] and new[at].startswith("k = k0") and "value" in {each.name for each in fields(claims[0])}:
        claims = (closed(new[at][4:]),)
    elif chance.random() < 0.1 and isinstance(claims[0], Expanded):
        claims = (replace(claims[0], subscripts=(parse_expression(other.replace(" ", "")),)),)
    return Case("; ".join(old), "; ".join(new), claims)


def _narrowed(line):
    """A line of a result as its original would spell it."""
    line = re.sub(r"\bt1\([^()]*\)", "t", line).replace("x1", "x(i)")
    return re.sub(r"\by1\(([^()]*)\)", r"y(\1, j)", re.sub(r"\bw1\(([^(),]*), j\)", r"w(\1)", line))


_DRIVER = """\
program driver
{uses}
implicit none
integer :: which, n, m, i
real :: a(-60:60), b(-60:60), u(-9:9, -9:9), v(-9:9, -9:9), s
read *, which, n, m
a = [(sin(1.0 * i * (n + 2)), i = -60, 60)]
b = [(cos(2.0 * i + m), i = -60, 60)]
u = reshape([(sin(3.0 * i), i = 1, 361)], [19, 19])
v = transpose(u)
s = 0.5
select case (which)
{calls}
end select
print '(10z9)', a, b, u, v, s
end program
"""
_SIZES = [(0, 0), (0, 3), (3, 0), (-2, 2), (1, 1), (4, 3), (3, 5)]


def _build(texts, directory, poison):
    """One program with all the routines. Where a variable is not set, it holds `poison`."""
    modules = [text.replace("work_mod", f"m{n}") for n, text in enumerate(texts)]
    uses = "\n".join(f"use m{n}, only: work{n} => work" for n in range(len(texts)))
    calls = "\n".join(f"case ({n})\ncall work{n}(n, m, a, b, u, v, s)" for n in range(len(texts)))
    (directory / "all.f90").write_text("".join(modules) + _DRIVER.format(uses=uses, calls=calls))
    flags = ["-w", "-fcheck=bounds", "-fno-backtrace", f"-finit-real={poison[0]}", f"-finit-integer={poison[1]}"]
    subprocess.run(["gfortran", *flags, "all.f90", "-o", poison[0]], cwd=directory, check=True)
    return directory / poison[0]


def _compiles(text, directory):
    (directory / "one.f90").write_text(text)
    return not subprocess.run(["gfortran", "-fsyntax-only", "one.f90"], cwd=directory, capture_output=True).returncode


def _output(program, which, sizes):
    given = f"{which} {sizes[0]} {sizes[1]}\n"
    done = subprocess.run([program], input=given, capture_output=True, text=True, timeout=20)
    return None if done.returncode else done.stdout


def differing(cases, directory):
    """The keys of the cases whose result prints something else than its original, and how many runs were compared.

    A run counts only if the original stays in its bounds, and reads nothing that it has not set.
    """
    texts = list(dict.fromkeys(module(each) for case in cases.values() for each in (case.old, case.new)))
    programs = [_build(texts, directory, poison) for poison in (("nan", -7), ("zero", 2))]
    outputs, wrong, compared = {}, [], 0
    for key, case in cases.items():
        old, new = (texts.index(module(each)) for each in (case.old, case.new))
        for sizes in _SIZES:
            if (old, sizes) not in outputs:
                outputs[old, sizes] = {_output(program, old, sizes) for program in programs}
            if len(outputs[old, sizes]) == 1 and None not in outputs[old, sizes]:
                compared += 1
                if _output(programs[0], new, sizes) not in outputs[old, sizes]:
                    wrong.append(key)
                    break
    return wrong, compared


def hunt(seeds, directory):
    """Counts the verdicts on mutants, and lists the seeds of those that are called safe and are not."""
    verdicts, safe, seen = Counter(), {}, set(CASES.values())
    for seed in seeds:
        try:
            if (case := mutant(seed)) in seen:
                continue
            seen.add(case)
            verdict = case.verify().verdict
        except (UsageError, Malformed):
            continue
        verdicts[verdict] += 1
        if verdict == "safe" and _compiles(module(case.old), directory):
            safe[seed] = case
    broken = [seed for seed, case in safe.items() if not _compiles(module(case.new), directory)]
    wrong, verdicts["runs"] = differing({seed: case for seed, case in safe.items() if seed not in broken}, directory)
    return verdicts, broken + wrong


if __name__ == "__main__":
    first = int(sys.argv[2]) if sys.argv[2:] else 0
    with tempfile.TemporaryDirectory() as scratch:
        counts, faulty = hunt(range(first, first + int(sys.argv[1])), Path(scratch))
    print(counts, *(f"{seed}\n  {mutant(seed).old}\n  {mutant(seed).new}" for seed in faulty), sep="\n")
