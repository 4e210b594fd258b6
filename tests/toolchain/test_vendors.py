"""The vendors' compilers, by their stand-ins: flags as weather centres write them, and remarks in each build system."""

import json
import shlex

import pytest

from psybuild.script import Compiler
from psybuild.sites.site import load_site
from psybuild.toolchain.compiler import identify
from psybuild.toolchain.preprocess import preprocess
from support import need, psybuild, run, snippets, write
from toolchain.stand_in import install

WIDE = "      a = 1.0" + " " * 60 + "+ b\n"


@pytest.mark.parametrize(
    ("name", "identity", "flags"),
    [
        ("ifx", Compiler("intel", "2022.1.0", "ifx"), "-fp-model strict -gen-interfaces nosource -extend-source"),
        ("ifort", Compiler("intel", "2021.10.0", "ifort"), "-warn all -module m -extend-source 132 -qopt-report=2"),
        ("ftn", Compiler("cce", "17.0.1"), "-m 3 -M E664,E7208 -R bcdps -emfZ -N 132 -J m -p m -hlist=aimd -G2"),
        ("nvfortran", Compiler("nvhpc", "24.5"), "-Mextend -Mpreprocess -gpu=mem:managed -Minfo -module m"),
        ("nagfor", Compiler("nag", "7.2"), "-132 -mdir m"),
        ("aocc", Compiler("aocc", "4.2.0"), "-Mextend -module m"),
        ("armflang", Compiler("arm", "23.10"), "-Mextend -mcpu=a64fx"),
        ("amdflang", Compiler("flang-classic", "18.0.0"), "-Mextend"),
    ],
)
def test_each_is_known_gets_openmp_and_keeps_its_wide_lines(tmp_path, name, identity, flags):
    toolchain = identify((install(tmp_path, name),))
    assert toolchain.identity == identity
    write(tmp_path, {"a.F": f"#ifdef _OPENMP\n{WIDE}#endif\n"})
    words = (*shlex.split(flags), *load_site("cpu-openmp", [], identity).settings.flags)
    text = preprocess(toolchain, str(tmp_path / "a.F"), str(tmp_path), toolchain.understand(words)).text
    assert text.decode().split() == ["a", "=", "1.0", "+", "b"]
    assert {path.name for path in tmp_path.iterdir()} == {name, "a.F"}


@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("ftn", {"a.FTN": "free", "a.ftn": "free", "a.f -f free": "free", "a.f90 -ffree -f fixed": "fixed"}),
        ("nvfortran", {"a.ftn": "fixed", "a.f -Mfreeform": "free", "a.f90 -Mnofreeform": "fixed"}),
        ("ifort", {"a.f -FR": "free", "a.f90 -FI": "fixed", "a.f -free -nofree": "fixed"}),
    ],
)
def test_source_forms(tmp_path, name, cases):
    toolchain = identify((install(tmp_path, name),))
    for case, form in cases.items():
        file, *flags = case.split()
        assert toolchain.understand(tuple(flags)).is_fixed(file) == (form == "fixed"), case


def test_options_of_two_words_or_many_letters_count(tmp_path):
    understand = identify((install(tmp_path, "ftn"),)).understand
    assert understand(("-h", "omp")).directives and not understand(("-h", "noomp")).directives
    assert understand(("-emv",)).storage.saves_all and understand(("-e", "v")).storage.saves_all
    assert understand(("-emfT", "-dynamic")).words == ("-em", "-ef", "-dynamic")
    assert understand(("-M", "132")).width == 72


@pytest.mark.parametrize(("hidden", "expected"), [("-N 132", "a = 1.0 + b"), ("-O2", "a = 1.0")])
def test_a_width_that_only_a_wrapper_gives_is_found(tmp_path, hidden, expected):
    write(tmp_path, {"a.f": WIDE, "fc": f'#!/bin/sh\nexec {install(tmp_path, "ftn")} {hidden} "$@"\n'})
    (tmp_path / "fc").chmod(0o755)
    toolchain = identify((str(tmp_path / "fc"),))
    text = preprocess(toolchain, str(tmp_path / "a.f"), str(tmp_path), toolchain.understand(())).text
    assert text.decode().split() == expected.split()


def test_only_ifx_offloads_and_intel_names_both():
    ifx, ifort = Compiler("intel", "2025.1", "ifx"), Compiler("intel", "2021.13", "ifort")
    assert [load_site("gpu-openmp", [], each).settings.flags[1:] for each in (ifx, ifort)] == [
        ("-fopenmp-targets=spir64",),
        (),
    ]
    assert ifx.matches("intel>=2025") and ifort.matches("intel") and not ifort.matches("ifx")


def test_a_compiler_that_gets_no_flag_for_the_directives_is_told_so(project):
    project.write({"src/a.f90": MODEL, "site/site.yaml": "extends: cpu-openmp"})
    project.write({"fc": '#!/bin/sh\necho "Some Fortran 1.0"\n'})
    (project / "fc").chmod(0o755)
    assert "does not know the compiler 'fc', so the site 'site' gives no flag" in project.build("--fc", "./fc").stderr
    assert not project.build("--fc", "./fc", "--fflags", "-fopenmp", out="given").stderr


MODEL = """\
module sums
contains
  subroutine work(x, y, n)
    integer :: n, i, j
    real :: x(n), y(n, n)
    do j = 1, n
      do i = 1, n
        y(i, j) = 2 * y(i, j)
      end do
    end do
    do i = 2, n
      x(i) = x(i - 1) + 1
    end do
  end subroutine
end module
"""
FILES = {
    "src/sums.F90": MODEL,
    "src/left/sums.f90": MODEL.replace("module sums", "\nmodule other"),
    "site/site.yaml": "extends: cpu-openmp\ntransmute: {exclude: [left/]}",
    "Makefile": "PSYBUILD_SITE := ./site\nPSYBUILD_SOURCE_ROOT := src\ninclude $(shell psybuild rules make)\n"
    "all: $(PSYBUILD_OBJECTS)\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p Fortran)\nfind_package(PsyBuild REQUIRED)\n"
    "add_library(p src/sums.F90 src/left/sums.f90)\npsybuild_transform(p SITE ./site SOURCE_ROOT src REMARKS)\n",
    "meson.build": snippets("meson.md", "meson")[0]
    .replace("'src/heat_mod.F90', 'src/tl_heat_mod.f90'", "'src/sums.F90', 'src/left/sums.f90'")
    .partition("executable(")[0],
    "meson.options": snippets("meson.md", "meson")[1],
}


@pytest.mark.parametrize(
    ("name", "system"),
    [("ifx", "make"), ("ftn", "make"), ("nvfortran", "make"), ("ftn", "cmake"), ("nvfortran", "meson")],
)
def test_remarks_reach_the_report_on_the_users_lines(project, name, system):
    project.write(FILES)
    compiler = install(project.root.parent, name)
    if system == "make":
        said = run("make", "all", f"FC={compiler}", "PSYBUILD_REMARKS=1", cwd=project.root)
    elif system == "meson":
        options = ("-Dsite=./site", "-Dpsybuild=--remarks", "-Ddefault_library=static")
        run(need("meson"), "setup", "build", *options, cwd=project.root, env={"FC": f"psybuild remarks {compiler}"})
        said = run("ninja", "-Cbuild", cwd=project.root)
    else:
        forced = "-DCMAKE_Fortran_COMPILER_FORCED=ON"  # no trial programs
        run(need("cmake"), "-GNinja", "-Bbuild", forced, cwd=project.root, env={"FC": compiler})
        said = run("ninja", "-Cbuild", cwd=project.root)
    report = json.loads(psybuild("report", "build", "--format", "json", cwd=project.root).stdout)
    fates = {
        (file["source"], loop["place"]["line"]): (loop["vector"]["state"], loop["vector"]["cause"])
        for file in report["files"]
        for loop in file["loops"]
        if loop["variable"] == "i"
    }
    done, refused = ("vectorised", ""), ("missed", "dependence")
    assert fates == {
        ("sums.F90", 7): done,
        ("sums.F90", 11): refused,
        ("left/sums.f90", 8): done,
        ("left/sums.f90", 12): refused,
    }
    assert report["notices"] == []
    assert not list(project.root.glob("*.lst"))
    assert ("A warning for the user" in said.stdout + said.stderr) == (name == "nvfortran")
    assert "Generated vector" not in said.stdout + said.stderr


def test_crays_ftn_suffix_is_free_form_from_the_source_to_the_report(project):
    project.write({"src/sums.FTN": MODEL, "site/site.yaml": "extends: cpu-openmp"})
    project.build("--fc", install(project.root, "ftn"))
    assert "!$omp parallel do" in project.text("sums.f90")
    assert "sums.FTN:6: remark: do j in work: threaded" in project.run("report", "out").stdout


def test_a_listing_never_replaces_a_users_file(project):
    project.write({"a.f90": MODEL, "a.lst": "mine", "objects/keep": ""})
    command = (install(project.root, "ftn"), "-hlist=m", "-c", "a.f90", "-o", "objects/a.o")
    assert "a.lst: error: the compiler's listing would replace" in project.run("remarks", *command, status=1).stderr
    assert (project / "a.lst").read_text() == "mine"
