"""Each piece of advice is followed, and the verdict must change."""

import pytest

from psybuild.report.join.advice import TOPICS
from report.driving import (
    COMPILERS,
    MODEL,
    PHYSICS,
    build,
    changed,
    compile_with_remarks,
    compiled,
    loops,
    report,
    routines,
)
from support import ROOT, write

GNU = ["gfortran", "current"]
# GCC forgets that arguments may not overlap once they are shared in a parallel region.
SHARED_ARRAYS = changed(routines("crowded"), "pointer, contiguous, dimension(:)", "dimension(n)").replace(
    "    do i", "    !$omp parallel do\n    do i"
)
# A callee that is too big for GCC to inline at its three calls.
BIG = "".join(f"    x = x * x + {n}.5d0 / (x + {n})\n" for n in range(30))
BIG_CALLEE = changed(
    routines("calling"),
    "contains\n",
    f"contains\n  subroutine big(x)\n    real(8) :: x\n{BIG}  end subroutine big\n",
).replace("call elsewhere", "call big")

FLAGS = [
    ("gfortran", "cost-model", routines("plain"), "-O2"),
    ("current", "cost-model", routines("threaded"), "-O2 -fopenmp"),
    *((compiler, "alias-checks", SHARED_ARRAYS, "-O3 -fopenmp") for compiler in GNU),
    *((compiler, "vectoriser-off", routines("plain"), "-O1") for compiler in COMPILERS),
    *((compiler, "call-in-loop", BIG_CALLEE, "-O3") for compiler in GNU),
    ("flang", "fp-reduction", routines("summing"), "-O3"),
    *(
        (compiler, "min-max", "subroutine s(n, a, x)\nreal(8) :: a(n), x\nx = minval(a)\nend\n", "-O3")
        for compiler in COMPILERS
    ),
]
COLUMNS = "do j = 1, n\n      a(1, j) = b(1, j)\n      do i = 2, n\n        a(i, j) = a(i - 1, j) * b(i, j)"
REWRITES = [
    ("recurrence", routines("recurrence"), "      a(i) =", "    end do\n    do i = 2, n\n      a(i) ="),
    ("recurrence", routines("threaded_nest"), COLUMNS, "do i = 2, n\ndo j = 1, n\na(j, i) = a(j, i - 1) * b(j, i)"),
    ("io-in-loop", routines("printing"), "      if (a", "    end do\n    do i = 1, n\n      if (a"),
    ("alias-checks", routines("crowded"), "pointer, contiguous, dimension(:)", "dimension(n)"),
]


def advised(report, id):
    """The loop that has this advice, and the advice."""
    found = [(at, each) for at, loop in enumerate(loops(report)) for each in loop["advice"] if each["id"] == id]
    assert found, [loop["verdict"] for loop in loops(report)]
    return found[0]


@pytest.mark.parametrize(("compiler", "id", "text", "flags"), FLAGS, ids=[f"{each[0]}-{each[1]}" for each in FLAGS])
def test_a_flag_gets_the_loop_vectorised(compiler, id, text, flags, tmp_path):
    before = compiled(tmp_path, text, compiler, flags)
    at, advice = advised(before, id)
    assert loops(before)[at]["vector"]["state"] != "vectorised"
    after = loops(compiled(tmp_path, text, compiler, f"{flags} {advice['flag']}"))[at]
    assert (after["vector"]["state"], after["advice"]) == ("vectorised", [])


@pytest.mark.parametrize(("id", "text", "old", "new"), REWRITES, ids=[each[0] for each in REWRITES])
def test_a_rewrite_gets_the_loop_vectorised(id, text, old, new, tmp_path):
    at, _ = advised(compiled(tmp_path, text, flags="-O3"), id)
    assert loops(compiled(tmp_path, changed(text, old, new), flags="-O3"))[at]["vector"]["state"] == "vectorised"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_patch_for_contiguous_removes_a_version(compiler, tmp_path):
    lines = routines("strided").split("\n")
    before = compiled(tmp_path, "\n".join(lines), compiler)
    for edit in advised(before, "contiguous")[1]["patch"]:
        assert lines[edit["place"]["line"] - 1] == edit["old"]
        lines[edit["place"]["line"] - 1] = edit["new"]
    after = compiled(tmp_path, "\n".join(lines), compiler)
    assert [loops(each)[0]["vector"]["versions"] for each in (before, after)] == [["stride"], []]
    assert loops(after)[0]["vector"]["state"] == "vectorised"


def test_there_is_no_patch_that_would_not_compile(tmp_path):
    text = changed(routines("strided"), "intent(in) :: b(:)", "intent(in) :: b(:), c").replace("(a, b)", "(a, b, c)")
    assert advised(compiled(tmp_path, text), "contiguous")[1]["patch"] == []


@pytest.mark.parametrize("compiler", GNU)
def test_link_time_optimisation_inlines_a_call(compiler, tmp_path):
    main = "use zoo\nreal(8) :: a(999)\nread *, n, a\ncall calling(n, a)\nprint *, a\nend\n"
    write(tmp_path, {"main.f90": main, "other.f90": "subroutine elsewhere(x)\nreal(8) :: x\nx = 3 * x\nend\n"})
    flag = advised(compiled(tmp_path, routines("calling"), compiler), "call-in-loop")[1]["flag"]
    compile_with_remarks(tmp_path, compiler, f"-O3 {flag}", "-c", "code.f90", "main.f90", "other.f90")
    compile_with_remarks(tmp_path, compiler, f"-O3 {flag}", "code.o", "main.o", "other.o")
    after = report(tmp_path)
    assert loops(after, "calling")[0]["vector"]["state"] == "vectorised"
    assert [notice["id"] for notice in after["notices"]] == ["link-time-calls"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_flag_for_directives_gets_the_loop_threaded(compiler, tmp_path):
    before = compiled(tmp_path, routines("threaded"), compiler, "-O3")
    after = compiled(tmp_path, routines("threaded"), compiler, f"-O3 {advised(before, 'directives-off')[1]['flag']}")
    assert [loops(each)[0]["parallel"]["state"] for each in (before, after)] == ["ignored", "threaded"]


def test_moving_a_code_block_gets_the_loop_threaded(tmp_path):
    at, _ = advised(report(build(tmp_path, MODEL, flags="")), "code-block")
    text = changed(PHYSICS, "      if (rain(k)", "    end do\n    do k = 1, n\n      if (rain(k)")
    assert loops(report(build(tmp_path, {"src/physics.F90": text}, flags="")))[at]["parallel"]["state"] == "threaded"


def test_every_identifier_is_documented_and_followed():
    followed = {each[1] for each in FLAGS} | {each[0] for each in REWRITES}
    followed |= {"contiguous", "directives-off", "code-block", "hint"}  # the last in annotate/test_verdicts.py
    page = (ROOT / "docs/report.md").read_text()
    assert set(TOPICS) == followed == {id for id in followed if f"| `{id}` |" in page}
