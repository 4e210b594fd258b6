"""Building small routines with hints, and running them."""

import json
import re
from pathlib import Path

from support import need, psybuild, run, write

WORST_ORDER = Path(__file__).with_name("worst_order.c")
FLAGS = ["-fopenmp", "-fopenacc", "-fwrapv", "-fcheck=bounds", "-ffree-line-length-none"]

# Integers, so that any right order of the work gives the same bits.
HELPERS = """
module helpers
  implicit none
  integer, parameter :: width = 3
  integer :: counter = 0, table(0:20) = 2
  type box
    integer :: scale = 3, cells(0:20) = 1
  end type
contains
  pure integer function twice(x)
    integer, intent(in) :: x
    twice = 2 * x
  end function
  integer function next()
    counter = counter + 1
    next = counter
  end function
  subroutine bump(x)
    integer, intent(inout) :: x
    x = 3 * x + 1
  end subroutine
  pure subroutine add(x, y)
    integer, intent(inout) :: x
    integer, intent(in) :: y
    x = 3 * x + y
  end subroutine
end module
"""


def module(name, body):
    """Statements are separated by ';'. Declarations may come first, and other routines after 'contains'."""
    body, _, others = body.partition("contains")
    body, others = ("\n".join(line.strip() for line in text.split(";")) for text in (body, others))
    return f"""module {name}_mod
use helpers, only: width, counter, table, box, twice, next, bump, add
implicit none
contains
subroutine {name}(n, a, b, c, x, y, map, s)
integer, intent(in) :: n, map(n)
integer, intent(inout) :: a(0:n + 1, 0:n + 1), b(0:n + 1, 0:n + 1), c(0:n + 1, 0:n + 1), x(0:n + 1), y(0:n + 1), s
integer :: i, j, k, t, u, w(0:n + 1)
{body}
end subroutine
{others}
end module
"""


def _driver(names):
    uses = "".join(f"use {name}_mod, only: {name}\n" for name in names)
    calls = "".join(f"call try('{name}', {name})\n" for name in names)
    return f"""{uses}use helpers
{calls}contains
subroutine try(name, routine)
  character(*) :: name
  external routine
  integer, allocatable :: a(:), b(:), c(:), x(:), y(:), map(:), all(:)
  integer :: s, hash, n, i
  hash = 0
  do n = 0, 11
    a = [(mod(i * 37, 101) - 50, i = 1, (n + 2)**2)]; b = mod(a * a, 89) - 40; c = mod(a * b, 83)
    x = a(:n + 2); y = b(:n + 2); map = [(1 + mod(i * i, n), i = 1, n)]; s = 5; counter = 0; table = 2
    call routine(n, a, b, c, x, y, map, s)
    all = [a, b, c, x, y, s, counter, table]
    do i = 1, size(all)
      hash = 31 * hash + all(i)
    end do
  end do
  print *, name, hash
  flush(6)
end subroutine
end
"""


def answers(directory, names, text):
    """A hash of what each routine computes, at sizes from 0 up."""
    write(directory, {"all.f90": "\n".join([HELPERS, text, _driver(names)])})
    run(need("gcc"), "-c", WORST_ORDER, cwd=directory)
    run(need("gfortran"), *FLAGS, "all.f90", "worst_order.o", "-o", "all", cwd=directory)
    return dict(line.split() for line in run("./all", cwd=directory, timeout=20).stdout.splitlines())


class Built:
    def __init__(self, out):
        self.out = Path(out)

    def text(self, name):
        return (self.out / f"{name}.f90").read_text()

    def record(self, name):
        return json.loads((self.out / f"{name}.opt.json").read_text())

    def entries(self, name, outcome):
        return [each for each in self.record(name).get("transformations", ()) if each["outcome"] == outcome]

    def refusals(self, name):
        return "\n".join(f"{each['name']}: {each['reason']}" for each in self.entries(name, "refused"))

    def outline(self, name):
        """Directives, loops and exchanges on one line, without the ends of loops, the guards and the serial copies."""
        found = []
        text = self.text(name).partition("\n!$ subroutine psy_share_modes")[0]
        for line in re.sub(r"&\n\s*(!\$\w+)?\s*&", "", text).lower().splitlines():
            line = " ".join(line.split()).replace(" default(shared)", "").replace(" schedule(static)", "")
            line = re.sub(r" if\(.*", "", line)
            if line.startswith(("!$omp", "!$acc")) and not re.match(r"!\$\w+ end (.*do|target|parallel loop)$", line):
                found.append(line[6:])
            elif loop := re.match(r"do (\w+) =|call (\w+%halo_exchange\w*)", line):
                found.append(loop[1] or loop[2])
        return " | ".join(found)


def build(directory, tree, *options, site="site", **keywords):
    """Write the tree, and build its src/ with a site."""
    write(directory, tree)
    words = ["--source", "src", "--site", site, "--out", "out", "--fc", need("gfortran"), "-j", 1]
    return psybuild("build", *words, *options, cwd=directory, **keywords)


def through_psyclone(tree):
    """The tree with a Python step at the end of each hint file, so that PSyclone follows it."""
    stepped = {name: f"{text}\n- step: idle.step" for name, text in tree.items() if name.endswith(".yaml")}
    return tree | stepped | {"site/transmute/idle.py": "def step(psyir):\n    pass\n"}
