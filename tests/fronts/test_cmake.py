"""What only the CMake front has to cope with."""

import pytest

from fronts.driving import Build, edit
from fronts.projects import THREAD_ALL, filler, one_library
from support import need, write

FILL = {"fill.F90": filler("fill", 1)}


def test_mistakes_are_named(tmp_path):
    build = Build("ninja", one_library(tmp_path, FILL))
    lists = tmp_path / "CMakeLists.txt"
    good = lists.read_text()
    call = "psybuild_transform(model SOURCE_ROOT src)"
    for mistake, message in {
        "psybuild_transform(nothing)": "there is no such target",
        "psybuild_transform(model REMARK)": "unknown arguments: REMARK",
        f"{call}\n{call}": "called for this target already",
        "psybuild_transform(model SITE my-sight)": "did you mean 'my-site'",
        "psybuild_transform(model SOURCE_ROOT source)": "source: error: this source root is not a directory",
        "psybuild_transform(model SWITCHES fil=plain)": "did you mean 'fill'",
        "psybuild_transform(model ARGS -DX)": "the build system decides this",
        "psybuild_transform(model HARNESS_TARGET driver)": "HARNESS_TARGET names 'driver'",
        f"{call}\ntarget_sources(model PUBLIC src/fill.F90)": "Make it PRIVATE",
        f"{call}\nfind_package(PsyBuild 99 CONFIG REQUIRED)": 'requested version "99"',
    }.items():
        lists.write_text(good.replace(call, mistake))
        assert message in " ".join(build.configure("my-site", status=1).split())

    write(tmp_path, {"src/maybe.f90": filler("maybe", 1)})
    lists.write_text(good + "target_sources(model PRIVATE $<$<BOOL:1>:src/maybe.f90>)\n")
    build.configure("my-site")
    assert "maybe.f90: error: the site transforms this file" in build.make(fails=True)


@pytest.mark.parametrize("front", ["ninja@oldest", "makefiles"])
def test_a_first_script_a_lost_output_and_a_removed_source(front, tmp_path):
    source = one_library(tmp_path, {"deep/fill.f90": filler("fill", 1), "spare.f90": filler("spare", 1)})
    scripts = source / "optimisation/my-site/transmute"
    (scripts / "global.py").unlink()
    build = Build(front, source)
    build.configure("my-site")
    assert "no file to transform" in build.make()

    write(scripts, {"deep/fill.py": THREAD_ALL, "spare.py": THREAD_ALL})
    build.make()
    assert "!$omp" in build.generated("fill.f90") and build.output("show") == "1\n"
    next(build.directory.glob("psybuild/model/deep/fill.f90")).unlink()
    build.make()
    build.make("--clean-first")
    assert "!$omp" in build.generated("fill.f90")

    (scripts / "deep/fill.py").unlink()
    (source / "src/spare.f90").unlink()
    edit(source / "CMakeLists.txt", "[[src/spare.f90]]", "")
    edit(source / "src/deep/fill.f90", "= 1\n", "= 2\n")
    build.make()
    assert build.output("show") == "2\n" and build.generated("fill.f90") is build.generated("spare.f90") is None


def test_wrappers_objects_and_a_program_in_c(tmp_path):
    """Also the forms that CMake's properties choose, and a comment that a second preprocessing would misread."""
    half = "module half_mod\n! data/*.nc\n  integer, parameter :: half = 20\n! */\nend module half_mod\n"
    site = "psyclone_args: [--keep-comments]\ncompilers:\n  gnu: {flags: [-fopenmp, -DVALUE=22]}\n"
    source = one_library(tmp_path, {"fill.f": filler("fill", "VALUE + half", "use half_mod"), "half.f90": half}, site)
    main = "#define fill __fill_mod_MOD_fill\n"
    main += '#include <stdio.h>\nvoid fill(int *);\nint main() { int a[4]; fill(a); printf("%d", a[3]); }\n'
    lists = f"""\
cmake_minimum_required(VERSION 3.20)
project(mixed LANGUAGES C Fortran)
set(CMAKE_Fortran_COMPILER_LAUNCHER {need("ccache")})
find_package(PsyBuild CONFIG REQUIRED)
add_library(model OBJECT src/fill.f src/half.f90)
set_source_files_properties(src/fill.f PROPERTIES Fortran_FORMAT FREE Fortran_PREPROCESS ON)
psybuild_transform(model SOURCE_ROOT src)
add_executable(show main.c)
target_link_libraries(show PRIVATE model)
set_target_properties(show PROPERTIES LINKER_LANGUAGE C)
"""
    write(source, {"main.c": main, "CMakeLists.txt": lists})
    build = Build("ninja", source, "mpif90")
    build.configure("my-site")
    assert ", gnu " in build.make(CCACHE_DIR=str(tmp_path / "ccache"))
    assert build.output("show") == "42" and "!$omp" in build.generated("fill.f90")


def test_fortran_in_a_subdirectory_of_another_project(tmp_path):
    one_library(tmp_path / "outer/models/inner", FILL)
    (tmp_path / "outer/models/inner/optimisation").rename(tmp_path / "outer/models/optimisation")
    outer = "cmake_minimum_required(VERSION 3.10)\nproject(outer LANGUAGES NONE)\nadd_subdirectory(models/inner part)\n"
    write(tmp_path, {"outer/CMakeLists.txt": outer})
    build = Build("makefiles", tmp_path / "outer")
    build.configure("my-site")
    build.make()
    assert build.output("part/show") == "1\n" and "!$omp" in build.generated("fill.f90")
