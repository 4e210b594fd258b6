"""One verdict a loop, from real compilers."""

import shutil

import pytest

from report.driving import (
    COMPILERS,
    MODEL,
    PHYSICS,
    THREAD,
    ZOO,
    build,
    changed,
    compile_with_remarks,
    compiled,
    line_of,
    loops,
    report,
    routines,
)
from support import BIN, psybuild, run, write

# For each routine of the zoo, the fates of its loops, and the statement to blame.
FATES = {
    "plain": "vectorised",
    "recurrence": "dependence",
    "strided": "vectorised",
    "calling": "call",
    "printing": "io",
    "zeroing": "library-call",
    "leaving": "early-exit",
    "short": "unrolled",
    "nest": "outer vectorised",
    "threaded": "vectorised",
    "threaded_nest": "outer dependence",
    "sections": "vectorised",
    "inlining": "dependence",
    "gamma_of": "math-call",
    "indirect": "dependence",
    "collapsed": "outer outer vectorised",
}
BLAMED = {
    "recurrence": "a(i) = a(i - 1) * b(i) + 1",
    "calling": "call elsewhere(a(i))",
    "printing": "if (a(i) < 0) print",
    "leaving": "if (a(i) < 0) exit",
    "threaded_nest": "a(i, j) = a(i - 1, j)",
    "inlining": "a(i) = a(i - 1) * 3",
    "indirect": "a(map(i)) =",
}


def fate(loop):
    return loop["vector"]["cause"] or loop["vector"]["state"]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_each_loop_has_one_verdict_with_the_true_reason(compiler, tmp_path):
    zoo = compiled(tmp_path, ZOO, compiler)
    assert (zoo["complete"], zoo["notices"]) == (True, [])
    assert len(loops(zoo)) == ZOO.count("end do") + 1  # and one array statement
    assert {name: " ".join(map(fate, loops(zoo, name))) for name in FATES} == FATES
    vector = {loop["routine"]: loop["vector"] for loop in loops(zoo)}
    assert {name: vector[name]["blame"]["place"]["line"] for name in BLAMED} == {
        name: line_of(ZOO, text) for name, text in BLAMED.items()
    }
    assert [vector[name]["subject"] for name in ("recurrence", "inlining", "calling")] == ["a", "a", "elsewhere"]
    assert (vector["plain"]["lanes"], vector["plain"]["versions"]) == (2, [])
    assert vector["strided"]["versions"] == ["stride"]
    assert [(call["callee"], call["inlined"]) for call in loops(zoo, "inlining")[0]["calls"]] == [("step", True)]
    assert "available" in loops(zoo, "calling")[0]["calls"][0]["reason"]
    assert [loop["parallel"]["state"] for loop in loops(zoo, "collapsed")] == ["threaded", "threaded", "serial"]
    assert not any(loop["hotness"] for loop in loops(zoo)), "the compiler's guesses are not measurements"
    if compiler != "flang":  # which records neither
        assert vector["threaded"]["versions"] == ["alias"]
        call = {"file": "code.f90", "line": line_of(ZOO, "call step")}
        assert vector["inlining"]["blame"]["chain"] == [{"routine": "inlining", "call": call}]


@pytest.mark.parametrize("compiler", ["gfortran", "current"])
def test_width_and_epilogue(compiler, tmp_path):
    vector = loops(compiled(tmp_path, routines("plain"), compiler, "-O3 -mavx2"))[0]["vector"]
    assert (vector["lanes"], vector["bits"], vector["epilogue"]) == (4, 256, True)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_array_at_fault_is_not_taken_from_the_left_hand_side(compiler, tmp_path):
    text = changed(routines("recurrence"), "c(i) = b(i) * 2", "c(i) = b(i) * a(i - 1)")
    text = changed(text, "a(i) = a(i - 1) * b(i) + 1", "a(i) = c(i) + 1")
    assert loops(compiled(tmp_path, text, compiler))[0]["vector"]["subject"] in ("a", "")


@pytest.mark.parametrize("markers", [(), ("--line-markers",)])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_verdicts_on_generated_code_are_on_the_lines_that_were_written(compiler, markers, tmp_path):
    outer, inner, fall, show = loops(report(build(tmp_path, MODEL, *markers, compiler=compiler)))
    assert outer["place"] == {"file": "physics.F90", "line": line_of(PHYSICS, "do j")}
    assert outer["parallel"]["directive"].startswith("!$omp parallel do")
    assert outer["steps"][0]["script"] == {"file": "transmute/global.py", "line": line_of(THREAD, ".apply(")}
    assert (inner["parallel"]["inside"], fate(inner)) == ("threaded", "vectorised")
    assert (fall["script"], fate(fall)) == ("refused", "dependence")
    assert "rain(k - 1)" in fall["verdict"]
    assert fall["vector"]["blame"]["place"] == {"file": "physics.F90", "line": line_of(PHYSICS, "rain(k) = cloud")}
    assert (show["script"], fate(show)) == ("refused", "io")
    assert show["code_blocks"][0]["target"]["line"] == line_of(PHYSICS, "write(*")


@pytest.mark.parametrize("compiler", ["gfortran", "current"])
def test_link_time_optimisation_of_generated_code(compiler, tmp_path):
    main = "use physics\nreal(8), allocatable :: a(:, :), b(:, :)\nread *, n\nallocate(a(n, n), b(n, n))\n"
    write(tmp_path, {"main.f90": main + "read *, a, b\ncall warm(n, a, b)\ncall fall(n, a, b)\nprint *, a\nend\n"})
    out = build(tmp_path, MODEL, compiler=compiler, flags="-O3 -fopenmp -flto")
    compile_with_remarks(out, compiler, "-O3 -fopenmp -flto", "../main.f90", "physics.o", "-o", "model")
    whole = report(out)
    assert whole["complete"]
    assert [fate(loop) for loop in loops(whole, "warm")] == ["outer", "vectorised"]
    assert loops(whole, "warm")[0]["parallel"]["state"] == "threaded"
    vector = loops(whole, "fall")[0]["vector"]
    assert (vector["subject"], vector["blame"]["place"]["line"]) == ("rain", line_of(PHYSICS, "rain(k) = cloud"))
    assert vector["chain"][0]["call"] == {"file": "main.f90", "line": 7}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_pass_that_never_ran_is_said_so(compiler, tmp_path):
    text = psybuild("report", build(tmp_path, MODEL, compiler=compiler, flags="-O0 -fopenmp")).stdout
    assert "the vectoriser never ran on 3 of the loops; -O3 turns it on" in text
    assert "do j in warm: threaded" in text


def test_other_compilers_get_the_report_without_remarks(tmp_path):
    whole = report(build(tmp_path, MODEL, "--compiler", "nag:7.2", flags=""))
    assert "not of this compiler (nag)" in whole["notices"][0]["text"]
    assert [(loop["script"], fate(loop)) for loop in loops(whole)][::2] == [
        ("applied", "unknown"),
        ("refused", "unknown"),
    ]


def test_a_build_without_remarks_names_the_flags(tmp_path):
    assert "-fsave-optimization-record" in psybuild("report", build(tmp_path, MODEL, flags="")).stdout


def test_without_the_dump_the_place_is_still_true(tmp_path):
    compiled(tmp_path, routines("recurrence"))
    next(tmp_path.glob("*.vect")).unlink()
    whole = report(tmp_path)
    assert loops(whole)[0]["vector"]["blame"]["text"] == BLAMED["recurrence"]
    assert [notice["id"] for notice in whole["notices"]] == ["inexact-reasons"]


def test_assumptions_name_only_what_the_loop_uses(tmp_path):
    script = changed(THREAD, ".apply(loop)", '.apply(loop, ignore_dependencies_for=["snow", "rain"])')
    whole = report(build(tmp_path, MODEL | {"site/transmute/global.py": script}, flags=""))
    assert loops(whole, "warm")[0]["assumptions"] == []
    assert loops(whole, "fall")[0]["assumptions"][0]["text"].startswith("dependences on rain are not real")


def test_a_loop_that_the_script_removed_does_not_borrow_anothers_directive(tmp_path):
    script = THREAD + "    inner = psyir.walk(Loop)[1]\n    inner.replace_with(inner.loop_body[0].detach())\n"
    _, inner = loops(report(build(tmp_path, MODEL | {"site/transmute/global.py": script}, flags="")), "warm")
    assert inner["verdict"] == "the script removed the loop"


def test_a_directive_that_psyclone_drops_is_said_so(tmp_path):
    tree = {"src/zoo.f90": routines("threaded"), "site/transmute/global.py": "def trans(psyir):\n    pass\n"}
    (loop,) = loops(report(build(tmp_path, tree, "--verify=off", flags="")))
    assert loop["verdict"] == "serial: the source's directive is not in the generated code"


def test_a_file_that_is_switched_off_keeps_its_loops(tmp_path):
    whole = report(build(tmp_path, MODEL, "--switch=physics=untouched"))
    assert [fate(loop) for loop in loops(whole)] == ["outer", "vectorised", "dependence", "io"]


def test_kernels_are_reported_on_their_invoke(example):
    algorithm = (example / "src/algorithm/diffusion_alg_mod.x90").read_text()
    kernels = loops(report(example / "build", "--file", "*.x90"))
    assert [loop["variable"] for loop in kernels] == ["setval_c", "laplacian_code", "inc_x_plus_by"]
    assert {(loop["place"]["line"], loop["parallel"]["state"]) for loop in kernels} == {
        (line_of(algorithm, "call invoke"), "threaded")
    }
    assert [fate(loop) for loop in kernels[1:]] == ["call", "vectorised"]
    assert {loop["parallel"]["inside"] for loop in loops(report(example / "build"), "laplacian_code")} == {"threaded"}


@pytest.mark.parametrize("switches", ["", "physics=untouched"])
def test_records_of_the_drop_in_command(switches, tmp_path):
    text = changed(PHYSICS, '#include "rate.h"', "    real(8), parameter :: rate = 0.5d0")
    write(tmp_path, {"src/physics.F90": text, "thread.py": THREAD, "work/a/.keep": ""})
    command = [BIN / "psybuild-psyclone", "-s", "./thread.py", "-o", "work/a/physics.f90", "src/physics.F90"]
    run(*command, cwd=tmp_path, env={"PSYBUILD_SWITCHES": switches})
    compile_with_remarks(tmp_path / "work", "gfortran", "-O3 -fopenmp", "-c", "a/physics.f90")
    said = psybuild("report", "work", cwd=tmp_path).stdout
    threading = "serial" if switches else "threaded, by the script"
    assert f"src/physics.F90:{line_of(text, 'do j')}: remark: do j in warm: {threading}" in said
    assert f"src/physics.F90:{line_of(text, 'rain(k) = cloud')}: note: because of this statement" in said
    assert "incomplete" not in said
    psybuild("report", "work", "--format", "html", cwd=tmp_path)
    assert "cloud(k) / 2" in next(tmp_path.glob("work/psybuild-report/files/*.html")).read_text().replace(
        "<i class=n>", ""
    )


def test_a_psy_layer_of_the_drop_in_command_may_have_any_path(example, tmp_path):
    write(tmp_path, {"alg/.keep": "", "psy/.keep": ""})
    outputs = ["-oalg", "alg/algorithm.f90", "-opsy", "psy/psy.f90"]
    algorithm = (example / "src/algorithm/diffusion_alg_mod.x90").read_text()
    write(tmp_path, {"step.x90": changed(algorithm, "laplacian_kernel_type(laplacian, field), ", "")})
    run(BIN / "psybuild-psyclone", "-api", "lfric", *outputs, "step.x90", cwd=tmp_path)
    assert [loop["variable"] for loop in loops(report(tmp_path))] == ["setval_c", "inc_x_plus_by"]


def test_a_source_that_changed_since_the_build_is_said_so(tmp_path):
    out = build(tmp_path, MODEL)
    write(tmp_path, {"src/physics.F90": "! new\n" + PHYSICS})
    assert [notice["id"] for notice in report(out)["notices"]] == ["source-changed"]


def test_a_report_is_the_same_wherever_the_build_is(model, tmp_path):
    moved = shutil.copytree(model / "build", tmp_path / "elsewhere")
    assert report(moved) == report(model / "build")
    assert str(model) not in str(report(moved))


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "capitals and tabs": lambda text: text.upper().replace("  ", "\t").encode(),
    "latin-1": lambda text: text.replace("One loop", "\xc9t\xe9 \f").encode("latin-1"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_sources_as_people_save_them(saved, tmp_path):
    text = routines("threaded", "recurrence")
    write(tmp_path, {"caf\xe9 1.f90": SAVED[saved](text)})
    compile_with_remarks(tmp_path, "gfortran", "-O3 -fopenmp", "-c", "caf\xe9 1.f90")
    assert [(loop["place"]["line"], loop["parallel"]["state"], fate(loop)) for loop in loops(report(tmp_path))] == [
        (line_of(text, "do i = 1"), "threaded", "vectorised"),
        (line_of(text, "do i = 2"), "serial", "dependence"),
    ]


def test_fixed_form(tmp_path):
    text = """\
      SUBROUTINE OLD(N, A)
      REAL A(N, N)
C$OMP PARALLEL DO
      DO 10 J = 1, N
      DO 10 I = 2,
     &   N
   10 A(I, J) = A(I - 1, J) * A(I, J)
      END
"""
    write(tmp_path, {"old.f": text})
    compile_with_remarks(tmp_path, "gfortran", "-O3 -fopenmp -std=legacy", "-c", "old.f")
    assert [(loop["place"]["line"], loop["parallel"]["state"], fate(loop)) for loop in loops(report(tmp_path))] == [
        (4, "threaded", "outer"),
        (5, "serial", "dependence"),
    ]
