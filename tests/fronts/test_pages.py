"""The snippets of the docs, and the lines that `psybuild init` prints, built as they stand."""

import re

import pytest

from fronts.driving import Build, example, follow
from fronts.projects import OPENMP, THREAD_ALL, filler, printer
from support import ROOT, need, psybuild, snippets, write

TANGENT_LINEAR = """\
module tl_heat_mod
  implicit none
contains
  subroutine tl_heat(t, q)
    real, intent(inout) :: t, q
    t = t + 2.0 * q
  end subroutine tl_heat
end module tl_heat_mod
"""
HEAT = {
    "src/heat_mod.F90": filler("heat", 1),
    "src/tl_heat_mod.f90": TANGENT_LINEAR,
    "src/heat.f90": printer("heat"),
    "optimisation/my-site/site.yaml": "psyad:\n  tl_heat_mod: {active: [t, q]}\n" + OPENMP,
    "optimisation/my-site/transmute/heat_mod.py": THREAD_ALL,
}
NEST = """\
module {name}_mod
contains
  {prefix} subroutine {name}(a)
    integer, intent(out) :: a(300, 300)
    integer :: i, j
    {directive}
    do j = 1, 300
      do i = 1, 300
        a(i, j) = i * j
      end do
    end do
  end subroutine {name}
end module {name}_mod
"""
UNTRIED = {
    "src/nest.F90": NEST.format(name="nest", prefix="", directive=""),
    "src/clean.f90": NEST.format(name="clean", prefix="pure", directive=""),
    "src/own.f90": NEST.format(name="own", prefix="", directive="!$omp parallel do"),
    "src/show.f90": "use nest_mod\ninteger :: a(300, 300)\ncall nest(a)\nprint '(i0)', a(3, 3)\nend\n",
}


@pytest.mark.parametrize("system", ["cmake", "meson", "make"])
@pytest.mark.fresh
def test_a_page_builds_as_it_stands(system, tmp_path):
    need(system)
    code = snippets(f"{system}.md", system)
    names = {"cmake": ["CMakeLists.txt"], "meson": ["meson.build", "meson.options"], "make": ["Makefile"]}[system]
    write(tmp_path, HEAT | dict(zip(names, [code[0] + "".join(code[2:3]), *code[1:]], strict=False)))
    output = follow(f"{system}.md", tmp_path)
    assert re.search(r"PASSED|100% tests passed|Ok: +1", output)
    assert re.search(r"heat_mod.F90:8:.*threaded", output) and "warning" not in output.lower()


def test_meson_has_one_set_of_lines():
    lines = (ROOT / "rules/meson/meson.build").read_text().partition("\n")[2]
    assert lines in snippets("meson.md", "meson")[0] and lines in (ROOT / "example-app/meson.build").read_text()


@pytest.mark.parametrize(
    ("front", "name", "start", "end"),
    [
        (
            "ninja",
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.20)\nproject(p Fortran)\nadd_executable(model src/show.f90)\n"
            "add_library(core src/nest.F90 src/clean.f90 src/own.f90)\ntarget_link_libraries(model core)\n",
            "",
        ),
        (
            "meson",
            "meson.build",
            "project('p', 'fortran')\nsources = ['src/nest.F90', 'src/clean.f90', 'src/own.f90', 'src/show.f90']\n",
            "executable('model', fortran, {})",
        ),
        ("make", "Makefile", "", ""),
    ],
    ids=["cmake", "meson", "make"],
)
def test_what_init_prints_makes_a_threaded_build(front, name, start, end, tmp_path):
    write(tmp_path, UNTRIED | {name: start})
    printed = follow("init.md", tmp_path)
    assert (tmp_path / name).read_text() == start
    for file, lines in re.findall(r"(?m)^(?:In|At the end of) ([\w.]+),.*:\n\n((?:(?!In |Then ).*\n)+)", printed):
        with (tmp_path / file).open("a") as stream:
            stream.write(lines + (end.format(*re.findall(r"#   (.*)", lines)) if file == name else ""))
    build = Build(front, tmp_path)
    build.configure()
    assert "warning" not in build.make().lower()
    assert build.output("../model" if front == "make" else "model") == "9\n"
    assert "!$omp" in build.generated("nest.f90") and "!$omp" not in build.generated("clean.f90")
    assert "!!$omp parallel do\n" in build.generated("own.f90")


def test_init_starts_a_site_for_algorithms_and_overwrites_nothing(tmp_path, unoptimised):
    source = example(tmp_path / "app")
    psybuild("init", source)
    build = Build("make", source)
    build.configure("local")
    assert "warning" not in build.make()
    assert build.checksum() == pytest.approx(unoptimised[0], rel=1e-12)
    assert "cmap(colour,cell)" in build.generated("diffusion_alg_mod_psy.f90")

    site = source / "optimisation/local"
    (site / "site.yaml").write_text("# mine\n")
    (site / "transmute/global.yaml").unlink()
    assert "left as it is" in psybuild("init", source).stdout
    assert (site / "site.yaml").read_text() == "# mine\n" and not (site / "transmute/global.yaml").exists()


def test_init_suits_any_fortran_and_needs_no_compiler(tmp_path):
    write(tmp_path, {"src/broken.f90": UNTRIED["src/nest.F90"].replace("i * j", "i *")})
    assert "unrecognized arguments" in psybuild("init", "--fflags=-Iinclude", cwd=tmp_path, status=2).stderr
    psybuild("init", cwd=tmp_path, env={"FC": "no-such-compiler"})
    assert "\nextends: cpu-openmp\n" in (tmp_path / "optimisation/local/site.yaml").read_text()
    psybuild("build", "--source", "src", "--site", "local", "--out", "out", cwd=tmp_path)
    assert (tmp_path / "out/broken.f90").read_text() == (tmp_path / "src/broken.f90").read_text()


def test_init_without_a_build_system_gives_a_command(tmp_path):
    assert "holds no Fortran" in psybuild("init", tmp_path, status=2).stderr
    names = ["a [1].f90", "yes.f90", "é: #.f90"]
    write(tmp_path, {name: NEST.format(name=f"n{i}", prefix="", directive="") for i, name in enumerate(names)})
    assert "cannot name a site" in psybuild("init", "--site", "../up", cwd=tmp_path, status=2).stderr
    command = re.search(r"(?m)^psybuild (build .*)", psybuild("init", cwd=tmp_path).stdout)[1]
    psybuild(*command.split(), cwd=tmp_path)
    assert all("!$omp" in (tmp_path / "build/psybuild" / name).read_text() for name in names)
