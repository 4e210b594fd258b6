"""What only the Make front has to cope with."""

import pytest

from fronts.driving import Build, edit
from fronts.projects import filler, one_library
from psybuild.fronts.modules import Modules, scan
from support import write

CHAIN = 12


def link(number):
    """Each uses the next, which sorts after it."""
    value = f"n{number + 1} + 1" if number < CHAIN else "0"
    use = f"use m{number + 1}" if number < CHAIN else ""
    return f"module m{number}\n{use}\ninteger, parameter :: n{number} = {value}\nend module\n"


def test_module_order_holds_under_any_j(tmp_path):
    sources = {f"m{number:02}.f90": link(number) for number in range(CHAIN + 1)}
    source = one_library(
        tmp_path, sources | {"fill.f90": filler("fill", "n0", "use m0")}, "transmute: {include: [fill]}"
    )
    with (source / "Makefile").open("a") as stream:
        stream.write("clean:\n\trm -rf build\n")
    build = Build("make", source)
    build.configure()
    build.make("-j", "16")
    assert build.output("show") == f"{CHAIN}\n"
    edit(source / f"src/m{CHAIN}.f90", "= 0", "= 100")
    build.make("-j", "16")
    assert build.output("show") == f"{CHAIN + 100}\n"
    build.make("-j", "1", "clean", "build/show")
    assert build.output("show") == f"{CHAIN + 100}\n"
    build.make("FFLAGS=-O1")
    assert len(build.compiled) == CHAIN + 3

    (source / f"src/m{CHAIN}.f90").unlink()
    assert f"m{CHAIN}.mod" in build.make("FFLAGS=-O1", fails=True)  # as in a clean build
    assert "psybuild:" not in build.make("clean") and not build.directory.exists()


def test_mistakes_are_named_and_nothing_old_is_compiled(tmp_path):
    source = one_library(tmp_path, {"fill.F90": filler("fill", 1)})
    build = Build("make", source)
    build.configure()
    build.make()
    assert "set PSYBUILD_SITE" in build.make("PSYBUILD_SITE=", fails=True)
    assert "Makefile: error: is not a Fortran source" in build.make("PSYBUILD_SOURCES=Makefile", fails=True)
    for name, message in {"again.f90": "defines the module 'fill_mod', as", "a b.f90": "make cannot name"}.items():
        write(source / "src", {name: filler("fill", 2)})
        assert message in build.make(fails=True)
        (source / "src" / name).unlink()

    edit(source / "src/show.f90", "a(4)\n", "a(4) \n")
    edit(source / "src/fill.F90", "= 1\n", "= \n")
    assert "fill.F90:9: error" in build.make("-k", fails=True) and build.compiled == set()
    edit(source / "src/fill.F90", "= \n", "= 2\n")
    assert "alone has -DLATE" in build.make("--eval=build/objects/fill.o: FFLAGS += -DLATE", fails=True)


@pytest.mark.parametrize(
    ("text", "fixed", "expected"),
    [
        ("MODULE A ! use x\r\n  USE :: B, only: c; use, intrinsic :: iso_c_binding\r\n", False, (["a"], ["b"], [])),
        ("module &\n ! why\n & a\nuse, non_intrinsic :: b\n!$ use c\n", False, (["a"], ["b", "c"], [])),
        ("module procedure p\nmodule subroutine s()\nprint *, 'x; use y'\nused = 1\n", False, ([], [], [])),
        ("submodule (a : b) c\n", False, (["a:c"], [], ["a:b"])),
        ("      MODULE\n     & A\nC     USE X\n      USE B\n", True, (["a"], ["b"], [])),
    ],
)
def test_modules_are_found_as_people_write_them(text, fixed, expected):
    assert scan(text.encode(), fixed) == Modules(*map(tuple, expected))
