"""From generated lines to the user's. In these sources, a number in a statement is the number of its line."""

import json
import re

import pytest

from benchmarks import corpus, source_maps
from report.driving import COMPILERS, MODEL, PHYSICS, THREAD, build, changed, line_of
from support import need, psybuild, run, write

AWKWARD = """\
module awkward
  use far, only: distant
  implicit none
contains
  subroutine work(a, b, n, m)
    integer :: n, m, i, j
    real :: a(n, n), b(n, n), x

    x = @; a(1, 1) = @
#ifdef NEVER
    x = 0
#else
    x = @
#endif
    if (x > @) x = @
    if (x > @) then
      x = @
    else if (x > @) then
      x = @ + &
        ! in the middle
        x
    else
      write(*, *) @, "a ! string; with & in it"
    end if
    select case (m)
    case default
      x = @
    case (@)
      x = @
    case (@)
      x = @
    end select
#include "part.h"
    where (a > @)
      b = @
    elsewhere
      b = @
    end where
    do j = 1, @
      do i = 1, @
        a(i, j) = @ + LONG
      end do
    end do
    do i = 1, n + 1
      a(i, 1) = @
    end do
    do i = 1, n + 1
      b(i, 1) = @
    end do
    do while (x < @)
      x = x + @
      if (x > @) exit
    end do
    call near(x)
    call distant(x, @)
    do 7 i = 1, @
      x = @
7   continue
  end subroutine work
  subroutine near(y)
    real :: y
    y = @
  end subroutine near
end module awkward
"""
RESTRUCTURE = """\
from psyclone.psyir.nodes import Call, Loop
from psyclone.psyir.transformations import InlineTrans, LoopFuseTrans, LoopSwapTrans, OMPLoopTrans


def trans(psyir):
    nest, _, first, second = [loop for loop in psyir.walk(Loop) if loop.variable.name in "ij"]
    LoopFuseTrans().apply(first, second)
    OMPLoopTrans(omp_directive="paralleldo").apply(first)
    LoopSwapTrans().apply(nest)
    InlineTrans().apply(next(call for call in psyir.walk(Call) if call.routine.name == "near"))
"""
FAULTY = changed(PHYSICS, "cloud(k) / 2", "cloud(k + n) / 2")
MAIN = "use physics\nreal(8) :: a(9) = 1, b(9) = 1\ncall fall(9, a, b)\nend\n"


def numbered(text, base):
    return "".join(line.replace("@", str(base + number)) for number, line in enumerate(text.splitlines(True), 1))


@pytest.mark.engine
@pytest.mark.parametrize(
    ("script", "options"),
    [("def trans(psyir):\n    pass\n", ()), (RESTRUCTURE, ()), (RESTRUCTURE, ("--line-markers",))],
    ids=["plain", "restructured", "markers"],
)
def test_every_statement_maps_to_its_line(script, options, tmp_path):
    text = changed(AWKWARD, " + LONG", " + &\nb(i, j) * b(i, j)" * 12)  # too long for one generated line
    tree = {"src/part.h": numbered("\n\nx = @\n", 2000), "site/transmute/global.py": script}
    out = build(tmp_path, tree | {"src/awkward.F90": numbered(text, 1000)}, "--verify=off", *options, flags="")
    lines = (out / "awkward.f90").read_text().split("\n")
    tags = {at: int(tag[0]) for at, line in enumerate(lines, 1) if (tag := re.search(r"\b[12]\d{3}\b", line))}
    tags = {at: tag for at, tag in tags.items() if not lines[at - 1].startswith("#")}
    assert len(set(tags.values())) == sum("@" in line for line in text.split("\n")) + 1
    said = psybuild("where", *(f"build/awkward.f90:{at}" for at in tags), cwd=tmp_path).stdout
    assert said.split() == [f"src/{'part.h' if tag > 2000 else 'awkward.F90'}:{tag % 1000}" for tag in tags.values()]


@pytest.mark.engine
def test_an_independent_score(tmp_path):
    corpus.physics(tmp_path, 2)
    out = build(tmp_path, {}, "--verify=off", flags="")
    counts, wrong = source_maps.score(out)
    assert (wrong, counts["exact", True] > 40) == ([], True)
    # The score notices a map that is one line out.
    path = out / "physics/scheme0_mod.opt.json"
    record = json.loads(path.read_text())
    record["line_maps"]["scheme0_mod.f90"].insert(0, 0)
    path.write_text(json.dumps(record))
    assert len(source_maps.score(out)[1]) > 10


def test_a_psy_layer_maps_to_the_invoke_and_kernel(example):
    layer = next(example.glob("build/**/diffusion_alg_mod_psy.f90"))
    invoke = line_of((example / "src/algorithm/diffusion_alg_mod.x90").read_text(), "call invoke")
    said = psybuild("where", f"{layer}:{line_of(layer.read_text(), 'call laplacian_code')}", cwd=example).stdout
    assert said == f"src/algorithm/diffusion_alg_mod.x90:{invoke} [invoke_diffuse, kernel laplacian_code]\n"


@pytest.mark.parametrize("compiler", ["gfortran", "flang"])
def test_a_compile_error(compiler, tmp_path):
    text = changed(PHYSICS, "cloud(k) / 2", "cloud(k) / .true.")
    wanted = f"src/physics.F90:{line_of(text, '.true.')}:"
    command = [need(COMPILERS[compiler]), "-c", "build/physics.f90"]
    build(tmp_path, MODEL | {"src/physics.F90": text}, "--verify=off", flags="")
    log = run(*command, cwd=tmp_path, status=1).stderr
    assert wanted not in log
    assert wanted in psybuild("where", cwd=tmp_path, input=log).stdout
    build(tmp_path, {}, "--verify=off", "--line-markers", flags="")
    assert wanted in run(*command, cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize("markers", [(), ("--line-markers",)])
def test_a_run_time_error_and_its_backtrace(markers, tmp_path):
    out = build(tmp_path, MODEL | {"src/physics.F90": FAULTY, "main.f90": MAIN}, *markers, flags="")
    run(need("gfortran"), "-g", "-fcheck=bounds", "physics.f90", "../main.f90", cwd=out)
    log = run("./a.out", cwd=out, status=2).stderr
    log = log if markers else psybuild("where", cwd=tmp_path, input=log).stdout
    line = line_of(FAULTY, "k + n")
    assert re.search(rf"At line {line} of file .*src/physics.F90", log)
    assert re.search(rf"\tat .*src/physics.F90:{line}\n", log)


def test_other_forms_of_log(model):
    generated = line_of((model / "build/physics.f90").read_text(), "cloud(k) / 2")
    forms = [
        "\x1b[01m\x1b[K{}:{}: Error",
        "{}({}): error #6404",
        "NVFORTRAN-S-0038-Symbol ({}: {})",
        "Error: {}, line {}: Implicit type",
        "ftn-113 ftn: ERROR FALL, File = {}, Line = {}, Column = 3",
        "#0  physics::fall (n=9) at {}:{}",
    ]
    others = "zoo.f90:3: \xe9 untransformed\nphysics.f90:99999: beyond\nmy_physics.f90:20: no newline"
    given = "".join(form.format(model / "build/physics.f90", generated) + "\n" for form in forms)
    wanted = "".join(form.format("src/physics.F90", line_of(PHYSICS, "cloud(k) / 2")) + "\n" for form in forms)
    assert psybuild("where", cwd=model, input=given + others).stdout == wanted + others


@pytest.mark.parametrize(
    ("place", "status", "said"),
    [("physics.f90:9999", 1, "has only"), ("zoo.f90:3", 2, "no generated file"), ("physics.f90", 2, "not FILE:LINE")],
)
def test_places_that_have_no_original(place, status, said, model):
    assert said in psybuild("where", place, cwd=model, status=status).stderr


def test_two_files_of_one_name_are_not_confused(tmp_path):
    text = "subroutine {}(x)\nreal :: x\nx = 1\nend subroutine\n"
    write(tmp_path, {"src/a/util.F90": text.format("a"), "src/b/util.F90": "\n\n" + text.format("b")})
    out = build(tmp_path, {"site/transmute/global.py": THREAD}, flags="")
    line = line_of((out / "b/util.f90").read_text(), "x = 1")
    assert psybuild("where", f"b/util.f90:{line}", cwd=tmp_path).stdout == "src/b/util.F90:5\n"
    assert "may be any of" in psybuild("where", f"util.f90:{line}", cwd=tmp_path, status=2).stderr


@pytest.mark.engine
def test_a_routine_that_is_kept_as_written_maps_to_itself(tmp_path):
    head = "subroutine kept(a, &\n  n)\ninteger :: n, i; real :: a(n)\n"
    text = head + "do i = 1, n\n  a(i) = @ + &\n  !$ 1 + &\n  2\nend do\nend\n"
    tree = {"src/kept.f90": numbered(text, 1000), "site/transmute/global.yaml": "- {at: routines, hints: [preserve]}\n"}
    lines = (build(tmp_path, tree, "--verify=off", flags="") / "kept.f90").read_text().split("\n")
    assert "  !$ 1 + &" in lines
    at = lines.index("  a(i) = 1005 + &") + 1
    assert psybuild("where", f"build/kept.f90:{at}", cwd=tmp_path).stdout == "src/kept.f90:5\n"
