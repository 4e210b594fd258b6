"""`psybuild build`, from sources and a site to Fortran."""

import json
import os
import pty
import sys
from contextlib import suppress

import pytest

from project import THREAD, algorithm, kernel, routine, stamp
from support import BIN, need, run

FIXED = """\
C     Fixed form, with a tab, and a card number past column 72.
      PROGRAM OLD
      REAL A(4)
      INTEGER I
      DO 10 I = 1, 4
        A(I) = I *                                                      OLD00060
     &    SCALE
   10 CONTINUE
\tPRINT '(F4.1)', SUM(A)
      END
"""


@pytest.mark.engine
@pytest.mark.fresh
def test_both_modes_give_the_psyclone_commands_bytes(project):
    project.write({"src/physics/a.F90": routine("a", "VALUE"), "site/transmute/global.py": THREAD})
    project.write(
        {
            "src/algorithm/step.x90": algorithm("step", "add"),
            "src/kernel/add_kernel_mod.F90": kernel("add", space="SPACE"),
        }
    )
    project.write({"site/site.yaml": "transmute: {include: [a]}\npsykal: {psyclone_args: [--profile, invokes]}"})
    said = project.build("-DVALUE=2.5", "--fflags", "-DSPACE=Wtheta").stdout
    assert "transformed physics/a.F90 (transmute/global.py, 1 applied)" in said

    project.write({"kernels/add_kernel_mod.f90": kernel("add", space="Wtheta")})
    by_hand = {"cwd": project.root, "env": {"PYTHONHASHSEED": "0"}}
    run(BIN / "psyclone", "-l", "all", "-s", "site/transmute/global.py", "-o", "a.f90", "out/physics/a.xu90", **by_hand)
    options = ["-api", "lfric", "-l", "all", "--profile", "invokes", "-d", "kernels"]
    run(BIN / "psyclone", *options, "-oalg", "step.f90", "-opsy", "step_psy.f90", "out/algorithm/step.x90", **by_hand)
    for name in ("physics/a.f90", "algorithm/step.f90", "algorithm/step_psy.f90"):
        assert (project / "out" / name).read_bytes() == (project / os.path.basename(name)).read_bytes()
    assert "!$omp parallel do" in project.text("physics/a.f90") and "x(i) = 2.5" in project.text("physics/a.f90")
    summary = json.loads(project.text("psybuild.json"))
    assert summary["format"] == 1
    assert [[file[key] for key in ("source", "mode", "script", "status", "outputs")] for file in summary["files"]] == [
        ["algorithm/step.x90", "psykal", None, "transformed", ["algorithm/step.f90", "algorithm/step_psy.f90"]],
        ["physics/a.F90", "transmute", "transmute/global.py", "transformed", ["physics/a.f90"]],
    ]


@pytest.mark.parametrize("compiler", ["gfortran", "flang-22"])
@pytest.mark.parametrize("switch", ["full", "untouched"])
def test_fixed_form_runs(project, compiler, switch):
    project.write({"src/old.F": FIXED, "site/transmute/global.py": THREAD})
    project.build("--fc", need(compiler), "-DSCALE=2.0", f"--switch=old={switch}")
    run(compiler, "-fopenmp", "out/old.f90", cwd=project.root)
    assert run(project / "a.out").stdout == "20.0\n"


@pytest.mark.engine
def test_algorithms_with_no_invoke_or_a_hand_written_layer_get_no_psy_file(project):
    project.write({"src/idle.x90": routine("idle"), "src/step.x90": algorithm("step", "add")})
    project.write({"src/add_kernel_mod.f90": kernel("add"), "src/psy/step_psy.f90": "module step_mod_psy\nend\n"})
    project.build()
    assert {name for name in project.products() if name.endswith(".f90")} == {"idle.f90", "step.f90"}
    assert "no invoke" in project.record("idle")["notes"][0]["text"]
    assert "replaces the generated PSy layer" in project.record("step")["notes"][0]["text"]


@pytest.mark.engine
def test_imported_modules_are_preprocessed_for_psyclone(project):
    script = stamp(
        "psyir.walk(Routine)[0].symbol_table.lookup('table').datatype.intrinsic.name",
        "from psyclone.psyir.nodes import Routine\nRESOLVE_IMPORTS = True",
    )
    project.write({"src/a.f90": routine("a", "table(i)").replace("contains", "use data_mod, only: table\ncontains")})
    project.write(
        {"src/other/tables.F90": "module data_mod\nKIND :: table(9)\nend module\n", "site/transmute/a.py": script}
    )
    project.build("-DKIND=integer")
    assert "stamp INTEGER" in project.text("a.f90")
    assert project.rebuilt("-DKIND=real") == {"a"}
    assert "stamp REAL" in project.text("a.f90")


def test_no_state_leaks_between_files_and_the_longest_goes_first(project):
    script = stamp("len(seen.append(1) or seen)", "import psyclone\nseen = vars(psyclone).setdefault('seen', [])")
    project.write(
        {"src/a.f90": routine("a"), "src/b.f90": routine("b", "1.0 + 2.0"), "site/transmute/global.py": script}
    )
    assert project.build("-j", "1").stdout.startswith("[1/2] transformed b.f90")
    assert "stamp 1" in project.text("a.f90") and "stamp 1" in project.text("b.f90")


def test_equal_outputs_are_left_alone_and_those_of_a_removed_source_go(project):
    project.write({"src/a.f90": routine("a"), "src/d/b.f90": routine("b"), "site/transmute/global.py": THREAD})
    project.write({"out/mine.f90": "the user's own"}).build()
    before = (project / "out/a.f90").stat()
    project.write({"site/transmute/global.py": THREAD + "# the same\n"})
    (project / "src/d/b.f90").unlink()
    assert project.rebuilt() == {"a"}
    assert (project / "out/a.f90").stat().st_mtime_ns == before.st_mtime_ns
    assert set(project.products()) == {"a.f90", "a.xu90", "a.opt.json", "mine.f90"}


def test_a_build_with_nothing_to_do_imports_neither_psyclone_nor_fparser(project):
    project.write({"src/a.F90": routine("a"), "site/transmute/global.py": THREAD})
    loaded = [project.build(out=out, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr for out in ("out", "out", "cached")]
    assert [" psyclone\n" in each or " fparser\n" in each for each in loaded] == [True, False, False]
    assert "psybuild.fortran.lexing.keywords" not in loaded[1]  # on which all the reader's heavier modules rest


@pytest.mark.fresh
def test_breakpoint_works_in_the_foreground(project):
    script = "def trans(psyir):\n    breakpoint()\n"
    project.write({"src/a.f90": routine("a"), "src/b.f90": routine("b"), "site/transmute/global.py": script})
    said = project.build("--foreground", "a", input="p psyir.children[0].name * 2\ncontinue\n").stdout
    assert "a_moda_mod" in said
    assert project.statuses() == {"a": "transformed"}


def test_a_terminal_gets_a_bar(project):
    project.write({"src/a.f90": routine("a"), "site/transmute/global.py": THREAD})
    ours, theirs = pty.openpty()
    run("stty", "cols", "80", "rows", "24", stdin=theirs)
    build = project.start(stdout=theirs, stderr=theirs, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while block := os.read(ours, 4096):
            shown += block
    assert build.wait() == 0
    assert b"100%|" in shown and b"[1/1]" not in shown and b"psybuild: 1 transformed" in shown


def test_switches_take_optimisation_away(project):
    two = routine("two").replace("  end subroutine", "    do i = 1, n\n      x(i) = 2\n    end do\n  end subroutine")
    project.write({f"src/{name}.f90": "! as written\n" + two for name in "abcd"} | {"site/transmute/global.py": THREAD})
    project.build("--switch", "a=untouched", "--switch", "b=plain", env={"PSYBUILD_SWITCHES": "c.f90=first:1"})
    assert [project.text(f"{name}.f90").count("!$omp parallel do") for name in "abcd"] == [0, 0, 1, 2]
    assert project.text("a.f90") == "! as written\n" + two != project.text("b.f90")
    assert "did you mean 'plain'" in project.build("--switch", "a=plane", status=2).stderr
    assert "matches no file" in project.build("--switch", "e=plain", status=2).stderr


def test_a_depfile_names_what_was_read_and_make_accepts_it(project):
    project.write({"src/a.F90": routine("a", before='#include "a $b#.h"\n'), "src/a $b#.h": ""})
    project.write({"site/transmute/global.py": stamp("helper.X", "import helper"), "site/transmute/helper.py": "X = 1"})
    project.write({"Makefile": "out/psybuild.json: ; @false\n-include deps.d\n"})
    project.build("--depfile", "deps.d")
    soon = (project / "out/psybuild.json").stat().st_mtime + 5
    for name in ("src/a $b#.h", "site/transmute/helper.py"):
        run(need("make"), "-q", cwd=project.root)
        os.utime(project / name, (soon, soon))
        run("make", "-q", cwd=project.root, status=1)
        os.utime(project / name, (0, 0))


def test_it_runs_as_a_module():
    assert run(sys.executable, "-m", "psybuild", "--version").stdout.startswith("psybuild ")


def test_scripts_run_with_a_fixed_hash_seed_in_a_first_build_and_a_later_one(project):
    project.write({"src/a.f90": routine("a")})
    for edit in ("", "# edited"):
        project.write({"site/transmute/global.py": stamp("sys.flags.hash_randomization", f"import sys{edit}")})
        assert project.build(env={"PYTHONHASHSEED": "random"}).stdout.count("transformed a.f90") == 1
        assert "stamp 0" in project.text("a.f90")
