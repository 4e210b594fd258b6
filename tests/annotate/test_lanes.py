"""Generated loops that get `simd`, compiled with optimisation, give the serial bits."""

import random

import pytest

from support import need, psybuild, run, write

COUNT = 60
USUAL = ["b(i,j)", "b(i,j)", "b(i+1,j)", "b(j,i)", "c(i,j)", "s", "2.5"]
RISKY = ["t", "u", "a(i,j)", "a(i,j)", "a(i-1,j)", "c(i+1,j)", "w(i)", "w(1)", "real(i)"]
FORMS = ["({}+{})", "({}*{})", "({}/(1+abs({})))", "sqrt(abs({}-{}))", "max({},{})"]
MAIN = """real a(302,302), b(302,302), c(302,302), s
{}
contains
subroutine start
do j = 1, 302; do i = 1, 302
a(i,j) = mod(7*i+j, 11) / 9.; b(i,j) = mod(i+3*j, 13) / 7.; c(i,j) = mod(i*j, 5) / 3.
end do; end do
s = 0.7
end subroutine
subroutine show
print *, sum(int(transfer(a, [1]), 8)), sum(int(transfer(c, [1]), 8)), s
end subroutine
end
"""


def routine(seed):
    pick = random.Random(seed).choice

    def value(depth=0):
        is_leaf = depth > 1 or pick([True, False, False])
        return pick(3 * USUAL + RISKY) if is_leaf else pick(FORMS).format(value(depth + 1), value(depth + 1))

    body = [f"{pick(['t', 'u', 'a(i,j)', 'a(i,j)', 'c(i,j)', 'w(i)'])} = {value()}" for _ in range(pick([1, 2, 3, 4]))]
    lines = [
        f"subroutine r{seed}(n, m, a, b, c, s)",
        "real a(0:n+1,0:n+1), b(0:n+1,0:n+1), c(0:n+1,0:n+1), s, t, u, w(0:n+1)",
        "t = 1; u = 2; w = 3; i = 0",
        "do j = 1, n",
        pick(["", "", "t = j", "t = j; u = 1"]),
        f"do i = 1, {pick(['n', 'n', 'j', 'm', 'j - 3'])}",
        *body,
        f"a(i,j) = a(i,j) + {value()} / (2 + abs(b(i,j)))",
        "end do",
        pick(["", "", "", "c(0,j) = t", "c(0,j) = i", "c(0,j) = w(2) + u"]),
        "end do",
        pick(["", "", "", "s = t", "s = i", "s = u + w(3)"]),
        "end\n",
    ]
    return "\n".join(lines)


@pytest.mark.parametrize("rules", ["", "- {at: routines, hints: [simd]}"], ids=["chosen", "hinted"])
def test_no_generated_loop_differs(rules, tmp_path):
    calls = (f"call start; call r{seed}(300, {m}, a, b, c, s); call show" for seed in range(COUNT) for m in (0, 299))
    tree = {"src/loops.f90": "".join(map(routine, range(COUNT))), "main.f90": MAIN.format("\n".join(calls))}
    write(tmp_path, tree | {"site/transmute/global.yaml": f"- include: cpu-openmp\n{rules}"})
    psybuild("build", "--source", "src", "--site", "./site", "--out", "out", "--verify=error", cwd=tmp_path)
    run(need("gfortran"), "-c", "main.f90", cwd=tmp_path)

    def answers(*words):
        run("gfortran", "-O2", *words, "main.o", "-o", "model", cwd=tmp_path)
        return run("./model", cwd=tmp_path, env={"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}).stdout

    assert (tmp_path / "out/loops.f90").read_text().count("omp simd") > COUNT / 4
    assert answers("-fopenmp", "out/loops.f90") == answers("src/loops.f90")
