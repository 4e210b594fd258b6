"""Compiling with remarks, and reading the report."""

import argparse
import json
import re
import tempfile
from pathlib import Path

from psybuild.cli.commands import report as command
from psybuild.report.flags import remark_flags
from support import ROOT, need, psybuild, run, write

COMPILERS = {"gfortran": "gfortran", "current": ROOT / ".venv-gfortran/bin/gfortran", "flang": "flang-22"}
ZOO = (Path(__file__).parent / "fortran/zoo.f90").read_text()

THREAD = """\
from psyclone.psyir.nodes import Directive, Loop
from psyclone.psyir.transformations import OMPLoopTrans, TransformationError


def trans(psyir):
    for loop in psyir.walk(Loop):
        if not loop.ancestor(Directive):
            try:
                OMPLoopTrans(omp_directive="paralleldo", omp_schedule="static").apply(loop)
            except TransformationError:
                pass
"""

PHYSICS = """\
! Comments, a header and reformatting make every generated line another.
module physics
  implicit none
contains
  subroutine warm(n, t, q)
    integer :: n, i, j
    real(8) :: t(n, n), q(n, n)
#include "rate.h"

    do j = 1, n
      do i = 1, n
        t(i, j) = t(i, j) + RATE * q(i, j)
      end do
    end do
  end subroutine warm

  subroutine fall(n, rain, cloud)
    integer :: n, k
    real(8) :: rain(n), cloud(n)
    do k = 2, n
      cloud(k) = cloud(k) / 2
      rain(k) = cloud(k) + &
                rain(k - 1) * cloud(k)
    end do
  end subroutine fall

  subroutine show(n, rain)
    integer :: n, k
    real(8) :: rain(n)
    do k = 1, n
      rain(k) = rain(k) + 1
      if (rain(k) > 1) write(*, *) "<b>wet</b> & </script>", k
    end do
  end subroutine show
end module physics
"""
MODEL = {"src/physics.F90": PHYSICS, "src/rate.h": "! a\n! b\n#define RATE 0.5d0\n", "site/transmute/global.py": THREAD}


def compile_with_remarks(directory, compiler, flags, *files):
    family = "llvm" if compiler == "flang" else "gnu"
    run(need(COMPILERS[compiler]), *flags.split(), *remark_flags(family), *files, cwd=directory)


def compiled(directory, text, compiler="gfortran", flags="-O3 -fopenmp"):
    """The report on one file that psybuild had no part in."""
    write(directory, {"code.f90": text})
    compile_with_remarks(directory, compiler, flags, "-c", "code.f90")
    return report(directory)


def build(directory, tree, *options, compiler="gfortran", flags="-O3 -fopenmp", out="build"):
    """Transform src/ with site/ and, if there are flags, compile what was generated."""
    write(directory, tree)
    fc = need(COMPILERS[compiler])
    psybuild("build", "--source", "src", "--site", "site", "--out", out, "--fc", fc, "-j1", *options, cwd=directory)
    if flags:
        compile_with_remarks(directory / out, compiler, flags, "-c", *sorted((directory / out).glob("*.f90")))
    return directory / out


def command_line(*words):
    """`psybuild report`, run in this process because there are so many."""
    parser = argparse.ArgumentParser()
    command.add_arguments(parser)
    assert command.run(parser.parse_args(map(str, words))) == 0


def report(directory, *options):
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report.json")
        command_line(directory, "--format", "json", "-o", path, *options)
        return json.loads(path.read_text())


def loops(report, routine=None):
    return [loop for file in report["files"] for loop in file["loops"] if routine in (None, loop["routine"])]


def line_of(text, fragment):
    return text[: text.index(fragment)].count("\n") + 1


def routines(*names):
    """The zoo, with only these."""
    bodies = (re.search(rf"(?ms)^  subroutine {name}\(.*?end subroutine {name}\n", ZOO)[0] for name in names)
    return f"{ZOO.partition('contains')[0]}contains\n{''.join(bodies)}end module zoo\n"


def changed(text, old, new):
    assert old in text
    return text.replace(old, new)
