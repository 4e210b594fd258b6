"""Projects as they are found: several libraries, equal names, generated files, old Fortran and odd paths."""

import pytest

from fronts.driving import Build, edit
from fronts.projects import OPENMP, THREAD_ALL, filler, meson_plan, one_library, printer
from support import psybuild, snippets, write

OLD = """\
      module old_mod
      contains
      subroutine old(a)
C     Reads data/*.nc, in fixed form.
      integer a(4), i
      include 'old.inc'
      do i = 1, 4
        a(i) = k
     &    + 1
      end do
C     And so on */
      end subroutine
      end module
"""
PARENT = """\
module split_mod
  interface
    module subroutine split(a)
      integer, intent(out) :: a(4)
    end subroutine split
  end interface
end module split_mod
"""
CHILD = "submodule (split_mod) body\ncontains\n  module procedure split\n    a = 70\n  end procedure\nend submodule\n"
SOURCES = {
    "base/zero_mod.F90": "module zero_mod\n  integer, parameter :: zero = BASE + 5\nend module zero_mod\n",
    "base/include/shared.h": "#define SHARED 20\n",
    "model/a/util.F90": filler("first", "zero + OWN", "use zero_mod"),
    "model/b/util.F90": '#include "shared.h"\n' + filler("second", "SHARED + PUBLIC_MACRO"),
    "model/threads.F90": "#ifdef _OPENMP\n#define ON 30\n#endif\n" + filler("threads", "ON + TARGET_MACRO"),
    "model/old.f": OLD,
    "model/old.inc": "      integer, parameter :: k = 40\n",
    "model/made.in": '#include "made.h"\n' + filler("made", "MADE"),
    "model/made.h.in": "#define MADE 50\n",
    "model/body.f90": CHILD,
    "model/split_mod.f90": PARENT,
    "show.f90": printer("first", "second", "threads", "old", "made", "split"),
    "optimisation/my-site/site.yaml": "transmute:\n  exclude: [body, split_mod]\n" + OPENMP,
    "optimisation/my-site/transmute/global.py": THREAD_ALL,
}
BUILDS = {
    # Each target comes before the one that it needs, and gets sources and flags after the call.
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.20)
project(layers LANGUAGES Fortran)
find_package(PsyBuild 0.1 CONFIG REQUIRED)
set(CMAKE_Fortran_MODULE_DIRECTORY ${CMAKE_BINARY_DIR}/modules)
add_executable(show show.f90)
target_link_libraries(show PRIVATE model)
add_subdirectory(model)
add_subdirectory(base)
target_sources(model PRIVATE model/threads.F90)
target_compile_options(model PRIVATE -DTARGET_MACRO=$<IF:$<CONFIG:Release>,4,3>)
""",
    "model/CMakeLists.txt": """\
add_library(model a/util.F90 b/util.F90 body.f90 split_mod.f90 made.F90 made.h)
psybuild_transform(model)
target_sources(model PRIVATE old.f)
target_link_libraries(model PUBLIC layers::base)
target_include_directories(model PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_source_files_properties(a/util.F90 PROPERTIES COMPILE_DEFINITIONS OWN=1)
set_source_files_properties(b/util.F90 PROPERTIES COMPILE_OPTIONS -DOWN=2)
add_custom_command(OUTPUT made.F90 DEPENDS made.in COMMAND cp ${CMAKE_CURRENT_SOURCE_DIR}/made.in made.F90 VERBATIM)
add_custom_command(OUTPUT made.h DEPENDS made.h.in COMMAND cp ${CMAKE_CURRENT_SOURCE_DIR}/made.h.in made.h VERBATIM)
""",
    "base/CMakeLists.txt": """\
add_library(base zero_mod.F90)
add_library(layers::base ALIAS base)
psybuild_transform(base)
target_compile_definitions(base PRIVATE BASE=5 PUBLIC PUBLIC_MACRO=2)
target_include_directories(base PUBLIC include)
""",
    "meson.options": snippets("meson.md", "meson")[1],
    "meson.build": """\
project('layers', 'fortran')
subdir('base')
subdir('model')
executable('show', 'show.f90', link_with: [model, base], link_args: plan['link_flags'].split())
""",
    "base/meson.build": f"""\
sources = ['zero_mod.F90']
{meson_plan("base", ".")}
base = static_library('base', fortran, fortran_args: ['-DBASE=5', plan['flags'].split()])
base_dep = declare_dependency(link_with: base, include_directories: 'include', compile_args: '-DPUBLIC_MACRO=2')
""",
    "model/meson.build": f"""\
made = custom_target(input: 'made.in', output: 'made.F90', command: ['cp', '@INPUT@', '@OUTPUT@'])
header = custom_target(input: 'made.h.in', output: 'made.h', command: ['cp', '@INPUT@', '@OUTPUT@'])
sources = ['a/util.F90', 'b/util.F90', 'body.f90', 'split_mod.f90', 'threads.F90', 'old.f', made.full_path()]
{meson_plan("model", ".").replace("console: true", "console: true, depends: [made, header]")}
model = static_library('model', fortran, dependencies: base_dep,
  fortran_args: ['-DOWN=1', '-DTARGET_MACRO=3', plan['flags'].split()])
""",
    "Makefile": """\
PSYBUILD_SOURCES := show.f90 $(wildcard model/*/*.F90 model/*.[fF]90 model/*.f base/*.F90) build/made.F90
PSYBUILD_DEPENDS := build/made.h
CPPFLAGS := -Ibase/include -Ibuild -DPUBLIC_MACRO=2 -DTARGET_MACRO=3
FFLAGS_model/a/util.F90 := -DOWN=1
FFLAGS_base/zero_mod.F90 := -DBASE=5
include $(shell psybuild rules make)

build/show: $(PSYBUILD_OBJECTS)
\t$(FC) $(PSYBUILD_LINK_FLAGS) -o $@ $^
build/made.F90: model/made.in
\tcp $< $@
build/made.h: model/made.h.in
\tcp $< $@
""",
}


@pytest.mark.parametrize("front", ["multi", "makefiles@newest", "meson@oldest", "make"])
def test_libraries_keep_their_order_and_their_flags(front, tmp_path):
    source = tmp_path / "two libraries"
    write(source, SOURCES | BUILDS)
    build = Build(front, source)
    build.configure("my-site")
    assert "no file uses" not in build.make()
    assert build.output("show").split() == ["11", "22", "33", "41", "50", "70"]
    assert all("!$omp" in build.generated(name) for name in ("a/util.f90", "b/util.f90", "old.f90", "made.f90"))
    assert not list(build.directory.glob("**/psybuild/**/build"))  # no name depends on the build directory's
    build.make()
    assert build.compiled == set()

    edit(source / "base/zero_mod.F90", "+ 5", "+ 105")
    edit(source / "model/old.inc", "40", "400")
    edit(source / "model/made.h.in", "50", "500")
    edit(source / "model/body.f90", "70", "700")
    said = build.make(PSYBUILD_SWITCHES="old=untouched thraeds=plain")
    assert "matches no source; did you mean 'threads'" in said and "'old' in" not in said
    assert build.output("show").split() == ["111", "22", "33", "401", "500", "700"]
    assert "threads" not in build.compiled and "!$omp" not in build.generated("old.f90")

    # One option serves every target, and only one has this file.
    build.configure("my-site", switch="threads=plain")
    build.make()
    assert "!$omp" not in build.generated("threads.f90") and "!$omp" in build.generated("old.f90")
    report = psybuild("report", build.directory, cwd=source).stdout
    assert "a/util.F90:8:" in report and "b/util.F90:9:" in report

    if build.front == "multi":
        build.make("--config", "Release")
        assert build.output("show", configuration="Release").split()[2] == "34"
        assert "transformed" not in build.make()
        assert build.output("show").split()[2] == "33"


# Left out: what a build system cannot take in any project. CMake's own depfiles escape neither `$` nor `#`, so Ninja
# compiles such files in every build.
@pytest.mark.parametrize(
    ("front", "directory", "file"),
    [
        ("ninja@newest", "é $a #b 'c' [d]", "é $a #b 'c'/fill it.F90"),
        ("meson", "é $a #b 'c' \"d\" [e]", "é $a #b 'c' \"d\"/fill it.F90"),
        ("make", "é $a #b 'c' \"d\" [e]", "é/fill.F90"),
    ],
)
def test_odd_paths_and_a_read_only_tree(front, directory, file, tmp_path):
    sources = {file: '#include "value.h"\n' + filler("fill", "VALUE")}
    source = one_library(tmp_path / directory / "project", sources)
    header = (source / "src" / file).with_name("value.h")
    header.write_text("#define VALUE 1\n")
    # Root could write anyway, so the times are compared as well.
    before = {path: path.stat().st_mtime_ns for path in (source, *source.rglob("*"))}
    for path in before:
        path.chmod(0o555)
    build = Build(front, source, directory=tmp_path / directory / "build")
    build.configure("my-site", remarks=True, markers=True)
    build.make()
    assert build.output("show") == "1\n" and "!$omp" in build.generated("fill*.f90")
    assert {path: path.stat().st_mtime_ns for path in (source, *source.rglob("*"))} == before
    assert f"{file}:9:" in psybuild("report", build.directory, cwd=source).stdout

    for path in before:
        path.chmod(0o755)
    edit(header, "1", "2")
    edit(source / "optimisation/my-site/site.yaml", "-fopenmp", "-fopenmp, -O1")
    build.make()
    assert build.output("show") == "2\n"
    assert "transformed" not in build.make()
    assert build.compiled == set() or front.startswith("ninja")
