"""The `inline` hint in a build. What it writes is tested in tests/transform/test_inline.py."""

import re

from hints.driving import Built, build
from support import psybuild, snippets, write

CALLEES = """module callees
contains
  subroutine relax(x, n)
    real :: x(:)
    do i = 1, n
      x(i) = x(i) / 2
    end do
  end subroutine
  subroutine sweep(x)
    real :: x(:, :)
    do j = 1, size(x, 2)
      call column(x(:, j))
    end do
  end subroutine
  subroutine column(x)
    real :: x(:), work(50000)
    work(:size(x)) = sqrt(x)
    x = work(size(x):1:-1)
  end subroutine
end module
"""
STEP = """subroutine step(a, n, m)
  use callees
  real :: a(n, m)
  do j = 1, m
    call relax(a(:, j), n - 1)
  end do
end subroutine
"""
TREE = {"src/callees.f90": CALLEES, "src/step.f90": STEP, "site/site.yaml": "extends: cpu-openmp"}


def test_the_manual_and_an_edit_of_the_callee(tmp_path):
    build(tmp_path, TREE | {"site/transmute/global.yaml": snippets("inlining.md", "yaml")[0]})
    built = Built(tmp_path / "out")
    assert built.record("step")["annotated"]
    assert built.outline("step") == "parallel do private(i_relax,j,n_relax) | j | i_relax"
    lines = [line.strip() for line in built.text("step").splitlines()]
    for line in snippets("inlining.md", "fortran")[0].splitlines():
        assert line[36:].strip() in lines
    (entry,) = (each for each in built.entries("step", "applied") if each["name"] == "inline")
    assert (entry["options"], entry["targets"][0]["line"]) == ({"routine": "relax"}, 5)
    row = lines.index("a(i_relax,j) = a(i_relax,j) / 2") + 1
    assert psybuild("where", f"out/step.f90:{row}", cwd=tmp_path).stdout.strip().endswith("step.f90:5")

    # Neither its interface nor its summary changes.
    build(tmp_path, {"src/callees.f90": CALLEES.replace("x(i) / 2", "x(i) / 3")})
    assert "a(i_relax,j) / 3" in built.text("step")


def test_a_callee_under_an_inlined_loop_is_known_to_run_on_threads(tmp_path):
    main = "program main\nuse callees\nreal :: a(9000, 900)\na = 1\ncall sweep(a)\nprint *, a(1, 1)\nend program\n"
    rules = "- include: cpu-openmp\n- {at: {routines: sweep}, hints: [serial]}\n"
    rules += "- {at: {routines: main}, hints: [{inline: sweep}]}"
    build(tmp_path, TREE | {"src/main.f90": main, "site/transmute/global.yaml": rules})
    built = Built(tmp_path / "out")
    assert re.search(r"parallel do private\(j_sweep\) \| j_sweep", built.outline("main"))
    assert "save" not in built.text("callees")


def test_a_script_for_one_file_may_name_a_call_that_only_comes_in(tmp_path):
    write(tmp_path, TREE | {"src/step.f90": STEP.replace("call relax(a(:, j), n - 1)", "call sweep(a)")})
    build(tmp_path, {"site/transmute/step.yaml": "- {at: routines, hints: [{inline: [sweep, column]}]}"})
    assert "'work' may be too large" in Built(tmp_path / "out").refusals("step")
    needed = "- {at: routines, hints: [{inline: [sweep, column]}], required: true}"
    assert "inline is required" in build(tmp_path, {"site/transmute/step.yaml": needed}, status=1).stderr
